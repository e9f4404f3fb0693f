"""The stepper: an optimizer of any origin, with its settings, that can advance runs."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Self

from trajviz.errors import InputError
from trajviz.optimizers import loading, verification
from trajviz.optimizers.oracle import Oracle
from trajviz.optimizers.registry import RULES
from trajviz.optimizers.rule import Parameter, Rule
from trajviz.optimizers.settings import joined, number_text
from trajviz.tracing import NUMPY, Array

Advance = Callable[[Array, Array, Array, Oracle], Array]
"""Takes the points, the step number, the schedule's factor (or None) and the oracle."""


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

    batched: ClassVar[bool]
    """Whether it can be traced, and so advance many runs at once. If not, it takes them singly."""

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
        """The parameter that sets the length of a step."""

    @property
    @abstractmethod
    def has_momentum(self) -> bool: ...

    @abstractmethod
    def running(
        self, x: Array, varied: Mapping[str, Array], seed: int, value: Callable[[Array], Array]
    ) -> AbstractContextManager[Advance]:
        """Begin runs at `x`, with some parameters `varied` by run. `value` is the surface's."""

    @property
    def rule(self) -> Rule:
        """The update rule, for the targets that trace it."""
        raise InputError(
            f"{self.source} is a torch class, and only trajviz rules can be traced; "
            "plot, run, animate and train take it"
        )

    def verify(self) -> None:  # noqa: B027
        """Refuse it now if it cannot run on a surface."""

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
        extras = {"schedule": self.schedule, "label": self.custom_label}
        return joined({**self.settings, **{k: v for k, v in extras.items() if v is not None}})

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"kind": loading.picklable(self.kind)}


class RuleStepper(Stepper):
    batched = True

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
        return self.kind.tuned

    @property
    def has_momentum(self) -> bool:
        return self.rule.has_momentum

    @property
    def follows_schedules(self) -> bool:
        return not self.parameters.keys().isdisjoint(self.kind.scheduled)

    @property
    def rule(self) -> Rule:
        return self.kind(**self.settings)

    def verify(self) -> None:
        if self.kind not in RULES.values():
            verification.verify(self.rule)

    @contextmanager
    def running(
        self, x: Array, varied: Mapping[str, Array], seed: int, value: Callable[[Array], Array]
    ) -> Iterator[Advance]:
        rule = self.rule.replace(**self.rule.numbers | dict(varied))
        state = rule.init(NUMPY, x)

        def advance(x: Array, t: Array, factor: Array, oracle: Oracle) -> Array:
            nonlocal state
            x, state = rule.scaled(factor).step(NUMPY, x, state, t, oracle)
            return x

        yield advance
