"""Flux-limited diffusion (Levermore & Pomraning 1981) across each zone's outer edge."""

from typing import NamedTuple

import numpy as np

from sngrid.physics.constants import LIGHT_SPEED
from sngrid.schema import Array
from sngrid.simulators.hydro.compiled import kernel
from sngrid.simulators.hydro.opacity import LOG_DENSITY, LOG_TEMPERATURE, read_potential, table_cell


class Edges(NamedTuple):
    """What is held fixed at each outer edge during a step: area, column density and the place in the table."""

    area: Array
    column: Array
    cell: Array
    share: Array
    extra_depth: float
    """Added at each edge. It bounds the coupling of transparent zones, which Newton's method needs."""


class Flux(NamedTuple):
    """Luminosity, its derivatives by ln T inside and outside, and the share of the pressure gradient that pushes."""

    luminosity: Array
    by_inner: Array
    by_outer: Array
    coupling: Array


@kernel
def freeze_edges(radius: Array, edge_mass: Array, density: Array, extra_depth: float) -> Edges:
    """Edges with the geometric mean of their neighbours' densities. They share `extra_depth` equally."""
    n = density.size
    area = 4 * np.pi * radius**2
    edges = Edges(area, edge_mass / area, np.empty(n, np.int64), np.empty(n), extra_depth / n)
    for i in range(n):
        edges.cell[i], edges.share[i] = table_cell(0.5 * np.log10(density[i] * density[min(i + 1, n - 1)]), LOG_DENSITY)
    return edges


@kernel
def _mean_opacity(potential: Array, edges: Edges, radiation: Array, log_t: Array) -> tuple[Array, Array, Array]:
    """κ = δE / δΦ at each edge, and 1/κ on its two sides. Outside is vacuum."""
    n = radiation.size
    opacity, inner, outer = np.empty(n), np.empty(n), np.empty(n)
    cell = table_cell(log_t[0], LOG_TEMPERATURE)[0]
    for i in range(n):
        d, x = edges.cell[i], edges.share[i]
        high, inner[i] = read_potential(potential, i, d, x, cell, radiation[i])
        low, outer[i], drop = 0.0, 0.0, radiation[i]
        if i < n - 1:
            cell = table_cell(log_t[i + 1], LOG_TEMPERATURE)[0]
            low, outer[i] = read_potential(potential, i, d, x, cell, radiation[i + 1])
            drop -= radiation[i + 1]
        opacity[i] = drop / (high - low) if abs(drop) > 1e-7 * radiation[i] else 1 / inner[i]
    return opacity, inner, outer


@kernel
def radiative_flux(potential: Array, edges: Edges, radiation: Array, log_t: Array) -> Flux:
    """The flux that follows from each zone's radiation energy density and log10 temperature."""
    n = radiation.size
    opacity, inner, outer = _mean_opacity(potential, edges, radiation, log_t)
    flux = Flux(np.empty(n), np.empty(n), np.empty(n), np.empty(n))
    beyond, extra = np.append(radiation[1:], 0.0), edges.extra_depth
    for i in range(n):
        depth = opacity[i] * edges.column[i]
        thin = 1 / (depth + extra)
        gradient = (radiation[i] - beyond[i]) * thin
        ratio = abs(gradient) / max(radiation[i], beyond[i])
        scale = 1 / (6 + ratio * (3 + ratio))
        limiter = (2 + ratio) * scale
        bend = -((ratio * scale) ** 2) * (4 + ratio)  # ratio times the limiter's derivative
        area = LIGHT_SPEED * edges.area[i]
        response = 4 * area * (limiter + bend) * thin**2
        saturation = -4 * area * bend * gradient
        flux.luminosity[i] = area * limiter * gradient
        flux.by_inner[i] = response * radiation[i] * (depth * opacity[i] * inner[i] + extra) + max(saturation, 0.0)
        flux.by_outer[i] = -response * beyond[i] * (depth * opacity[i] * outer[i] + extra) + min(saturation, 0.0)
        flux.coupling[i] = 3 * limiter * depth * thin
    return flux
