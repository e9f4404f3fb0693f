"""What the steppers share whose code can only be called, not traced."""

import random
import threading
from abc import abstractmethod
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field, replace
from numbers import Real
from typing import Any, Self

import numpy as np

from trajviz.errors import InputError, choose
from trajviz.optimizers import loading
from trajviz.optimizers.foreign import trials
from trajviz.optimizers.oracle import Oracle
from trajviz.optimizers.rule import DECAY, MOMENTA, Interval, Parameter
from trajviz.optimizers.stepper import Points, Stacking, StepInput, Stepper
from trajviz.tracing import Array

Advance = Callable[[Array, Array, Oracle], Array]
"""Takes the points, the schedule's factor (1 without one) and the oracle."""

_GLOBAL_STATE = threading.RLock()
_MEMORIES = ("alpha", "rho", "decay")
"""Names that stand for a decay only where the default is as long as one's."""


@dataclass(frozen=True)
class Foreign(Stepper):
    """Its rate is `lr`, whatever its own code calls it. How to call it is found by trials."""

    form: Any = field(default=None, hash=False)
    """The one of its `forms` in which it runs."""
    found: trials.Findings = trials.Findings()  # noqa: RUF009

    @classmethod
    @abstractmethod
    def defaults(cls, kind: Any, settings: Mapping[str, Any]) -> dict[str, Any]:
        """Its keywords, each with its default or None."""

    @property
    def forms(self) -> Sequence[Any]:
        """The ways to call it, the most usual first."""
        return [None]

    @abstractmethod
    def advancing(
        self, x: Array, values: Mapping[str, Any], seeds: Sequence[int]
    ) -> AbstractContextManager[Advance]:
        """Begin at `x`, of shape (2,) or (2, runs), with these settings."""

    @classmethod
    def checked(cls, kind: Any, settings: Mapping[str, Any]) -> Mapping[str, Any]:
        known, name = cls.defaults(kind, settings), loading.source_of(kind).rpartition(".")[2]
        spelt = {"lr" if key == "learning_rate" else key: value for key, value in settings.items()}
        return {choose(f"{name} parameter", key, known): value for key, value in spelt.items()}

    @property
    def names(self) -> tuple[str, str]:
        name = self.source.replace(":", ".").rpartition(".")[2]
        return name, name

    @property
    def values(self) -> dict[str, Any]:
        return self.defaults(self.kind, self.settings) | dict(self.settings)

    @property
    def parameters(self) -> Mapping[str, Parameter]:
        found = {}
        for name, default in self.defaults(self.kind, self.settings).items():
            number = isinstance(default, Real) and not isinstance(default, bool)
            if name == "lr":
                found[name] = Parameter(name, default, Interval(0))
            elif number:
                found[name] = Parameter(name, default, Interval(whole=_is_count(default)))
                if found[name].decays or (name in _MEMORIES and 0.9 <= default < 1):
                    found[name] = Parameter(name, default, DECAY)
        return found

    @property
    def rate_name(self) -> str:
        return "lr" if "lr" in self.parameters else ""

    @property
    def rate(self) -> float | None:
        rate = super().rate
        return rate if isinstance(rate, float | int) else None  # optax takes a schedule too.

    @property
    def has_momentum(self) -> bool:
        return any(self.values.get(name) for name in MOMENTA)

    @property
    def stacking(self) -> Stacking:
        return self.found.stacking

    @property
    def random(self) -> bool:
        return self.found.random

    @property
    def most_stacking(self) -> Stacking:
        """The most that is worth a trial."""
        return Stacking.RATES if self.rate_name else Stacking.STARTS

    def verified(self, steps: int, varied: Collection[str] = ()) -> Self:
        if self.found.steps >= steps and self.found.varied >= {*varied}:
            return self
        working = trials.first_working([replace(self, form=form) for form in self.forms])
        return replace(working, found=trials.findings(working, steps, frozenset(varied)))

    def path(
        self,
        x: Array,
        varied: Mapping[str, Array],
        seeds: Sequence[int],
        steps: Iterator[StepInput],
    ) -> Points:
        shares, t = None, 0
        if self.stacking < Stacking.SETTINGS:
            if np.ptp(rates := varied.get("lr", 0)):
                # Its step is proportional to its rate, so each run takes a share of the longest.
                varied = {**varied, "lr": max(1.0, rates.max())}
                shares = rates / varied["lr"]
            varied = {name: self._plain(name, values) for name, values in varied.items()}
        try:
            with self.advancing(x, {**self.settings, **varied}, seeds) as advance:
                for t, factor, oracle in steps:  # noqa: B007
                    moved = advance(x, 1.0 if factor is None else float(factor), oracle)
                    yield (
                        x := oracle.project(moved if shares is None else x + shares * (moved - x))
                    )
        except Exception as error:
            raise self.failure(error, int(t)) from error

    def failure(self, error: Exception, step: int) -> InputError:
        when = f"fails at step {step}" if step else "cannot be set up"
        return InputError(
            f"{self.source} {when}: {loading.described(error, loading.files_of(self.kind))}"
        )

    def _plain(self, name: str, values: Array) -> float:
        first = float(np.ravel(values)[0])
        return int(first) if _is_count(self.parameters[name].default) else first


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Python's and NumPy's global generators follow the seed, and are then put back."""
    with _GLOBAL_STATE:
        before = random.getstate(), np.random.get_state()
        random.seed(seed)
        np.random.seed(divmod(seed, 2**32))
        try:
            yield
        finally:
            random.setstate(before[0])
            np.random.set_state(before[1])


def _is_count(default: Any) -> bool:
    """A default of 0 says nothing, since authors write weight_decay=0."""
    return isinstance(default, int) and default > 1
