"""The options that every fitting command takes."""

from pathlib import Path
from typing import Annotated

import typer

from sngrid.cli.options import option

Out = Annotated[Path, option("--out", "DIR", "The folder for the results.")]
Objects = Annotated[Path | None, option("--objects", "FILE", "A table of redshifts, distances, reddenings and dates.")]
Redshift = Annotated[float | None, option("--redshift", "Z", "The host's redshift.")]
MwEbv = Annotated[float | None, option("--mw-ebv", "E", "Galactic E(B-V).")]
HostEbv = Annotated[str | None, option("--host-ebv", "E[,SIGMA]", "The host's E(B-V); fitted if not given.")]
ExplosionTime = Annotated[str | None, option("--explosion-time", "FIRST,LAST", "The window of first light, in MJD.")]
Model = Annotated[str, typer.Option("--model", metavar="NAME[@VERSION]", help="The emulator.")]
Priors = Annotated[list[str] | None, option("--prior", "NAME=SPEC", "As in 'zams_mass=normal(12,2)' or wind_beta=3.")]
Seed = Annotated[int | None, option("--seed", "N", "The same seed gives the same result.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace results that are already in the folder.")]
