"""The stepper: an optimizer of any origin, with its settings, that can advance runs."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Generator, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum
from functools import cached_property
from typing import Any, NamedTuple, Self

from trajviz.errors import InputError
from trajviz.optimizers import loading, verification
from trajviz.optimizers.oracle import Oracle
from trajviz.optimizers.registry import RULES
from trajviz.optimizers.rule import Parameter, Rule
from trajviz.optimizers.settings import joined, number_text
from trajviz.tracing import NUMPY, Array, Batched


class StepInput(NamedTuple):
    t: Array
    factor: Array
    """The schedule's, or None."""
    oracle: Oracle


LOOKS = {
    **dict.fromkeys(["color", "colour"], "color"),
    **dict.fromkeys(["dash", "linestyle"], "dash"),
    **dict.fromkeys(["width", "linewidth"], "width"),
    "marker": "marker",
}
"""The keys that style an optimizer's line, by their spellings."""

Points = Generator[Array, None, None]


class Stacking(IntEnum):
    """In what runs that advance together may differ. Each level includes those before."""

    NONE, STARTS, RATES, SETTINGS, COMPILED = range(5)


@dataclass(frozen=True)
class Stepper(ABC):
    source: str
    """How to name the class again: `adam`, `my_rule.py:MyRule` or `torch.optim.LBFGS`."""
    kind: Any
    settings: Mapping[str, Any] = field(default_factory=dict, hash=False)
    """The parameters that were given, or tuned."""
    schedule: str | None = None
    custom_label: str | None = None
    label: str = ""
    """Its name in figures and tables."""
    key: str = ""
    """Its name in data files. Both names are unique within an experiment."""
    label_has_rate: bool = False
    inner: "Stepper | None" = None
    """For a wrapper around another rule than its usual one, that rule without settings."""
    batch_size: int | None = None
    """In place of the experiment's."""
    look: tuple[tuple[str, Any], ...] = ()
    """What was given of `LOOKS`. It changes no number."""
    rung: tuple[int, float] | None = None
    """In a ladder of values: which ladder, and how far up it, from 0 to 1."""

    @classmethod
    @abstractmethod
    def checked(cls, kind: Any, settings: Mapping[str, Any]) -> Mapping[str, Any]:
        """The settings under their proper names, refused if the class cannot take them."""

    @property
    @abstractmethod
    def names(self) -> tuple[str, str]:
        """What the class is called in figures, and in data files."""

    @property
    @abstractmethod
    def values(self) -> dict[str, Any]:
        """Every parameter: the given ones over the defaults."""

    @property
    @abstractmethod
    def parameters(self) -> Mapping[str, Parameter]:
        """Those parameters whose range is known, so that they can be tuned or varied."""

    @property
    @abstractmethod
    def rate_name(self) -> str:
        """The parameter that sets the length of a step, or "" if there is nothing to tune."""

    @property
    @abstractmethod
    def has_momentum(self) -> bool: ...

    @property
    @abstractmethod
    def stacking(self) -> Stacking: ...

    @property
    @abstractmethod
    def random(self) -> bool:
        """Whether its path depends on the seed, even without noise."""

    @abstractmethod
    def verified(self, steps: int, varied: Collection[str] = ()) -> Self:
        """Ready for runs of so many steps, with these further parameters varied; or refused."""

    @abstractmethod
    def path(
        self,
        x: Array,
        varied: Mapping[str, Array],
        seeds: Sequence[int],
        steps: Iterator[StepInput],
    ) -> Points:
        """The feasible points after each step from `x`. If they end early, the runs stay there."""

    @property
    def rule(self) -> Rule:
        """The update rule, for the targets that trace it."""
        raise InputError(
            f"{self.source} is not a trajviz rule, so it cannot be traced; "
            "plot, run, animate, compare, basins and sensitivity take it"
        )

    @property
    def cost(self) -> int | None:
        """The evaluations in a step, or None if they can only be counted as they happen."""
        return None

    @property
    def draws(self) -> int:
        """How often a step calls `problem.normal`."""
        return 0

    @property
    def remarks(self) -> list[str]:
        """What had to be chosen for it to run on a surface, as phrases."""
        return []

    def value(self, name: str) -> Any:
        """One of its `parameters`."""
        return self.settings.get(name, self.parameters[name].default)

    @property
    def shown_settings(self) -> Mapping[str, Any]:
        """Those that its names do not tell."""
        return self.settings

    @property
    def follows_schedules(self) -> bool:
        return "lr" in self.parameters

    @property
    def rate(self) -> float | None:
        return self.values.get(self.rate_name)

    @property
    def lacks_rate(self) -> bool:
        return self.rate_name in self.parameters and self.rate_name not in self.settings

    @property
    def rate_cell(self) -> str:
        """The rate as it stands in a column headed lr."""
        name = "" if self.rate_name == "lr" else f"{self.rate_name} "
        return "" if self.rate is None else name + number_text(self.rate)

    @property
    def rate_text(self) -> str:
        return "" if self.rate is None else f"{self.rate_name} {number_text(self.rate)}"

    @property
    def rated_label(self) -> str:
        """The label with the rate, unless it shows that already."""
        shown = self.label_has_rate or self.rate is None
        return self.label if shown else f"{self.label}, {self.rate_text}"

    def setting(self, **values: Any) -> Self:
        return replace(self, settings={**self.settings, **values})

    def __str__(self) -> str:
        """Text that `specs.resolve` reads back as this optimizer."""
        return ":".join(filter(None, [self.source, self.settings_text]))

    @property
    def settings_text(self) -> str:
        inner = self.inner and str(self.inner)
        extras: dict[str, Any] = {
            "inner": inner,
            "schedule": self.schedule,
            "batch_size": self.batch_size,
        }
        extras |= {"label": self.custom_label, **dict(self.look)}
        return joined({**self.settings, **{k: v for k, v in extras.items() if v is not None}})

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"kind": loading.picklable(self.kind)}


