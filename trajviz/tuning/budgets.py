"""How many runs a search from many starts may make. All optimizers in a table get the same."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from trajviz.engine.task import Task
from trajviz.optimizers.stepper import Stacking, Stepper

REPEATS = 3
"""Independent searches. The best is reported, and the others show how much luck was in it."""
SEARCHES = REPEATS + 1
"""One more keeps the momentum at zero, so that a rule finds what its special case would."""


class Round(NamedTuple):
    settings: int
    starts: int
    kept: int = 0
    """The leaders of the last round that go on. The other settings are drawn near them."""
    reach: float = 1.0
    """How near, relative to a quarter of a decade in the rate."""
    redrawn: float = 0.0
    """The chance that a parameter other than the rate is drawn afresh."""


class Budget(NamedTuple):
    rounds: tuple[Round, ...]
    final_starts: int
    repeat_starts: int
    """The searches that were not chosen are measured on up to this many of the reported starts."""
    check_starts: int
    """A check is measured on up to this many. At least so many are searched for an arrival."""
    retunes: bool = True
    """Whether each check is tuned afresh."""
    few_decays: bool = False
    screen: "Budget | None" = None
    """A shorter search, good enough to show who is far behind."""

    @property
    def runs(self) -> int:
        return SEARCHES * (sum(r.settings * r.starts for r in self.rounds) + self.final_starts)

    @property
    def stacks(self) -> int:
        """About how many settings, apart from rates that stack, are run one after another."""
        each = (min(SEARCHES * r.settings, 10 if self.few_decays else 10**6) for r in self.rounds)
        return sum(each) + SEARCHES

    def __str__(self) -> str:
        return f"{self.runs:,} runs each, on other starts"


_FULL = (
    Round(128, 8),
    Round(384, 16, 64, 2.0, 1.0),
    Round(256, 16, 48, 1.5, 0.4),
    Round(128, 32, 32, 1.0, 0.2),
    Round(64, 64, 16, 0.6),
    Round(24, 192, 8, 0.4),
    Round(9, 512, 3, 0.2),
)
_BY_RATES = Budget(
    (Round(128, 8), Round(36, 32, 12, 1.5), Round(10, 96, 4, 0.7)), 192, 256, 1024, few_decays=True
)

_SCREEN = (
    Round(96, 4),
    Round(96, 8, 24, 2.0, 0.7),
    Round(48, 16, 12, 1.2, 0.3),
    Round(24, 32, 6, 0.7),
    Round(6, 96, 3, 0.3),
)

BUDGETS = {
    Stacking.COMPILED: Budget(_FULL, 1024, 1024, 4096, screen=Budget(_SCREEN, 256, 256, 1024)),
    Stacking.SETTINGS: _BY_RATES,
    Stacking.RATES: _BY_RATES,
    Stacking.STARTS: Budget(
        (Round(12, 32), Round(9, 48, 2, 3.0, 0.5), Round(7, 64, 2, 1.5, 0.2)), 256, 256, 1024, False
    ),
    Stacking.NONE: Budget(
        (Round(12, 2), Round(8, 3, 2, 3.0, 0.5), Round(4, 8, 2, 1.5)), 16, 32, 64, False
    ),
}


def shared_by(tasks: Sequence[Task], optimizers: Iterable[Stepper]) -> Budget:
    """The budget that the slowest of them can afford."""
    afforded = (task.affords(optimizer) for optimizer in optimizers for task in tasks)
    return BUDGETS[min(afforded, default=Stacking.COMPILED)]
