"""A population's distributions, and the Hubble diagram."""

from collections.abc import Mapping
from textwrap import fill
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter

from sngrid.inference.predictive import LEVELS
from sngrid.inference.results import Result
from sngrid.physics.distances import HUBBLE_CONSTANT, luminosity_distance
from sngrid.plots.posterior import COLOURS, plot_corner
from sngrid.population.hierarchy import Hierarchy
from sngrid.population.hubble import HubbleDiagram

MOST_CORNERED = 12


def caption(summary: Mapping[str, Any]) -> str:
    return f"From {summary['objects_used']:,} supernovae: {summary['describes']}"


def plot_hyperparameters(result: Result) -> Figure:
    """The corner plot, with its long names folded."""
    free = [name for name in result.free if name in result.posterior]
    figure = plot_corner(result, free[:MOST_CORNERED])
    for axis in (axis for ax in figure.axes for axis in (ax.xaxis, ax.yaxis)):
        axis.set_label_text(fill(axis.get_label_text(), 22), fontsize=8)
    figure.suptitle(fill(caption(result.summary), 9 * len(free) + 2), x=0.98, ha="right", fontsize=7 + len(free) / 2)
    return figure


def _plain_ticks(*axes: Axis) -> None:
    for axis in (axis for axis in axes if axis.get_scale() == "log"):
        wide = np.ptp(np.log10(axis.get_view_interval())) > 2.6
        axis.set_major_locator(LogLocator(subs=(1,) if wide else (1, 2, 5)))
        axis.set_major_formatter("{x:g}")
        axis.set_minor_formatter(NullFormatter())


def density_bands(hierarchy: Hierarchy) -> dict[str, xr.Dataset]:
    """For each parameter, quantiles of the share of the population in each of its cells, from `low` to `high`."""
    population = hierarchy.population
    shares = population.shares({name: draws[:500] for name, draws in hierarchy.posterior.samples.items()})
    return {
        f"distributions/{name}": xr.Dataset(
            {"share": (("quantile", "cell"), np.quantile(shares[name], LEVELS, axis=1))},
            {"quantile": list(LEVELS), "low": ("cell", edges[:-1]), "high": ("cell", edges[1:])},
        )
        for name, edges in population.edges.items()
    }


def plot_distributions(hierarchy: Hierarchy, fits: pd.DataFrame, summary: Mapping[str, Any]) -> Figure:
    """Each distribution with its 68% and 90% bands, and the medians of the single fits."""
    population, bands = hierarchy.population, density_bands(hierarchy)
    figure = Figure(figsize=(10, 0.9 + 3.1 * (rows := (len(bands) + 1) // 2)), layout="constrained")
    for number, (name, edges) in enumerate(population.edges.items(), 1):
        ax, log = figure.add_subplot(rows, min(2, len(bands)), number), edges[0] > 0 and edges[-1] > 15 * edges[0]
        even = np.log10(edges) if log else edges
        middles, levels = (edges[1:] + edges[:-1]) / 2, bands[f"distributions/{name}"]["share"].values / np.diff(even)
        ax.fill_between(middles, levels[0], levels[4], color=COLOURS[0], alpha=0.5, lw=0, label="90%")
        ax.fill_between(middles, levels[1], levels[3], color=COLOURS[0], lw=0, label="68%")
        ax.plot(middles, levels[2], color=COLOURS[1], label="Median")
        counts = np.histogram(fits[f"{name}_median"][fits["in_population"]], edges[::4])[0]
        ax.stairs(counts / counts.sum() / np.diff(even[::4]), edges[::4], color="#b4541e", label="Single fits' medians")
        unit = population.units[name]
        ax.set(xscale="log" if log else "linear", xlim=edges[[0, -1]], ylim=(0, None))
        ax.set(
            xlabel=name.replace("_", " ") + f" ({unit})" * bool(unit), ylabel="Share per " + ("unit", "dex")[int(log)]
        )
        _plain_ticks(ax.xaxis)
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=4, frameon=False)
    figure.suptitle(caption(summary))
    return figure


def plot_hubble(diagram: HubbleDiagram, summary: Mapping[str, Any]) -> Figure:
    """Distance against redshift, with the 68% band of the fitted relation."""
    table, figure = diagram.table, Figure(figsize=(8, 6), layout="constrained")
    low, middle, high = np.quantile(diagram.posterior.samples["hubble_constant"], [0.16, 0.5, 0.84])
    ax, redshift = figure.subplots(), table["redshift_cmb"].clip(lower=1e-4)
    line = np.geomspace(redshift.min() / 1.5, redshift.max() * 1.5)
    reach = luminosity_distance(line) * HUBBLE_CONSTANT
    ax.fill_between(line, reach / high, reach / low, color=COLOURS[0], lw=0)
    label = f"$H_0$ = {middle:.1f} (+{high - middle:.1f}, −{middle - low:.1f}) km/s/Mpc"
    ax.plot(line, reach / middle, color=COLOURS[1], label=label)
    errors = table["distance"] * table["log_distance_err"], table["redshift_err"]
    ax.errorbar(redshift, table["distance"], *errors, fmt="o", ms=4, lw=0.7, color="k")
    frame = "in the CMB's frame" + " where the position is known" * (not table["cmb_frame"].all())
    ax.set(xscale="log", yscale="log", xlabel=f"Redshift, {frame}", ylabel="Luminosity distance (Mpc)")
    ax.set(xlim=line[[0, -1]], title=f"From {len(table):,} supernovae: {summary['describes']}")
    _plain_ticks(ax.xaxis, ax.yaxis)
    ax.legend(frameon=False)
    return figure
