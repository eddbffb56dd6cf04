"""The error that bad input raises. It imports nothing, so that the command line starts quickly."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """Something that the user gave cannot be used. The message names the place, the cause and the remedy."""


def unknown_name(kind: str, name: str, known: Iterable[str]) -> InputError:
    """The error for a name that is not among `known`, with the nearest spelling."""
    names = sorted(known)
    guess = "".join(f" Did you mean {match!r}?" for match in get_close_matches(name, names, n=1))
    return InputError(f"Unknown {kind} {name!r}.{guess} Choose from: {', '.join(names)}.")
