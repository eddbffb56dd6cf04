"""Curves on a moving mesh.

Time and every quantity are quadratic B-splines of one running index. A model's mesh is the widths in time between
its control points, so a feature keeps its index, and its values, while it moves in time.
"""

from typing import Any

import numpy as np
from numba import njit

from sngrid.schema import Array

FAST: dict[str, Any] = {"cache": True, "fastmath": True, "error_model": "numpy"}


@njit("f4[:, ::1](f4[:, ::1], f8, f8, f8[:], f8[:])", **FAST)
def locate(widths: Array, first: float, last: float, time: Array, shift: Array) -> Array:
    """The index at which each model reaches the ascending `time - shift`. Its mesh spans `first` to `last`."""
    models, cells, points = widths.shape[0], widths.shape[1] - 1, time.size
    place = np.empty((models, points), np.float32)
    ends = np.empty(cells + 1, np.float32)
    beyond, slope, bend = np.empty((3, points), np.float32)
    for m in range(models):
        w, ends[0] = widths[m], 0
        for k in range(cells):
            ends[k + 1] = ends[k] + np.float32(0.5) * (w[k] + w[k + 1])
        scale, k = ends[cells] / (last - first), 0
        for j in range(points):
            beyond[j] = (min(max(time[j] - shift[m], first), last) - first) * scale
        for j in range(points):
            while k < cells - 1 and beyond[j] > ends[k + 1]:
                k += 1
            place[m, j], slope[j], bend[j] = k, w[k], w[k + 1] - w[k]
            beyond[j] -= ends[k]
        for j in range(points):
            twice = beyond[j] + beyond[j]
            root = np.sqrt(max(slope[j] * slope[j] + twice * bend[j], np.float32(0)))
            place[m, j] += min(twice / (slope[j] + root), np.float32(0.9999))
    return place


@njit("f4[:, ::1](f4[:, ::1], f4[:, ::1])", **FAST)
def spline(control: Array, place: Array) -> Array:
    """Each model's spline at its indices."""
    values = np.empty_like(place)
    half = np.float32(0.5)
    for m in range(place.shape[0]):
        c = control[m]
        for j in range(place.shape[1]):
            k = np.uint32(place[m, j])
            f, before, middle = place[m, j] - np.float32(k), c[k], c[k + np.uint32(1)]
            rise = middle - before
            values[m, j] = middle + (f - half) * rise + half * f * f * (c[k + np.uint32(2)] - middle - rise)
    return values


@njit(inline="always")
def _cell(place: Any, size: int) -> tuple[np.uint32, np.float32]:
    held = min(max(np.float32(place), np.float32(0)), np.float32(size - 1.001))
    return np.uint32(held), held - np.float32(np.uint32(held))


@njit("void(f4[:, ::1], f4[:, :, :, ::1], i8[::1], f4[:, ::1], f8[::1], f8[::1], f8[::1])", **FAST)
def add_band_shares(
    log: Array, table: Array, band: Array, colour: Array, time: Array, shift: Array, dust: Array
) -> None:
    """Add a table over (band, age, colour, dust), read linearly.

    Colour, dust and the square root of `time - shift` count its steps.
    """
    _, ages, colours, dusts = table.shape
    flat, one = table.ravel(), np.uint32(1)
    by_colour, by_age = np.uint32(dusts), np.uint32(colours * dusts)
    for m in range(log.shape[0]):
        d, z = _cell(dust[m], dusts)
        for j in range(log.shape[1]):
            a, x = _cell(np.sqrt(np.float32(max(time[j] - shift[m], 0.0))), ages)
            c, y = _cell(colour[m, j], colours)
            early = np.uint32(band[j] * ages + a) * by_age + c * by_colour + d
            total = np.float32(0)
            for start, share in ((early, np.float32(1) - x), (early + by_age, x)):
                low = flat[start] + z * (flat[start + one] - flat[start])
                high = flat[start + by_colour] + z * (flat[start + by_colour + one] - flat[start + by_colour])
                total += share * (low + y * (high - low))
            log[m, j] += total


@njit("f4[:, :, ::1](f4[:, :, ::1], f4[:, ::1], f4[:, ::1], f8[::1])", **FAST)
def spectra(table: Array, log: Array, colour: Array, age: Array) -> Array:
    """`log` plus a table over (age, colour, wavelength), read linearly. Colour and the root of age count its steps."""
    result = np.empty((*log.shape, table.shape[2]), np.float32)
    for m in range(log.shape[0]):
        for j in range(log.shape[1]):
            a, x = _cell(np.sqrt(age[j]), table.shape[0])
            c, y = _cell(colour[m, j], table.shape[1])
            p, q, r, s, out = table[a, c], table[a, c + 1], table[a + 1, c], table[a + 1, c + 1], result[m, j]
            level = log[m, j]
            for k in range(out.size):
                early, late = p[k] + y * (q[k] - p[k]), r[k] + y * (s[k] - r[k])
                out[k] = level + early + x * (late - early)
    return result
