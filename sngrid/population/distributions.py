"""The forms that a population can take, as probabilities of cells.

A parameter's cells are equally likely under the prior of the single fits. So a cell's probability, times the number of
cells, is the population's density over that prior: the weight of every draw that lies in the cell.
"""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import ndtr

from sngrid.errors import InputError, unknown_name
from sngrid.priors import Prior, exponential, make_prior, uniform
from sngrid.sampling.target import Values
from sngrid.schema import Array, Parameter

CELLS = 64
DEFAULTS = {
    "zams_mass": "powerlaw",
    "explosion_energy": "lognormal",
    "nickel_mass": "lognormal",
    "mass_loss_rate": "lognormal",
    "metallicity": "lognormal",
}
CORRELATED, CORRELATION = ("explosion_energy", "nickel_mass"), Parameter("nickel_energy_correlation", "", -0.99, 0.99)
Hyperpriors = dict[Parameter, Prior]


@dataclass(frozen=True)
class Density:
    """A user's own distribution of one parameter or two. It need not be normalised.

    `function` takes the parameters' values in order, and then the hyperparameters by name, as arrays that broadcast.
    `priors` gives each hyperparameter's prior: (low, high), a scipy distribution, or text such as "normal(0, 1)".
    """

    function: Callable[..., Array]
    priors: Mapping[str, Any]


@dataclass(frozen=True)
class Distribution:
    """`chances` gives numbers in proportion to the probabilities, over (cell[, cell], sample)."""

    names: tuple[str, ...]
    form: str
    priors: Hyperpriors
    chances: Callable[[Values], Array]

    def weights(self, values: Values) -> Array:
        """The density over the prior's, over (cell, sample); a pair's cells are flattened."""
        chances = self.chances(values).astype(np.float32, copy=False)
        chances = chances.reshape(-1, chances.shape[-1])
        return chances * (np.float32(len(chances)) / (np.ones(len(chances), np.float32) @ chances + 1e-30))


def cell_edges(prior: Prior, cells: int = CELLS) -> Array:
    return prior.quantile(np.linspace(1e-9, 1 - 1e-9, cells + 1))


def _power_law(p: Parameter, edges: Array) -> Distribution:
    """The number per unit of the parameter goes as its power -slope, so Salpeter's slope is 2.35."""
    slope = Parameter(f"{p.name}_slope", "", -20, 20)
    low, high = (Parameter(f"{p.name}_{end}", p.unit, p.low, p.high) for end in ("low", "high"))
    ends = Parameter("", "", edges[0], edges[-1], p.log).from_unit(np.array([0, 0.4, 0.5, 1])).round(6).tolist()

    def chances(values: Values) -> Array:
        power = 1 - values[slope.name] + 1e-9
        within = np.clip(edges[:, None], values[low.name], values[high.name]) / np.sqrt(edges[0] * edges[-1])
        return np.diff(np.expm1(power * np.log(within)) / power, axis=0).clip(0)

    priors = {slope: uniform(-3, 9), low: uniform(ends[0], ends[1], p.log), high: uniform(ends[2], ends[3], p.log)}
    return Distribution((p.name,), "powerlaw", priors, chances)


def _bell_priors(p: Parameter, edges: Array, log: bool) -> Hyperpriors:
    """From a few cells wide, which the draws can still resolve, to nearly flat."""
    span = float(np.ptp(np.log(edges) if log else edges))
    middle = Parameter(f"{p.name}_{'median' if log else 'mean'}", p.unit, p.low / 100 if log else -1e99, p.high * 100)
    width = Parameter(f"{p.name}_{'scatter' if log else 'sigma'}", "" if log else p.unit, span / 200, span * 100)
    return {middle: uniform(edges[0], edges[-1], log), width: uniform(span / 25, span * 0.6, True)}


def _scores(priors: Hyperpriors, edges: Array, log: bool, values: Values) -> Array:
    middle, width = (values[p.name] for p in priors)
    return (np.log(edges[:, None] / middle) if log else edges[:, None] - middle) / width


def _bell(p: Parameter, edges: Array, log: bool) -> Distribution:
    priors = _bell_priors(p, edges, log)
    return Distribution(
        (p.name,),
        "log" * log + "normal",
        priors,
        lambda values: np.diff(ndtr(_scores(priors, edges, log, values)), axis=0),
    )


def _correlated(first: Distribution, second: Distribution, edges: list[Array]) -> Distribution:
    """Two log-normal distributions joined into a bivariate one."""
    middles = [np.sqrt(each[1:] * each[:-1]) for each in edges]
    areas = np.outer(*(np.diff(np.log(each)) for each in edges)).astype(np.float32)[..., None]

    def chances(values: Values) -> Array:
        x, y = (_scores(part.priors, at, True, values) for part, at in zip((first, second), middles, strict=True))
        correlation = values[CORRELATION.name]
        scale = (2 - 2 * correlation**2) ** -0.5
        exponent = (y * scale).astype(np.float32) - (x * correlation * scale).astype(np.float32)[:, None]
        exponent *= exponent
        np.subtract((-0.5 * x**2).astype(np.float32)[:, None], exponent, out=exponent)
        return np.exp(np.maximum(exponent, -40, out=exponent), out=exponent) * areas

    priors = first.priors | second.priors | {CORRELATION: uniform(-0.9, 0.9)}
    return Distribution(first.names + second.names, "correlated lognormal", priors, chances)


