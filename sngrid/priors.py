"""Priors, from what users type, each as its quantile function."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import ndtr, ndtri

from sngrid.errors import InputError, unknown_name
from sngrid.schema import Array, Parameter, check_range, in_unit

FORMS = (
    "a number, uniform(LOW,HIGH), loguniform(LOW,HIGH), powerlaw(LOW,HIGH,SLOPE), normal(MEAN,SIGMA), "
    "exponential(MEAN) or a scipy.stats name"
)


@dataclass(frozen=True)
class Prior:
    """A distribution on `low` to `high`; a fixed value if they are equal. `text` says it as a user would."""

    text: str
    low: float
    high: float
    quantile: Callable[[Array], Array]

    @property
    def fixed(self) -> bool:
        return self.low == self.high


def _text(name: str, *numbers: float) -> str:
    return f"{name}({', '.join(f'{number:.12g}' for number in numbers)})"


def fixed(value: float) -> Prior:
    return Prior(_text("fixed", value), value, value, lambda share: np.full(np.shape(share), value))


def uniform(low: float, high: float, log: bool = False) -> Prior:
    return Prior(_text("log" * log + "uniform", low, high), low, high, Parameter("", "", low, high, log).from_unit)


def power_law(low: float, high: float, slope: float) -> Prior:
    """A density proportional to the value to the power `slope`, which is not -1."""
    first, last = low ** (slope + 1), high ** (slope + 1)
    text = _text("powerlaw", low, high, slope)
    return Prior(text, low, high, lambda share: (first + (last - first) * share) ** (1 / (slope + 1)))


def whole_range(parameter: Parameter) -> Prior:
    """The default for a model's parameter: even over its range, in the way that its grid is."""
    return uniform(parameter.low, parameter.high, parameter.log)


def _truncated(text: str, cdf: Callable[..., Any], inverse: Callable[..., Any], within: Parameter) -> Prior:
    below, kept = cdf(within.low), cdf(within.high) - cdf(within.low)
    if not kept > 0.1:
        cause = f"lies almost wholly outside the range {within.low:g} to {within.high:g} {within.unit}".strip()
        raise InputError(f"The prior {text} of {within.name} {'is not a distribution' if np.isnan(kept) else cause}.")

    def quantile(share: Array) -> Array:
        return np.clip(inverse(below + kept * share), within.low, within.high)

    low, high = quantile(np.array([1e-9, 1 - 1e-9])).tolist()
    return Prior(text, low, high, quantile)


def normal(mean: float, sigma: float, within: Parameter) -> Prior:
    """Cut to the parameter's range; fixed if `sigma` is zero."""
    if sigma == 0:
        return make_prior(mean, within)
    if not sigma > 0:
        raise InputError(f"The sigma of {within.name} must be zero or more, not {sigma:g}.")
    return _truncated(
        _text("normal", mean, sigma), lambda x: ndtr((x - mean) / sigma), lambda p: mean + sigma * ndtri(p), within
    )


def exponential(mean: float, within: Parameter) -> Prior:
    """Cut to the parameter's range."""
    text = _text("exponential", mean)
    return _truncated(text, lambda x: -np.expm1(-max(x, 0) / mean), lambda p: -mean * np.log1p(-p), within)


def lomax(shape: float, scale: float, within: Parameter) -> Prior:
    """Like an exponential near zero, with a power-law tail. It is scipy's, without the cost of calling that."""
    return _truncated(
        _text("scipy.lomax", shape, 0, scale),
        lambda x: 1 - (1 + max(x, 0) / scale) ** -shape,
        lambda p: scale * ((1 - p) ** (-1 / shape) - 1),
        within,
    )


def _scipy(distribution: Any, within: Parameter) -> Prior:
    """Either of scipy's kinds of distribution. A frozen one is written so that it can be typed again."""
    if not hasattr(distribution, "dist"):
        return _truncated(str(distribution), distribution.cdf, distribution.icdf, within)
    names = [*filter(None, (distribution.dist.shapes or "").split(", ")), "loc", "scale"]
    numbers = {"loc": 0, "scale": 1} | dict(zip(names, distribution.args, strict=False)) | distribution.kwds
    text = _text(f"scipy.{distribution.dist.name}", *(numbers[name] for name in names))
    return _truncated(text, distribution.cdf, distribution.ppf, within)


def _bounded(low: float, high: float, slope: float, within: Parameter) -> Prior:
    check_range(f"An end of the prior of {within.name}", np.array([low, high]), within.low, within.high, within.unit)
    if low > high or (slope and low <= 0):
        raise InputError(f"The prior of {within.name} needs {'0 < ' * (low <= high)}LOW < HIGH, not {low:g}, {high:g}.")
    if low == high:
        return fixed(low)
    return uniform(low, high, log=slope == -1) if slope in (0, -1) else power_law(low, high, slope)


def _named(name: str, numbers: list[float], within: Parameter) -> Prior:
    match name, numbers:
        case "" | "fixed", [value]:
            check_range(f"The prior of {within.name}", np.array(numbers), within.low, within.high, within.unit)
            return fixed(value)
        case "" | "uniform", [low, high]:
            return _bounded(low, high, 0, within)
        case "loguniform", [low, high]:
            return _bounded(low, high, -1, within)
        case "powerlaw", [low, high, slope] if abs(slope) < 20:
            return _bounded(low, high, slope, within)
        case "uniform" | "loguniform" | "powerlaw", _:
            raise ValueError(name)  # scipy's of these names take other numbers
        case "normal" | "gaussian", [mean, sigma]:
            return normal(mean, sigma, within)
        case "exponential", [mean] if mean > 0:
            return exponential(mean, within)
    from scipy import stats

    family = getattr(stats, name.removeprefix("scipy.").removeprefix("stats."), None)
    if not isinstance(family, stats.rv_continuous) or not 0 <= len(numbers) - family.numargs <= 2:
        raise ValueError(name)
    return _scipy(family(*numbers), within)


def make_prior(spec: Any, within: Parameter) -> Prior:
    """From a number, a (low, high) pair, a scipy distribution, or text such as `normal(12, 2)` or `uniform:10,15`."""
    if isinstance(spec, Prior):
        return spec
    if hasattr(spec, "cdf"):
        return _scipy(spec, within)
    try:
        if not isinstance(spec, str):
            return _named("", in_unit(spec, within.unit, within.name).ravel().tolist(), within)
        name, *rest = (
            re.split(r"[(:,\s]", spec.strip().lower(), maxsplit=1) if spec.strip()[:1].isalpha() else ("", spec)
        )
        numbers = [float(part) for part in re.split(r"[():,\s]+", "".join(rest)) if part]
        return _named(re.sub(r"log[-_]uniform", "loguniform", name), numbers, within)
    except InputError:
        raise
    except ValueError:
        raise InputError(f"Cannot read the prior {spec!r} of {within.name}. Give {FORMS}.") from None


def choose_priors(defaults: Mapping[Parameter, Prior], given: Mapping[str, Any] | None) -> dict[str, Prior]:
    """The defaults, each replaced by what the user gives under its name."""
    ranges, given = {parameter.name: parameter for parameter in defaults}, given or {}
    for name in given.keys() - ranges:
        raise unknown_name("parameter for a prior", name, ranges)
    return {name: make_prior(given.get(name, defaults[within]), within) for name, within in ranges.items()}
