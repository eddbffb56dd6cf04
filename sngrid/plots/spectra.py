"""Figures of spectral fits and of the expanding photosphere's line."""

import numpy as np
from matplotlib.figure import Figure

from sngrid.inference.results import Result
from sngrid.inference.spectra.series import SIZE
from sngrid.plots.posterior import COLOURS

_CAPTIONS = {
    "time_since_explosion": "day {:.1f}",
    "photospheric_velocity": "{:.0f} km/s",
    "photospheric_temperature": "{:.0f} K",
    "density_index": "n = {:.1f}",
}


def plot_spectra(result: Result) -> Figure:
    """Each spectrum with its median model. The bands stand where their ratio to the model puts them."""
    epochs, parameters = result.summary["epochs"], result.summary["parameters"]
    figure = Figure(figsize=(10, 1 + 2.3 * len(epochs)), layout="constrained")
    axes = figure.subplots(len(epochs), sharex=True, squeeze=False)[:, 0]
    for ax, about, (number, points) in zip(axes, epochs, result.data.groupby("epoch"), strict=True):
        bins, bands = points[points["filter"] == ""], points[points["filter"] != ""]
        wavelength = bins["rest_wavelength"].to_numpy()
        gaps = np.flatnonzero(np.diff(np.log(wavelength)) > 0.006) + 1
        x, flux, model = (
            np.insert(bins[name].to_numpy(), gaps, np.nan) for name in ("rest_wavelength", "flux", "model")
        )
        ax.plot(x, flux, color="0.15", linewidth=1, label="Spectrum")
        ax.plot(x, model, color=COLOURS[1], linewidth=1.5, label="Model")
        if len(bands):
            level = np.interp(bands["rest_wavelength"], wavelength, bins["model"]) / bands["model"]
            ax.errorbar(
                bands["rest_wavelength"],
                bands["flux"] * level,
                bands["flux_err"] * level,
                fmt="o",
                color="C1",
                label="Photometry",
            )
        found = {name: parameters.get(f"{name}_{number}", parameters.get(name)) for name in _CAPTIONS}
        words = [_CAPTIONS[name].format(value["median"]) for name, value in found.items() if value]
        date = [] if about["mjd"] is None else [f"MJD {about['mjd']:.2f}"]
        ax.set_title(", ".join(date + words + about["flags"]), loc="left", fontsize="medium")
        ax.set(ylim=(0, None), ylabel="Scaled flux per Å")
    axes[0].legend(loc="upper right", ncols=3, frameon=False)
    axes[-1].set_xlabel("Rest wavelength (Å)")
    figure.suptitle(result.summary["object"], parse_math=False)
    return figure


def plot_regression(result: Result) -> Figure:
    """Each epoch's angular size over velocity, with lines drawn from the posterior."""
    samples, stretch = result.samples, 1 + result.summary["sightline"]["redshift"]
    dates = np.array([epoch["mjd"] for epoch in result.summary["epochs"]])
    sizes = np.array([samples[f"{SIZE}_{number}"] for number in range(1, len(dates) + 1)])
    zero = np.floor(np.median(samples["explosion_time"]))
    ends = np.array([samples["explosion_time"].min(), dates.max() + 2])
    lines = (ends[:, None] - samples["explosion_time"][:100]) / (stretch * samples["distance"][:100])
    figure = Figure(figsize=(6.5, 4.5), layout="constrained")
    ax = figure.subplots()
    ax.plot(ends - zero, lines, color=COLOURS[1], alpha=0.1, linewidth=1)
    ax.errorbar(dates - zero, np.median(sizes, axis=1), sizes.std(axis=1), fmt="o", color="0.1", capsize=3, zorder=3)
    low, median, high = np.quantile(samples["distance"], [0.16, 0.5, 0.84])
    ax.set(ylim=(0, None), xlabel=f"MJD - {zero:.0f}", ylabel="Angular radius over velocity (d/Mpc)")
    ax.set_title(
        f"{result.summary['object']}: {median:.1f} (+{high - median:.1f}, -{median - low:.1f}) Mpc", parse_math=False
    )
    return figure
