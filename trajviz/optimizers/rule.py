"""The protocol that every update rule follows."""

import copy
import inspect
import math
import re
import typing
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Annotated, Any, ClassVar, Literal, NamedTuple, Self

import numpy as np

from trajviz.errors import InputError, choose, simplified
from trajviz.optimizers.oracle import Oracle
from trajviz.optimizers.state import State
from trajviz.tracing import Array, Namespace

Step = tuple[Array, State]

MOMENTA = ("momentum", "beta1", "b1")
"""What a momentum is usually called."""
_DECAYS = (*MOMENTA, "beta", "beta2", "beta3", "b2", "b3")


@dataclass(frozen=True)
class Interval:
    low: float = -math.inf
    high: float = math.inf
    brackets: str = "()"
    whole: bool = False

    def __contains__(self, value: float) -> bool:
        return bool(self.holds(value))

    def holds(self, value: Array) -> Array:
        above = value >= self.low if self.brackets[0] == "[" else value > self.low
        below = value <= self.high if self.brackets[1] == "]" else value < self.high
        return above & below & (value % 1 == 0 if self.whole else True)

    def __str__(self) -> str:
        kind = "a whole number" if self.whole else "a number"
        return f"{kind} in {self.brackets[0]}{self.low:g}, {self.high:g}{self.brackets[1]}"


DECAY = Interval(0, 1, "[)")

Positive = Annotated[Array, Interval(0)]
NonNegative = Annotated[Array, Interval(0, brackets="[)")]
Decay = Annotated[Array, DECAY]
Share = Annotated[Array, Interval(0, 1, "(]")]
Fraction = Annotated[Array, Interval(0, 1)]
Count = Annotated[Array, Interval(1, brackets="[)", whole=True)]


class Parameter(NamedTuple):
    name: str
    default: Any
    """None if the rule derives the value from its other parameters."""
    allowed: Interval | tuple[Any, ...]
    """A tuple marks a structural option, the only kind that a rule may branch on in Python."""

    @property
    def structural(self) -> bool:
        return isinstance(self.allowed, tuple)

    @property
    def decays(self) -> bool:
        """Whether it weighs a running mean, by its declared range or by its usual name."""
        usual = (
            self.name in _DECAYS and isinstance(self.default, int | float) and self.default in DECAY
        )
        return not self.structural and (self.allowed == DECAY or usual)

    @property
    def annotation(self) -> str:
        """Its type, as a signature shows it."""
        if isinstance(self.allowed, tuple):
            return f"Literal{list(self.allowed)}"
        return "float | None" if self.default is None else "float"

    def describe_allowed(self) -> str:
        if isinstance(self.allowed, tuple):
            return "one of " + ", ".join(map(str, self.allowed))
        return str(self.allowed)

    def checked(self, value: Any, owner: str) -> Any:
        if value is None and self.default is None:
            return None
        if isinstance(self.allowed, tuple):
            if value in self.allowed:
                return self.allowed[self.allowed.index(value)]
        elif isinstance(value, Real) and float(value) in self.allowed:
            return float(value)
        raise InputError(f"{owner}: {self.name} must be {self.describe_allowed()}, not {value!r}")


