"""Gaussian processes with a Matérn 5/2 kernel on warped inputs, and the polynomial that gives their errors."""

from dataclasses import dataclass
from functools import cache, cached_property
from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np

from sngrid.schema import Array

HIDDEN_AXES = 2
_ROWS = 16  # of the kernel at once, so that the work stays in the processor's cache


class Warp(NamedTuple):
    """A map from inputs between 0 and 1 to a space in which the kernel is isotropic.

    `shape` has the log scales, the bends, and then a shear's rows. Each row of `steps` is a tanh across the inputs: its
    slopes, its offset, how far it moves a point along each axis and `HIDDEN_AXES` more, and what it adds to the
    logarithm of the amplitude. Steps let the kernel follow a sharp change, such as the onset of recombination.
    """

    shape: Array
    steps: Array

    def __call__(self, inputs: Array) -> Array:
        """Each input's coordinates, and in the last column the logarithm of the process's amplitude there."""
        centred, size = inputs - 0.5, inputs.shape[1]
        moved = np.tanh(3 * centred @ self.steps[:, :size].T + self.steps[:, size]) @ self.steps[:, size + 1 :]
        bend = np.where(self.shape[1] == 0, 1e-12, self.shape[1])
        moved[:, :size] += np.exp(self.shape[0]) * np.expm1(bend * (centred @ self.shape[2:])) / bend
        return moved


def _lifted(points: Array, left: bool) -> Array:
    """The product of a left and a right lifting is the squared distance."""
    square, one = (points**2).sum(axis=1, keepdims=True), np.ones((len(points), 1))
    return np.hstack([-2 * points, square, one] if left else [points, one, square])


def distances(first: Array, second: Array) -> Array:
    """Between every pair of points."""
    return np.sqrt(np.abs(_lifted(first, True) @ _lifted(second, False).T))


def matern(distance: Array) -> Array:
    """The correlation for ν = 5/2, with distances in units of the length scale over √5."""
    return (1 + distance * (1 + distance * (1 / 3))) * np.exp(-distance)


@dataclass(frozen=True)
class Processes:
    """One process for each column of `weights`, all with the same kernel."""

    training_inputs: Array
    warp: Warp
    weights: Array

    @cached_property
    def _training(self) -> Array:
        return np.ascontiguousarray(_lifted(self.warp(self.training_inputs)[:, :-1], False).T)

    def __call__(self, inputs: Array) -> Array:
        """The predictive means."""
        warped = self.warp(inputs)
        points = _lifted(warped[:, :-1], True)
        kernel = np.empty((len(inputs), len(self.weights)))
        for start in range(0, len(inputs), _ROWS):
            square = points[start : start + _ROWS] @ self._training
            kernel[start : start + _ROWS] = matern(np.sqrt(np.abs(square, out=square), out=square))
        return kernel @ self.weights * np.exp(warped[:, -1:])


@cache
def _terms(dimensions: int, degree: int) -> Array:
    return np.array(list(combinations_with_replacement(range(dimensions + 1), degree)), int)


def monomials(centred: Array, degree: int) -> Array:
    """Every product of up to `degree` columns, the constant first."""
    return np.column_stack([np.ones(len(centred)), centred])[:, _terms(centred.shape[1], degree)].prod(axis=2)
