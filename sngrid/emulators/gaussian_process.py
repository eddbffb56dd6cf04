"""Gaussian processes with a Matérn 5/2 kernel on warped inputs, and the polynomial that gives their errors."""

from dataclasses import dataclass
from functools import cache, cached_property
from itertools import combinations_with_replacement

import numpy as np

from sngrid.schema import Array


def warp(inputs: Array, shape: Array) -> Array:
    """Map inputs to where the kernel is isotropic. `shape` has the log scales, the bends, and then a shear's rows."""
    sheared = (inputs - 0.5) @ shape[2:]
    bend = np.where(shape[1] == 0, 1e-12, shape[1])
    return np.exp(shape[0]) * np.expm1(bend * sheared) / bend


def _lifted(points: Array, left: bool) -> Array:
    """The product of a left and a right lifting is the squared distance."""
    square, one = (points**2).sum(axis=1), np.ones(len(points))
    return np.column_stack([-2 * points, square, one] if left else [points, one, square])


def distances(first: Array, second: Array) -> Array:
    """Between every pair of points."""
    return np.sqrt(np.abs(_lifted(first, True) @ _lifted(second, False).T))


def matern(distance: Array) -> Array:
    """The correlation for ν = 5/2, with distances in units of the length scale over √5."""
    return (1 + distance * (1 + distance / 3)) * np.exp(-distance)


@dataclass(frozen=True)
class Processes:
    """One process for each column of `weights`, all with the same length scales."""

    training_inputs: Array
    shape: Array
    weights: Array

    @cached_property
    def _training(self) -> Array:
        return np.ascontiguousarray(_lifted(warp(self.training_inputs, self.shape), False).T)

    def __call__(self, inputs: Array) -> Array:
        """The predictive means. This is `matern(distances(...))` in place, since fits spend their time here."""
        distance = _lifted(warp(inputs, self.shape), True) @ self._training
        np.sqrt(np.abs(distance, out=distance), out=distance)
        kernel = distance * (1 / 3)
        kernel += 1
        kernel *= distance
        kernel += 1
        kernel *= np.exp(np.negative(distance, out=distance), out=distance)
        return kernel @ self.weights


@cache
def _terms(dimensions: int, degree: int) -> Array:
    return np.array(list(combinations_with_replacement(range(dimensions + 1), degree)), int)


def monomials(centred: Array, degree: int) -> Array:
    """Every product of up to `degree` columns, the constant first."""
    return np.column_stack([np.ones(len(centred)), centred])[:, _terms(centred.shape[1], degree)].prod(axis=2)
