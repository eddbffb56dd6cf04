"""What all commands use to declare and parse options."""

from typing import Any

import typer

from sngrid.errors import InputError


def option(name: str, metavar: str, help: str) -> Any:
    return typer.Option(name, metavar=metavar, help=help, show_default=False)


def pairs(flag: str, items: list[str] | None) -> dict[str, str] | None:
    found = {}
    for item in items or ():
        name, _, value = (part.strip() for part in item.partition("="))
        if not (name and value):
            raise InputError(f"{flag} takes NAME=VALUE, not {item!r}.")
        found[name] = value
    return found or None
