"""The values that a parameter may take when it is tuned or varied. All are as they are printed."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum
from functools import cache
from typing import Any

import numpy as np

from trajviz.engine.task import Task
from trajviz.engine.traced import parameters_in_use
from trajviz.errors import InputError, choose, simplified
from trajviz.optimizers.rule import MOMENTA, Interval, Parameter
from trajviz.optimizers.stepper import Stacking, Stepper
from trajviz.tracing import NUMPY, Array, Namespace

_FEW_MOMENTA = (0.0, 0.9, 0.5, 0.75, 0.95, 0.85, 0.3, 0.98)
_FEW_DECAYS = (0.999, 0.9, 0.5, 0.99, 0.0, 0.75, 0.97, 0.9999)
"""The first are kept when there are several parameters."""
_VALUES = 200


def rounded(values: Array, digits: int) -> Array:
    """Values as they are printed, so that typing one back gives the same path."""
    return np.array([float(f"{value:.{digits}g}") for value in values])


def rate_range(task: Task, starts: Array) -> tuple[float, float]:
    """A range that spans both kinds of rate: a length, and a length per unit of gradient."""
    with np.errstate(all="ignore"):
        slopes = NUMPY.norm(task.surface.function.gradient(starts))
    slopes = slopes[np.isfinite(slopes) & (slopes > 0)]
    low, high = rate_limits(NUMPY, task, np.median(slopes) if len(slopes) else 1.0)
    return float(low), float(high)


def rate_limits(xp: Namespace, task: Task, slope: Array) -> list[Array]:
    """That range, for a typical slope at the starts."""
    size, slope = task.surface.domain.size, xp.clip(slope, 1e-12, 1e100)
    least = 1e-6 * min(size, 10 * math.sqrt(size))
    return [least / xp.maximum(slope, 1.0), 1e2 * size / xp.minimum(slope, 1.0)]


@cache
def decade(exponent: int, digits: int) -> Array:
    count = {2: 48, 3: 200}[digits]
    return np.unique(rounded(10.0 ** (exponent + np.arange(count) / count), digits))


def rates_between(low: float, high: float, optimizer: Stepper, digits: int) -> Array:
    """Rates of two digits, about 6% apart, or of three, about 1% apart."""
    allowed = _interval(optimizer.parameters[optimizer.rate_name])
    low, high = max(low, allowed.low, 1e-150), min(high, allowed.high, 1e150)
    decades = range(math.floor(math.log10(low)), math.floor(math.log10(high)) + 1)
    rates = np.concatenate([[], *(decade(exponent, digits) for exponent in decades)])
    return rates[(rates >= low) & (rates <= high) & allowed.holds(rates)]


def decays(optimizer: Stepper, *, few: bool = False) -> dict[str, Array]:
    """Values to try for each momentum or decay that an optimizer has, uses, and was not given.

    With `few`, they make about a dozen combinations.
    """
    traced = optimizer.stacking == Stacking.COMPILED
    names = [
        name
        for name in (parameters_in_use(optimizer) if traced else optimizer.parameters)
        if optimizer.parameters[name].decays
        and name not in (*optimizer.settings, optimizer.rate_name)
    ]
    # Most lie between 0 and 0.99. A run of zeros makes sure that the rule without it is tried.
    rests = np.r_[_VALUES // 8 * [1.0], rounded(10 ** (-4 * np.linspace(0, 1, _VALUES) ** 2), 2)]
    found = {}
    for name in names:
        allowed = _interval(optimizer.parameters[name])
        # A weight in (0, 1], such as Adam+'s beta, is one minus a momentum.
        values = rounded(1 - rests, 12) if 0 in allowed else rests[::-1]
        if few:
            usual = _FEW_MOMENTA if name in MOMENTA else _FEW_DECAYS
            counts = {1: (8, 8), 2: (4, 3)}.get(len(names), (3, 2))
            count = counts[name not in MOMENTA]
            values = np.sort([*dict.fromkeys([optimizer.value(name), *usual])][:count])
        found[name] = values[allowed.holds(values)]
    return found


def _interval(parameter: Parameter) -> Interval:
    assert isinstance(parameter.allowed, Interval)
    return parameter.allowed


class Scale(Enum):
    """Decay rates matter by their distance from 1, and most other parameters by their ratio."""

    LINEAR, LOG, DECAY = range(3)

    @classmethod
    def of(cls, allowed: Any, low: float) -> "Scale":
        if allowed.high == 1 and 1 not in allowed:
            return cls.DECAY
        return cls.LOG if low > 0 and allowed.high == math.inf else cls.LINEAR

    def places(self, values: Array) -> Array:
        if self == Scale.LINEAR:
            return values
        return np.log10(values) if self == Scale.LOG else -np.log10(1 - values)

    def values(self, places: Array) -> Array:
        if self == Scale.LINEAR:
            return places
        return 10.0**places if self == Scale.LOG else 1 - 10.0**-places


@dataclass(frozen=True)
class Variation:
    """What `--vary` says: `beta1`, `lr=1e-4:1` or `beta1=0.5,0.9,0.99`."""

    name: str
    numbers: tuple[float, ...] = ()
    spanned: bool = False
    """Whether the numbers are the two ends of a range."""

    @classmethod
    def parse(cls, text: str, optimizers: Sequence[Stepper]) -> "Variation":
        spelling, _, rest = text.partition("=")
        name = choose("parameter", spelling, ["lr", *(n for o in optimizers for n in o.parameters)])
        try:
            numbers = tuple(map(float, rest.split(":" if ":" in rest else ","))) if rest else ()
        except ValueError:
            numbers = (math.nan,)
        ordered = ":" not in rest or (len(numbers) == 2 and numbers[0] < numbers[1])
        if not (ordered and all(map(math.isfinite, numbers)) and len({*numbers}) != 1):
            raise InputError(f"cannot read {text!r}; write {name}, {name}=LOW:HIGH or {name}=A,B,C")
        return cls(name, tuple(sorted({*numbers})), ":" in rest)

    def parameter(self, optimizer: Stepper) -> Parameter | None:
        """The optimizer's parameter that is meant, if it has one. `lr` means whichever it tunes."""
        name = optimizer.rate_name if simplified(self.name) == "lr" else self.name
        parameter = optimizer.parameters.get(name)
        if parameter and parameter.structural:
            raise InputError(
                f"{name} changes the rule itself; list one optimizer per value, as in "
                f"{optimizer.source}:{name}={parameter.default}"
            )
        return parameter

    def values(
        self, optimizer: Stepper, count: int = _VALUES, usual: tuple[float, float] | None = None
    ) -> Array:
        """About `count` values, on a scale that suits the parameter. `usual` is a rate's range."""
        parameter = self.parameter(optimizer)
        assert parameter
        allowed = _interval(parameter)
        for number in self.numbers:
            parameter.checked(number, optimizer.source)
        if self.numbers and not self.spanned:
            return np.array(self.numbers)
        low, high = self.numbers or usual or _usual_range(allowed, optimizer.value(parameter.name))
        scale = Scale.of(allowed, low)
        first, last = scale.places(np.array([low, high]))
        values = scale.values(np.linspace(first, last, count))
        if scale == Scale.DECAY:
            return np.unique(rounded(1 - rounded(1 - values, 3), 12))
        return np.unique(values.round() if allowed.whole else rounded(values, 3))


def _usual_range(allowed: Interval, value: float | None) -> tuple[float, float]:
    if Scale.of(allowed, 1) == Scale.DECAY:
        return 0, max(0.999, value or 0)
    if allowed.high < math.inf:
        return allowed.high / 20, allowed.high
    if allowed.whole:
        return 1, 8 * (value or 1)
    if value == 0:
        return 1e-5, 1
    ends = sorted([(value or 1) / 30, (value or 1) * 30])
    return ends[0], ends[1]