class RuleStepper(Stepper):
    @classmethod
    def checked(cls, kind: Any, settings: Mapping[str, Any]) -> Mapping[str, Any]:
        return kind(**settings).given

    @property
    def names(self) -> tuple[str, str]:
        return self.kind.title, self.kind.name

    @property
    def values(self) -> dict[str, Any]:
        return self.rule.values

    @property
    def parameters(self) -> Mapping[str, Parameter]:
        return self.kind.parameters

    @property
    def rate_name(self) -> str:
        return self.kind.tuned or ""

    @property
    def has_momentum(self) -> bool:
        return self.rule.has_momentum

    @property
    def follows_schedules(self) -> bool:
        return not self.parameters.keys().isdisjoint(self.kind.scheduled)

    @property
    def rule(self) -> Rule:
        return self.kind(**self.settings)

    @property
    def stacking(self) -> Stacking:
        return Stacking.COMPILED

    @cached_property
    def _asked(self) -> tuple[int | None, int]:
        oracle = verification.traced(self.rule)
        return oracle.cost if isinstance(oracle.cost, int) else None, oracle.draws

    @property
    def cost(self) -> int | None:
        return self._asked[0]

    @property
    def draws(self) -> int:
        return self._asked[1]

    @property
    def random(self) -> bool:
        return self.draws > 0

    def verified(self, steps: int, varied: Collection[str] = ()) -> Self:
        if self.kind not in RULES.values():
            verification.verify(self.rule)
        return self

    def path(
        self,
        x: Array,
        varied: Mapping[str, Array],
        seeds: Sequence[int],
        steps: Iterator[StepInput],
    ) -> Points:
        xp = NUMPY if x.ndim == 1 else Batched(x.shape[1])
        rule = self.rule.replace(**self.rule.numbers | dict(varied))
        state = rule.init(xp, x.copy())  # As in a trace, a kept start is another point than x.
        for t, factor, oracle in steps:
            moved, state = rule.scaled(factor).step(xp, x, state, t, oracle)
            oracle.state = state
            yield (x := oracle.project(moved))
