"""Factors on the learning rate, as functions of the step t = 1, 2, ... and the horizon."""

import inspect
import math
import re
from collections.abc import Callable
from dataclasses import dataclass

from trajviz.errors import InputError, choose
from trajviz.tracing import Array, Namespace


def _inverse_sqrt(xp: Namespace, t: Array, steps: int) -> Array:
    return 1 / xp.sqrt(t)


def _step(xp: Namespace, t: Array, steps: int, every: float = 0, factor: float = 0.1) -> Array:
    return factor ** xp.floor((t - 1) / (every or math.ceil(steps / 3)))


def _cosine(xp: Namespace, t: Array, steps: int) -> Array:
    return (1 + xp.cos(math.pi * (t - 1) / steps)) / 2


def _linear(xp: Namespace, t: Array, steps: int) -> Array:
    return 1 - (t - 1) / steps


def _cyclic(xp: Namespace, t: Array, steps: int, period: float = 0, low: float = 0.1) -> Array:
    phase = (t - 1) / (period or steps / 5) % 1
    return low + (1 - low) * (1 - xp.abs(2 * phase - 1))


def _warmup(xp: Namespace, t: Array, steps: int, length: float = 0) -> Array:
    return xp.minimum(1.0, t / (length or math.ceil(steps / 10)))


def _constant(xp: Namespace, t: Array, steps: int) -> Array:
    return 1.0


SHAPES: dict[str, Callable[..., Array]] = {
    shape.__name__[1:].replace("_", "-"): shape
    for shape in (_inverse_sqrt, _step, _cosine, _linear, _cyclic, _warmup, _constant)
}


@dataclass(frozen=True)
class Schedule:
    """A product of shapes, written as in `warmup(20)+cosine` or `step(100,0.5)`."""

    parts: tuple[tuple[str, tuple[float, ...]], ...]

    @classmethod
    def parse(cls, text: str) -> "Schedule":
        return cls(tuple(map(_part, re.split(r"\+(?![^(]*\))", text[:200]))))

    def factor(self, xp: Namespace, t: Array, steps: int) -> Array:
        return math.prod(SHAPES[name](xp, t, steps, *numbers) for name, numbers in self.parts)

    def __str__(self) -> str:
        return "+".join(
            name + (f"({','.join(f'{n:.15g}' for n in numbers)})" if numbers else "")
            for name, numbers in self.parts
        )


def _part(text: str) -> tuple[str, tuple[float, ...]]:
    spelling, _, rest = text.strip().removesuffix(")").partition("(")
    name = choose("schedule", spelling, SHAPES)
    takes = list(inspect.signature(SHAPES[name]).parameters)[3:]
    usage = f"{name}({','.join(takes).upper()}), with positive numbers" if takes else name
    try:
        numbers = tuple(map(float, rest.split(","))) if rest else ()
    except ValueError:
        numbers = (math.nan,)
    if len(numbers) > len(takes) or not all(0 < number < math.inf for number in numbers):
        raise InputError(f"cannot read the schedule {text!r}; write {usage}")
    return name, numbers
