"""The comoving-frame moment equations of a homologous flow, solved from blue to red, and their linearisation.

With a prime for the previous frequency after its lines have acted, and a the coupling that redshift gives:

    r⁻² ∂(r² H)/∂r + a (J - J') = η - κ J        ∂(f J)/∂r + (3 f - 1) J / r + a (H - H') = -χ H

J lives on the radii and r² H between them. Arrays are over (frequency, radius).
"""

from typing import NamedTuple

import numpy as np
from numba import njit

from sngrid.schema import Array

kernel = njit(cache=True, fastmath=True, error_model="numpy")


class Medium(NamedTuple):
    """What the gas does to radiation. Lines turn J into `keep * J + add`, and H into `transmit * H`."""

    absorption: Array
    extinction: Array
    emission: Array
    planck: Array
    keep: Array
    add: Array
    transmit: Array


class Closure(NamedTuple):
    """The Eddington factors: K / J everywhere, and H / J at the surface."""

    pressure: Array
    surface: Array


class Field(NamedTuple):
    """J and r² H before each frequency's lines act, and the factorised equations that gave them."""

    intensity: Array
    flux: Array
    factors: Array


@kernel
def escape_probability(tau: float) -> float:
    """(1 - exp -τ) / τ for τ ≥ 0, to 0.03%, as a ratio of polynomials, which vectorises and never cancels."""
    series = 1 / 720 + tau * (1 / 5040 + tau * (1 / 40320 + tau / 362880))
    series = 1 + tau * (1 / 2 + tau * (1 / 6 + tau * (1 / 24 + tau * (1 / 120 + tau * series))))
    return series / (1 + tau * series)


@kernel
def cell_volumes(radius: Array) -> Array:
    """Per steradian."""
    faces = np.concatenate((radius[:1], (radius[1:] + radius[:-1]) / 2, radius[-1:]))
    return np.diff(faces**3) / 3


@kernel
def solve_moments(radius: Array, coupling: Array, medium: Medium, closure: Closure) -> Field:
    """J = B at the inner radius and at the first frequency; H = h J at the outer radius."""
    count, size = medium.planck.shape
    volume = cell_volumes(radius)
    intensity, flux, factors = np.empty((count, size)), np.zeros((count, size)), np.zeros((count, 5, size))
    intensity[0] = medium.planck[0]
    carried = np.zeros(size)
    for k in range(1, count):
        a, f, j = coupling[k], closure.pressure[k], intensity[k]
        # Above radius i, r² H = carried + inner J[i] - outer J[i + 1]; elimination leaves J[i] += ratio J[i + 1].
        inner, outer, resistance, pivot, ratio = factors[k]
        for i in range(size - 1):
            middle, step = (radius[i] + radius[i + 1]) / 2, radius[i + 1] - radius[i]
            sphericity = np.exp((3 - 2 / (f[i] + f[i + 1])) * step / (2 * middle))
            resistance[i] = 1 / (a + (medium.extinction[k, i] + medium.extinction[k, i + 1]) / 2)
            inner[i] = middle**2 * resistance[i] / step * f[i] / sphericity
            outer[i] = middle**2 * resistance[i] / step * f[i + 1] * sphericity
            transmit = (medium.transmit[k - 1, i] + medium.transmit[k - 1, i + 1]) / 2
            carried[i] = a * resistance[i] * transmit * flux[k - 1, i]
        inner[-1] = radius[-1] ** 2 * closure.surface[k]
        j[0] = medium.planck[k, 0]
        for i in range(1, size):
            diagonal = volume[i] * (a + medium.absorption[k, i]) + inner[i] + outer[i - 1]
            pivot[i] = 1 / (diagonal - inner[i - 1] * ratio[i - 1])
            ratio[i] = outer[i] * pivot[i]
            bluer = medium.keep[k - 1, i] * intensity[k - 1, i] + medium.add[k - 1, i]
            source = volume[i] * (medium.emission[k, i] + a * bluer) + carried[i - 1] - carried[i]
            j[i] = pivot[i] * (source + inner[i - 1] * j[i - 1])
        flux[k, -1] = inner[-1] * j[-1]
        for i in range(size - 2, -1, -1):
            j[i] += ratio[i] * j[i + 1]
            flux[k, i] = carried[i] + inner[i] * j[i] - outer[i] * j[i + 1]
    return Field(intensity, flux, factors)


@kernel
def carry_response(
    radius: Array, coupling: Array, medium: Medium, field: Field, slope: Medium, start: int, flux: Array, out: Array
) -> None:
    """Carry the derivatives of J by every unknown through the frequencies from `start`, with the closure fixed.

    `slope` holds the medium's derivatives by the local unknowns, over (unknown, frequency, radius). `out` is over
    (frequency, radius, radius × unknown). Its last row and `flux` hold the state that the previous call left.
    """
    size, local = len(radius), len(slope.planck)
    volume = cell_volumes(radius)
    for k in range(start, min(start + len(out), len(coupling))):
        a, j, bluer = coupling[k], out[k - start], out[k - start - 1]
        if k == 0:
            j[:] = 0
            for i in range(size):
                j[i, i * local : (i + 1) * local] = slope.planck[:, 0, i]
            continue
        inner, outer, resistance, pivot, ratio = field.factors[k]
        for i in range(size):
            up = min(i + 1, size - 1)
            row, above = j[i], flux[i]
            carry = a * resistance[i] * (medium.transmit[k - 1, i] + medium.transmit[k - 1, up]) / 2
            for c in range(len(row)):
                above[c] *= carry
            for at in (i, up):
                for c in range(local):
                    change = a * slope.transmit[c, k - 1, at] * field.flux[k - 1, i]
                    above[at * local + c] += (
                        resistance[i] * (change - slope.extinction[c, k, at] * field.flux[k, i]) / 2
                    )
            if i == 0:
                row[:] = 0
                row[:local] = slope.planck[:, k, 0]
                continue
            scale, keep, push = pivot[i], volume[i] * a * medium.keep[k - 1, i], inner[i - 1]
            before, below, lower = bluer[i], flux[i - 1], j[i - 1]
            for c in range(len(row)):
                row[c] = scale * (keep * before[c] + below[c] - above[c] + push * lower[c])
            for c in range(local):
                jump = slope.keep[c, k - 1, i] * field.intensity[k - 1, i] + slope.add[c, k - 1, i]
                source = slope.emission[c, k, i] - slope.absorption[c, k, i] * field.intensity[k, i]
                row[i * local + c] += scale * volume[i] * (source + a * jump)
        for i in range(size - 2, -1, -1):
            row, higher, above, back, push, pull = j[i], j[i + 1], flux[i], ratio[i], inner[i], outer[i]
            for c in range(len(row)):
                row[c] += back * higher[c]
                above[c] += push * row[c] - pull * higher[c]
