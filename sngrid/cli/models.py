"""`sngrid models`."""

from pathlib import Path
from typing import Annotated

import typer

app = typer.Typer(help="List, get, check and share trained models.", no_args_is_help=True)

Model = Annotated[str, typer.Argument(help="NAME, NAME@VERSION or an entry's folder.")]


@app.command()
def publish(model: Model, folder: Annotated[str, typer.Argument(help="The registry's folder.")]) -> None:
    """Copy an entry into a registry's folder and its index. A version is never overwritten."""
    from sngrid.registry import publish_model

    print(publish_model(model, folder))