def _binned(p: Parameter, edges: Array, numbers: list[float]) -> Distribution:
    """Exponential priors on the bins' weights make all sets of shares equally likely."""
    whole = Parameter("", "", edges[0], edges[-1], p.log)
    even = len(numbers) == 1 and numbers[0] in range(2, 17)
    if not even and not (3 <= len(numbers) <= 17 and (np.diff(numbers) > 0).all()):
        raise InputError(f"Bins of {p.name} need a count, 2 to 16, as in binned(5), or 3 to 17 ascending edges.")
    bounds = np.linspace(0, 1, int(numbers[0]) + 1) if even else whole.to_unit(np.clip(numbers, whole.low, whole.high))
    if not np.diff(bounds).all():
        raise InputError(f"A bin of {p.name} lies outside the prior's range, {whole.low:g} to {whole.high:g}.")
    shares = np.diff(np.clip(whole.to_unit(edges)[:, None], bounds[:-1], bounds[1:]), axis=0) / np.diff(bounds)
    weights = [Parameter(f"{p.name}_bin_{number}", "", 0, 50) for number in range(1, bounds.size)]
    return Distribution(
        (p.name,),
        f"binned({', '.join(f'{bound:.4g}' for bound in whole.from_unit(bounds))})",
        {weight: exponential(1, weight) for weight in weights},
        lambda values: shares @ np.array([values[weight.name] for weight in weights]),
    )


def _own(names: tuple[str, ...], edges: list[Array], density: Density) -> Distribution:
    ranges = [Parameter(name, "", -np.inf, np.inf) for name in density.priors]
    middles = [axis[..., None] for axis in np.ix_(*((each[1:] + each[:-1]) / 2 for each in edges))]
    areas = np.prod(np.meshgrid(*map(np.diff, edges), indexing="ij"), axis=0)[..., None]

    def chances(values: Values) -> Array:
        heights = density.function(*middles, **{p.name: values[p.name] for p in ranges})
        if not (np.isfinite(heights) & (heights >= 0)).all():
            raise InputError(f"The density of {' and '.join(names)} must be finite, and zero or more, everywhere.")
        found = heights * areas * np.ones(len(next(iter(values.values()))))
        return found / (found.max(tuple(range(len(names)))) + 1e-300)

    return Distribution(names, "own", {p: make_prior(density.priors[p.name], p) for p in ranges}, chances)


def _named(p: Parameter, edges: Array, text: str) -> Distribution:
    form, *words = re.split(r"[(),:\s]+", re.sub(r"(?<=[a-z])[-_ ](?=[a-z])", "", text.strip().lower()).rstrip(")"))
    forms = ("powerlaw", "lognormal", "normal")
    if form == "binned" and all(re.fullmatch(r"-?\d*\.?\d+(e[-+]?\d+)?", word) for word in words):
        return _binned(p, edges, [float(word) for word in words] or [5])
    if form not in forms or words:
        raise unknown_name("distribution", text, [*forms, "binned(COUNT)", "binned(EDGE,EDGE,...)", "none"])
    if form != "normal" and edges[0] <= 0:
        raise InputError(f"{p.name} can be zero or less, so its distribution cannot be {form}.")
    return _power_law(p, edges) if form == "powerlaw" else _bell(p, edges, form == "lognormal")


def choose_distributions(
    priors: Mapping[Parameter, Prior], given: Mapping[Any, Any] | None, cells: int = CELLS
) -> list[Distribution]:
    """The defaults, each replaced by what the user gives. A parameter with "none" is taken to follow its prior."""
    free = {p.name: p for p, prior in priors.items() if not prior.fixed}
    forms = {(key,) if isinstance(key, str) else tuple(key): form for key, form in (given or {}).items()}
    taken = [name for names in forms for name in names]
    for name in set(taken) - free.keys():
        raise unknown_name("free parameter for a distribution", name, free)
    forms = {(name,): form for name, form in DEFAULTS.items() if name in free.keys() - taken} | forms
    edges, chosen = {name: cell_edges(priors[p], cells) for name, p in free.items()}, {}
    for names, form in forms.items():
        if len(set(taken)) < len(taken) or len(names) > (2 if isinstance(form, Density) else 1):
            raise InputError("A parameter takes one distribution, and only a Density can be of two parameters.")
        if isinstance(form, Density):
            chosen[names] = _own(names, [edges[name] for name in names], form)
        elif str(form).lower() != "none":
            chosen[names] = _named(free[names[0]], edges[names[0]], str(form))
    if all((name,) in chosen and chosen[name,].form == "lognormal" for name in CORRELATED):
        first, second = (chosen.pop((name,)) for name in CORRELATED)
        chosen[CORRELATED] = _correlated(first, second, [edges[name] for name in CORRELATED])
    return sorted(chosen.values(), key=lambda each: list(free).index(each.names[0]))
