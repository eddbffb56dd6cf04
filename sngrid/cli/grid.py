"""`sngrid grid`."""

from pathlib import Path
from typing import Annotated

import typer

from sngrid.errors import InputError

app = typer.Typer(help="List, make and check grids of simulations.", no_args_is_help=True)

Out = Annotated[Path | None, typer.Option(help="The grid's folder, if it is not to be your grid of this name.")]
Workers = Annotated[int | None, typer.Option(help="Local processes. [default: one a core]")]
Scheduler = Annotated[str | None, typer.Option(help="The address of a dask scheduler to run on.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace the grid that is there.")]


def _pairs(settings: list[str] | None, option: str) -> dict[str, str]:
    if bad := [setting for setting in settings or [] if "=" not in setting]:
        raise InputError(f"{option} takes NAME=VALUE, not {bad[0]!r}.")
    return dict(setting.split("=", 1) for setting in settings or [])


def _number_or_text(value: str) -> int | float | str:
    try:
        return int(value) if value.isdecimal() else float(value)
    except ValueError:
        return value


@app.command()
def simulate(
    name: Annotated[str, typer.Argument(help="hydro or sobolev.")],
    count: Annotated[int, typer.Option(help="The number of models.")] = 1000,
    seed: int = 0,
    option: Annotated[list[str] | None, typer.Option(help="NAME=VALUE, for the solver. Repeat as needed.")] = None,
    out: Out = None,
    workers: Workers = None,
    scheduler: Scheduler = None,
    overwrite: Overwrite = False,
) -> None:
    """Run a solver over its parameters' ranges. The same command resumes."""
    from sngrid.grids.simulating import simulate_grid

    options = {key: _number_or_text(value) for key, value in _pairs(option, "--option").items()}
    grid = simulate_grid(
        name, count=count, seed=seed, options=options, out=out, workers=workers, client=scheduler, overwrite=overwrite
    )
    print(grid)
