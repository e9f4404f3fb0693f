"""The values over which a parameter is varied."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from trajviz.errors import InputError, choose, simplified
from trajviz.optimizers import Rule
from trajviz.optimizers.rule import Interval, Parameter
from trajviz.tracing import Array


@dataclass(frozen=True)
class Variation:
    """What `--vary` says: `beta1`, `lr=1e-4:1` or `beta1=0.5,0.9,0.99`."""

    name: str
    numbers: tuple[float, ...] = ()
    spanned: bool = False
    """Whether the numbers are the two ends of a range."""

    @classmethod
    def parse(cls, text: str, rules: list[Rule]) -> "Variation":
        spelling, _, rest = text.partition("=")
        name = choose(
            "parameter", spelling, ["lr", *(n for rule in rules for n in rule.parameters)]
        )
        try:
            numbers = tuple(map(float, rest.split(":" if ":" in rest else ","))) if rest else ()
        except ValueError:
            numbers = (math.nan,)
        ordered = ":" not in rest or (len(numbers) == 2 and numbers[0] < numbers[1])
        if not (ordered and all(map(math.isfinite, numbers)) and len({*numbers}) != 1):
            raise InputError(f"cannot read {text!r}; write {name}, {name}=LOW:HIGH or {name}=A,B,C")
        return cls(name, tuple(sorted({*numbers})), ":" in rest)

    def parameter(self, rule: Rule) -> Parameter | None:
        """The rule's parameter that is meant, if it has one. `lr` means whichever it tunes."""
        name = rule.tuned if simplified(self.name) == "lr" else self.name
        parameter = rule.parameters.get(name)
        if parameter and parameter.structural:
            raise InputError(
                f"{name} changes the rule itself; list one optimizer per value, as in "
                f"{rule.name}:{name}={parameter.default}"
            )
        return parameter

    def values(self, rule: Rule, count: int, usual: tuple[float, float] | None = None) -> Array:
        """About `count` values, on a scale that suits the parameter. `usual` is a rate's range."""
        parameter = self.parameter(rule)
        assert parameter and isinstance(parameter.allowed, Interval)
        allowed = parameter.allowed
        for number in self.numbers:
            parameter.checked(number, rule.name)
        if self.numbers and not self.spanned:
            return np.array(self.numbers)
        low, high = self.numbers or usual or _usual_range(allowed, getattr(rule, parameter.name))
        scale = scale_of(allowed, low)
        first, last = to_axis(np.array([low, high]), scale)
        values = from_axis(np.linspace(first, last, count), scale)
        if scale == "decay":
            return np.unique([float(f"{1 - float(f'{1 - v:.3g}'):.12g}") for v in values])
        return np.unique([round(v) if allowed.whole else float(f"{v:.3g}") for v in values]) * 1.0


def scale_of(allowed: Any, low: float) -> str:
    """Decay rates matter by their distance from 1, and most other parameters by their ratio."""
    if allowed.high == 1 and 1 not in allowed:
        return "decay"
    return "log" if low > 0 and allowed.high == math.inf else "linear"


def to_axis(values: Array, scale: str) -> Array:
    return (
        -np.log10(1 - values)
        if scale == "decay"
        else np.log10(values)
        if scale == "log"
        else values
    )


def from_axis(places: Array, scale: str) -> Array:
    return 1 - 10.0**-places if scale == "decay" else 10.0**places if scale == "log" else places


def _usual_range(allowed: Interval, value: float | None) -> tuple[float, float]:
    if scale_of(allowed, 1) == "decay":
        return 0, max(0.999, value or 0)
    if allowed.high < math.inf:
        return allowed.high / 20, allowed.high
    if allowed.whole:
        return 1, 8 * (value or 1)
    if value == 0:
        return 1e-5, 1
    ends = sorted([(value or 1) / 30, (value or 1) * 30])
    return ends[0], ends[1]
