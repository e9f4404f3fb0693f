"""The statistics of a comparison over many starts."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import numpy as np

from trajviz.engine.outcomes import Outcome
from trajviz.engine.reference import Batch
from trajviz.engine.step import Task
from trajviz.engine.sweep import sweep
from trajviz.optimizers.specs import Optimizer
from trajviz.studies import population
from trajviz.tracing import NUMPY, Array

Z = 1.959963984540054
"""The normal quantile of a two-sided 95% interval."""


def wilson(successes: int, trials: int) -> tuple[float, float]:
    """Wilson's 95% interval for a proportion."""
    centre = (successes + Z**2 / 2) / (trials + Z**2)
    half = Z * math.sqrt(successes * (trials - successes) / trials + Z**2 / 4) / (trials + Z**2)
    return (centre - half if successes else 0.0), (centre + half if successes < trials else 1.0)


@np.errstate(all="ignore")
def evaluations_per_step(optimizer: Optimizer) -> int:
    """Counted by taking a step. A Hessian counts as two gradients."""
    costs: list[int] = []

    def charged(cost: int, answer: Any) -> Any:
        return lambda point: costs.append(cost) or answer  # type: ignore[func-returns-value]

    x, rule = np.ones(2), optimizer.rule
    problem: Any = SimpleNamespace(
        grad=charged(1, x),
        resample=charged(1, x),
        hessian=charged(2, np.ones(3)),
        project=lambda point, metric=None: point,
    )
    rule = rule.replace(**rule.numbers)
    rule.step(NUMPY, x, rule.init(NUMPY, x), np.float64(1), problem)
    return sum(costs)


@dataclass(frozen=True)
class Result:
    """One optimizer on one surface, with an entry per start in each array."""

    task: Task
    optimizer: Optimizer
    outcome: Array
    reached_at: Array
    gap: Array

    @classmethod
    def measure(cls, task: Task, optimizer: Optimizer, count: int, seed: int) -> "Result":
        starts = population.random_starts(task, count, seed)
        batch = Batch(task, optimizer, starts, seeds=population.noise_seeds(task, seed, count))
        return cls(task, optimizer, **sweep(batch, population.summary))

    def share(self, outcome: Outcome) -> float:
        return float(np.mean(self.outcome == outcome))

    @property
    def success(self) -> float:
        return self.share(Outcome.REACHED)

    @property
    def interval(self) -> tuple[float, float]:
        return wilson(int(np.sum(self.outcome == Outcome.REACHED)), len(self.outcome))

    @property
    def evaluations(self) -> Array:
        """Gradient evaluations to the tolerance, per start; infinite where it was not reached."""
        return self.reached_at * evaluations_per_step(self.optimizer)

    @property
    def median_steps(self) -> float | None:
        """Among the runs that reached the minimum."""
        reached = self.reached_at[np.isfinite(self.reached_at)]
        return float(np.median(reached)) if len(reached) else None

    @property
    def median_evaluations(self) -> float | None:
        steps = self.median_steps
        return None if steps is None else steps * evaluations_per_step(self.optimizer)

    @property
    def median_gap(self) -> float:
        return float(np.median(self.gap))


def merits(results: Sequence[Sequence[Result]]) -> Array:
    """Shape (optimizers, runs), from results by surface and optimizer: the share of the budget
    that each run had left on reaching the minimum. Its mean is the area under the data profile.
    """
    costs = np.hstack([[result.evaluations for result in row] for row in results])
    return np.maximum(0, 1 - costs / evaluation_budget(results))


def evaluation_budget(results: Sequence[Sequence[Result]]) -> int:
    return max(r.task.steps * evaluations_per_step(r.optimizer) for r in results[0])


def ranks(merit: Array) -> list[int]:
    """One more than the number of rivals that are better, by a paired test at 95%."""

    def beats(rival: Array, own: Array) -> bool:
        lead = rival - own
        return bool(lead.mean() > Z * lead.std(ddof=1) / math.sqrt(len(lead)))

    return [1 + sum(beats(rival, own) for rival in merit) for own in merit]
