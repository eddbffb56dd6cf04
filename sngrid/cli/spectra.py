"""`sngrid fit-spectrum` and `sngrid distance`."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer

import sngrid.cli.read as read
from sngrid.cli import common
from sngrid.cli.options import option, pairs

Photometry = Annotated[list[Path] | None, option("--photometry", "FILE", "The supernova's photometry.")]
DustLaw = Annotated[str | None, option("--dust-law", "LAW", "f99 (the default), ccm89 (the paper's), g23, ...")]
Rv = Annotated[float, typer.Option("--rv", metavar="R", help="R_V of the host's dust.")]
Masks = Annotated[list[str] | None, option("--mask", "FROM,TO", "Observed wavelengths to leave out, in Å.")]
Telluric = Annotated[bool, typer.Option("--telluric/--no-telluric", help="Mask the strong telluric bands.")]
Resolution = Annotated[float | None, option("--resolution", "R", "The spectrograph's λ/FWHM.")]
Medium = Annotated[str | None, option("--medium", "air|vacuum", "Air, unless the file says otherwise.")]


def _keywords(given: dict[str, Any]) -> dict[str, Any]:
    """A command's arguments as those of its function."""
    photometric = {name: given.pop(name) for name in ("bands", "filters", "systems")}
    spectral = {name: given.pop(name) for name in ("columns", "units")}
    files = {
        name: paths[0] if paths and len(paths) == 1 else paths or None
        for name in ("spectra", "photometry")
        for paths in [given[name]]
    }
    return (
        given
        | files
        | {
            "priors": pairs("--prior", given["priors"]),
            "reading": read.reading_options(**spectral),
            "photometry_reading": read.reading_options(**photometric),
            "progress": True,
        }
    )


def _report(result: Any) -> None:
    for row in result.summary["spectra_left_out"]:
        print(f"Left out {row['file']}: {row['reason']}", file=sys.stderr)
    print(result)


def fit_spectrum(
    spectra: Annotated[list[Path], typer.Argument(metavar="FILE...", help="A spectrum, or one supernova's spectra.")],
    out: common.Out,
    photometry: Photometry = None,
    method: Annotated[str, typer.Option(help="posterior, or paper for maximum likelihood.")] = "posterior",
    objects: common.Objects = None,
    redshift: common.Redshift = None,
    mw_ebv: common.MwEbv = None,
    host_ebv: common.HostEbv = None,
    explosion_time: common.ExplosionTime = None,
    model: common.Model = "sobolev-spectrum",
    priors: common.Priors = None,
    seed: common.Seed = None,
    overwrite: common.Overwrite = False,
    dust_law: DustLaw = None,
    rv: Rv = 3.1,
    masks: Masks = None,
    telluric: Telluric = True,
    resolution: Resolution = None,
    medium: Medium = None,
    object: read.Object = None,
    frame: read.Frame = None,
    dereddened: read.Dereddened = None,
    columns: read.Columns = None,
    units: read.Units = None,
    bands: read.Bands = None,
    filters: read.Filters = None,
    systems: read.Systems = None,
) -> None:
    """Fit a spectrum's velocity, temperature, density slope and metallicity. Several spectra are fitted jointly."""
    keywords = _keywords(dict(locals()))
    from sngrid.workflows import spectra as workflow

    _report(workflow.fit_spectrum(**keywords))


def distance(
    spectra: Annotated[
        list[Path], typer.Argument(metavar="COLLECTION", help="A table of object,file,mjd, or a WISeREP download.")
    ],
    photometry: Photometry,
    out: common.Out,
    method: Annotated[str, typer.Option(help="tailored, paper (Vogl et al. 2020) or classical.")] = "tailored",
    model_error: Annotated[bool, typer.Option(help="Include the model's systematic error.")] = True,
    dilution: Annotated[str, typer.Option(help="For the classical method: dessart or eastman.")] = "dessart",
    model_times: Annotated[
        str | None, option("--model-times", "DAYS,...", "For the paper's method: each model's age.")
    ] = None,
    objects: common.Objects = None,
    redshift: common.Redshift = None,
    mw_ebv: common.MwEbv = None,
    host_ebv: common.HostEbv = None,
    explosion_time: common.ExplosionTime = None,
    model: common.Model = "sobolev-spectrum",
    priors: common.Priors = None,
    seed: common.Seed = None,
    overwrite: common.Overwrite = False,
    dust_law: DustLaw = None,
    rv: Rv = 3.1,
    masks: Masks = None,
    telluric: Telluric = True,
    resolution: Resolution = None,
    medium: Medium = None,
    object: read.Object = None,
    frame: read.Frame = None,
    dereddened: read.Dereddened = None,
    columns: read.Columns = None,
    units: read.Units = None,
    bands: read.Bands = None,
    filters: read.Filters = None,
    systems: read.Systems = None,
) -> None:
    """Measure a distance from spectra and photometry, by the expanding photosphere method."""
    keywords = _keywords(locals() | {"model_times": model_times.split(",") if model_times else None})
    from sngrid.workflows.spectra import fit_distance

    _report(fit_distance(**keywords))