class Rule:
    """An update rule: parameters as class attributes, an `init` and a `step`.

    Both methods are pure arithmetic on `xp`. They change nothing in place, and they branch in
    Python only on structural options, so one definition runs on every backend.
    """

    name: ClassVar[str]
    title: ClassVar[str]
    parameters: ClassVar[dict[str, Parameter]]
    tuned: ClassVar[str | None] = "lr"
    """The parameter that is tuned when it is not given, or None if there is nothing to tune."""
    synonyms: ClassVar[Mapping[str, str]] = {}
    """Other libraries' names for its parameters, where they are particular to the rule."""
    scheduled: ClassVar[tuple[str, ...]] = ("lr",)
    """The parameters that a schedule multiplies."""

    def init(self, xp: Namespace, x: Array) -> State:
        """The state before the first step from `x`."""
        return State()

    def step(self, xp: Namespace, x: Array, s: State, t: Array, problem: Oracle) -> Step:
        """The point and state after step `t` = 1, 2, ..."""
        raise NotImplementedError(f"{type(self).__name__} needs a step(self, xp, x, s, t, problem)")

    @property
    def has_momentum(self) -> bool:
        """Which of the two panels of `split="momentum"` the rule belongs in."""
        return any(getattr(self, name, 0) for name in MOMENTA)

    def __init_subclass__(cls, title: str | None = None, name: str | None = None) -> None:
        cls.title = title or cls.__name__
        cls.name = name or cls.title.lower().replace(" ", "-")
        hints = typing.get_type_hints(cls, include_extras=True)
        declared = [key for base in reversed(cls.__mro__) for key in vars(base)]
        cls.parameters = {
            key: Parameter(key, getattr(cls, key), _allowed(hints.get(key), getattr(cls, key)))
            for key in sorted(declared, key=lambda key: (key != "lr", key == "weight_decay"))
            if not key.startswith("_")
            and key not in Rule.__annotations__
            and isinstance(getattr(cls, key), Real | str | None)
        }

    def __init__(self, **values: Any) -> None:
        for spelling, value in values.items():
            key = self.parameter_named(spelling)
            vars(self)[key] = self.parameters[key].checked(value, self.name)

    @classmethod
    def parameter_named(cls, spelling: str) -> str:
        if spelling in cls.parameters:
            return spelling
        word = simplified(spelling)
        if (meant := cls.synonyms.get(word)) and word not in map(simplified, cls.parameters):
            raise InputError(f"unknown {cls.name} parameter {spelling!r}; did you mean {meant!r}?")
        return choose(f"{cls.name} parameter", spelling, cls.parameters)

    @property
    def given(self) -> dict[str, Any]:
        """The parameters that were set, as opposed to left at their defaults."""
        return dict(vars(self))

    @property
    def values(self) -> dict[str, Any]:
        return {key: getattr(self, key) for key in self.parameters}

    @property
    def numbers(self) -> dict[str, Array]:
        """The parameters that a backend may replace with arrays or traced values."""
        return {
            key: np.float64(value) if isinstance(value, Real) else value
            for key, value in self.values.items()
            if value is not None and not self.parameters[key].structural
        }

    def replace(self, **values: Array) -> Self:
        """A copy with other values, unchecked, so that they may be arrays or traced."""
        other = copy.copy(self)
        vars(other).update(values)
        return other

    def scaled(self, factor: Array) -> Self:
        """The rule under a schedule's `factor`, which is None where there is no schedule."""
        if factor is None:
            return self
        rates = (name for name in self.scheduled if name in self.parameters)
        return self.replace(**{name: getattr(self, name) * factor for name in rates})

    @classmethod
    def manual(cls) -> str:
        """The rule's citation, equations and differences from other libraries."""
        text = inspect.cleandoc(cls.__doc__ or "")
        used = [k for k in "123" if re.search(rf"\bc{k}\b", text) and f"c{k}" not in cls.parameters]
        corrections = ", ".join(f"c{k} = 1 - beta{k}^t" for k in used)
        return f"{text}\n\nBias correction: {corrections}." if used else text

    def __setattr__(self, name: str, value: Any) -> None:
        raise TypeError(f"a rule cannot be changed; keep {name!r} in the State that step returns")

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(f'{k}={v!r}' for k, v in self.given.items())})"


def _allowed(hint: Any, default: Any) -> Interval | tuple[Any, ...]:
    if typing.get_origin(hint) is Literal:
        return typing.get_args(hint)
    if isinstance(default, bool):
        return (False, True)
    if isinstance(default, str):
        return (default,)
    marks = getattr(hint, "__metadata__", ())
    return next((mark for mark in marks if isinstance(mark, Interval)), Interval())
