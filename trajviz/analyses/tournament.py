"""The runs behind a comparison: each optimizer tuned and measured, by surface and check."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import NamedTuple

import numpy as np

from trajviz.analyses import setup
from trajviz.analyses.ranking import Ranking, Result
from trajviz.config.sweeps import Compare
from trajviz.engine import threads
from trajviz.engine.pace import Work
from trajviz.engine.sweep import check_work
from trajviz.engine.task import Task
from trajviz.errors import InputError
from trajviz.optimizers.stepper import Stepper
from trajviz.surfaces import Rectangle
from trajviz.tracing import Array
from trajviz.tuning import budgets, many_starts
from trajviz.tuning.budgets import REPEATS, Budget
from trajviz.tuning.space import Variation
from trajviz.tuning.stored import Found, Search, Tuning

MAX_RESULTS = 50_000_000

UNSCREENED = 20
"""Among more optimizers, a check first finds out who can still lead. Among fewer, most can."""


def checks_of(task: Task) -> dict[str, Task]:
    """The task with other budgets and tolerances, each under its description."""
    steps = max(1, task.steps // 5), 4 * task.steps
    tighter = max(task.tolerance / 100, min(task.tolerance, 1e-12 * abs(task.surface.minimum)))
    return {
        **{f"{n:,} step{'s' * (n > 1)}": replace(task, steps=n) for n in steps},
        "a tolerance 100 times looser": replace(task, tolerance=float(f"{100 * task.tolerance:g}")),
        "a tolerance 100 times tighter": replace(task, tolerance=float(f"{tighter:g}")),
    }


def screening_margin(surfaces: int) -> float:
    """About the most points that the short search loses, in a mean over so many surfaces."""
    return 3 + 12 / surfaces


class _Entry(NamedTuple):
    surface: int
    optimizer: int
    check: str
    """Empty for the comparison as it was asked for."""


@dataclass(frozen=True)
class Tournament:
    experiment: Compare
    tasks: Sequence[dict[str, Task]]
    """For each surface, its task under "" and then those of its checks."""
    region: Rectangle | None
    optimizers: Sequence[Stepper]
    variations: Sequence[Variation]

    @cached_property
    def budget(self) -> Budget:
        return many_starts.budget_for(self._asked, self.optimizers, self.variations)

    def played(self) -> tuple[Tuning[Compare], dict[str, list[list[Result]]]]:
        """The tuning, and its results by check, surface and optimizer."""
        self._check_size()
        many = len(self.optimizers) > UNSCREENED and self.experiment.checks
        screen = self.budget.screen if many else None
        searches = [self._search(e, (e.check and screen) or self.budget) for e in self._entries]
        testing = []
        for entry, (task, optimizer, run, _) in zip(self._entries, searches, strict=True):
            runs = self._sizes.check_starts if entry.check else self.experiment.starts
            repeats = REPEATS * bool(run)
            testing.append(
                Work(task, optimizer, runs + repeats * self._sizes.repeat_starts, 1 + repeats)
            )

        def method() -> str:
            shorter = screen and f"in the checks, {screen.runs:,} for those far behind"
            return "; ".join(filter(None, [str(self.budget), shorter]))

        def longer(found: Found) -> dict[int, Search]:
            return self._for_contenders(found, screen) if screen else {}

        tuning = Tuning.of(self.experiment, self.optimizers, searches, method, testing, longer)
        return tuning, self._measured(tuning.found, [*self.tasks[0]], self._sizes)

    @property
    def _asked(self) -> list[Task]:
        return [tasks[""] for tasks in self.tasks]

    @cached_property
    def _entries(self) -> list[_Entry]:
        """In the order in which their tuned values are stored."""
        axes = range(len(self.tasks)), range(len(self.optimizers)), self.tasks[0]
        return [_Entry(*entry) for entry in product(*axes)]

    @cached_property
    def _sizes(self) -> Budget:
        """An optimizer that is not tuned is still run from the reported starts."""
        return budgets.shared_by(self._asked, self.optimizers)

    @cached_property
    def _areas(self) -> list[Rectangle]:
        return [setup.feasible_part(self.region, task) for task in self._asked]

    @cached_property
    def _starts(self) -> list[Array]:
        """The reported ones, and then more, which show whether any run arrives."""
        count, seed, made = self.experiment.starts, self.experiment.seed, []
        for task, area in zip(self._asked, self._areas, strict=True):
            own = many_starts.random_starts(task, area, count, seed)
            more = many_starts.random_starts(task, area, self._sizes.check_starts, seed + 2**33)
            made.append(np.hstack([own, more[:, count:]]))
        return made

    def _search(self, entry: _Entry, budget: Budget) -> Search:
        task, optimizer = self.tasks[entry.surface][entry.check], self.optimizers[entry.optimizer]
        if entry.check and not budget.retunes:
            return Search(task, optimizer, None)
        area, seed = self._areas[entry.surface], self.experiment.seed
        return many_starts.search(task, optimizer, area, seed, budget, self.variations)

    def _measured(
        self, found: Found, checks: Sequence[str], sizes: Budget
    ) -> dict[str, list[list[Result]]]:
        settings, starts = dict(zip(self._entries, found, strict=True)), self._starts

        def result(entry: _Entry) -> Result:
            return Result.measure(
                self.tasks[entry.surface][entry.check],
                self.optimizers[entry.optimizer],
                settings[entry if self.budget.retunes else entry._replace(check="")],
                starts[entry.surface][:, : sizes.check_starts if entry.check else None],
                self.experiment.seed,
                self.experiment.starts,
                sizes.repeat_starts,
            )

        entries = [entry for entry in self._entries if entry.check in checks]
        results = np.array(list(threads.mapped(result, entries, "testing")))
        tables = results.reshape(len(self.tasks), len(self.optimizers), -1).transpose(2, 0, 1)
        return dict(zip(checks, tables.tolist(), strict=True))

    def _for_contenders(self, found: Found, screen: Budget) -> dict[int, Search]:
        """The whole search for all but those who trail by more than it could make up."""
        checks, margin = [*self.tasks[0]][1:], screening_margin(len(self.tasks))
        tables = self._measured(found, checks, screen)
        near = {check: Ranking.of(results).within(margin) for check, results in tables.items()}
        return {
            index: self._search(entry, self.budget)
            for index, entry in enumerate(self._entries)
            if entry.optimizer in near.get(entry.check, ())
        }

    def _check_size(self) -> None:
        experiment, budget = self.experiment, self.budget
        pairs = len(self.tasks) * len(self.optimizers)
        if pairs * experiment.starts > MAX_RESULTS:
            raise InputError(f"surfaces x optimizers x starts is over the limit of {MAX_RESULTS:,}")
        tuning = (budget.runs + REPEATS * budget.repeat_starts) * (experiment.tune != "off")
        checks = sum(task.steps for task in self.tasks[0].values()) / experiment.steps - 1
        runs = tuning + experiment.starts + checks * (tuning + budget.check_starts)
        check_work(pairs * runs, experiment.steps)
