"""The statistics of a comparison: scores, their intervals, and ranks with ties."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from trajviz.engine.outcomes import BatchResult, Outcome
from trajviz.engine.sweep import sweep
from trajviz.engine.task import Batch, Task
from trajviz.optimizers.stepper import Stepper
from trajviz.tracing import Array
from trajviz.tuning import measure

Z = 1.959963984540054
"""The normal quantile of a two-sided 95% interval."""

MARGIN, NEARNESS_MARGIN = 1.0, 0.1
"""However certain it is, a lead is a tie below a point, or a tenth of a score without arrivals."""


def wilson(successes: int, trials: int) -> tuple[float, float]:
    """Wilson's 95% interval for a proportion."""
    centre = (successes + Z**2 / 2) / (trials + Z**2)
    half = Z * math.sqrt(successes * (trials - successes) / trials + Z**2 / 4) / (trials + Z**2)
    return (centre - half if successes else 0.0), (centre + half if successes < trials else 1.0)


def _finite_median(values: Array) -> float | None:
    finite = values[np.isfinite(values)]
    return float(np.median(finite)) if len(finite) else None


@dataclass(frozen=True)
class Result:
    """One optimizer on one surface, with an entry per start in each array."""

    task: Task
    optimizer: Stepper
    outcome: Array
    reached_at: Array
    evaluations: Array
    """Those made until the tolerance was reached for good, or infinity."""
    gap: Array
    scores: Array
    arrives: bool
    """Whether any run does, among these or among further ones."""
    score_variance: float = 0.0
    success_variance: float = 0.0
    """How much the mean score and the share of successes differ between repeats of the tuning."""

    @classmethod
    def measure(
        cls,
        task: Task,
        optimizer: Stepper,
        settings: Sequence[Mapping[str, float]],
        starts: Array,
        seed: int,
        count: int | None = None,
        repeat_starts: int = 1024,
    ) -> "Result":
        """`settings` are what the searches found, the chosen one first.

        Starts past the first `count` only show whether arriving is rare or unheard of.
        """
        tuned, cost = optimizer.setting(**settings[0]), optimizer.cost

        def summary(result: BatchResult) -> dict[str, Array]:
            return {
                "outcome": result.outcome.astype(np.int8),
                "reached_at": result.reached_at,
                "evaluations": result.evaluations(cost),
                "gap": result.distance,
                "scores": measure.score(result, cost),
            }

        batch, watched = Batch.reported(task, tuned, starts, seed), measure.watched(task, cost)
        every = sweep(batch, summary, watched)
        reported = {name: values[:count] for name, values in every.items()}
        own = cls(task, tuned, **reported, arrives=bool(np.isfinite(every["reached_at"]).any()))
        if len(settings) == 1:
            return own
        varied = {name: np.array([each[name] for each in settings]) for name in settings[0]}
        some = replace(batch[0 : min(repeat_starts, len(own.gap))], optimizer=optimizer)
        repeats = sweep(some.for_each(varied), summary, watched)
        score, success = (
            float(values.reshape(len(settings), -1).mean(axis=1).var(ddof=1))
            for values in (repeats["scores"], repeats["outcome"] == Outcome.REACHED)
        )
        return replace(own, score_variance=score, success_variance=success)

    def share(self, outcome: Outcome) -> float:
        return float(np.mean(self.outcome == outcome))

    @property
    def success(self) -> float:
        return self.share(Outcome.REACHED)

    @property
    def success_interval(self) -> tuple[float, float]:
        """Wilson's, widened for the tuning."""
        low, high = wilson(int(np.sum(self.outcome == Outcome.REACHED)), len(self.outcome))
        luck, share = Z * math.sqrt(self.success_variance), self.success
        below, above = math.hypot(share - low, luck), math.hypot(high - share, luck)
        return max(0.0, share - below), min(1.0, share + above)

    @property
    def median_steps(self) -> float | None:
        """Among the runs that reached the minimum."""
        return _finite_median(self.reached_at)

    @property
    def median_evaluations(self) -> float | None:
        return _finite_median(self.evaluations)

    @property
    def median_gap(self) -> float:
        return float(np.median(self.gap))


@dataclass(frozen=True)
class Score:
    """An optimizer's score on one surface, or its mean over several, from the same starts."""

    by_start: Array
    tuning_variance: float
    arrives: bool = True
    """Whether any run does."""

    @classmethod
    def of(cls, results: Sequence[Result]) -> "Score":
        variance = sum(result.score_variance for result in results) / len(results) ** 2
        by_start = np.mean([result.scores for result in results], axis=0)
        return cls(by_start, variance, any(result.arrives for result in results))

    @cached_property
    def mean(self) -> float:
        return float(self.by_start.mean())

    @property
    def error(self) -> float:
        """Half of the 95% interval, which covers the choice of starts and the luck of tuning."""
        sampling = self.by_start.var(ddof=1) / len(self.by_start)
        return Z * math.sqrt(sampling + self.tuning_variance)

    def __sub__(self, other: "Score") -> "Score":
        return Score(self.by_start - other.by_start, self.tuning_variance + other.tuning_variance)

    def beats(self, other: "Score") -> bool:
        """By a paired test, and by more than the margin."""
        lead = self - other
        margin = MARGIN if self.arrives or other.arrives else NEARNESS_MARGIN * self.mean
        return lead.mean > max(lead.error, margin)


@dataclass(frozen=True)
class Ranking:
    scores: list[Score]
    """One for each optimizer."""

    @classmethod
    def of(cls, results: Sequence[Sequence[Result]]) -> "Ranking":
        """From results by surface and optimizer."""
        return cls([Score.of(column) for column in zip(*results, strict=True)])

    @cached_property
    def order(self) -> list[int]:
        return sorted(range(len(self.scores)), key=lambda index: -self.scores[index].mean)

    @cached_property
    def wins(self) -> Array:
        """Whether the optimizer of a row beats that of a column."""
        return np.array(
            [[a.mean > b.mean and a.beats(b) for b in self.scores] for a in self.scores]
        )

    @cached_property
    def spans(self) -> list[tuple[int, int]]:
        """The best and the worst place that each may have."""
        best, worst = 1 + self.wins.sum(axis=0), len(self.wins) - self.wins.sum(axis=1)
        return list(zip(best.tolist(), worst.tolist(), strict=True))

    @cached_property
    def ranks(self) -> list[int]:
        """A rank begins only where all above beat all below, so a better one is a real lead."""
        ranks, rank = {}, 1
        for place, index in enumerate(self.order):
            if self.wins[self.order[:place]][:, self.order[place:]].all():
                rank = place + 1
            ranks[index] = rank
        return [ranks[index] for index in range(len(self.scores))]

    @property
    def leaders(self) -> list[int]:
        """Those whom nobody beats."""
        return [index for index in self.order if self.spans[index][0] == 1]

    def within(self, margin: float) -> list[int]:
        """Those who may be less than `margin` behind the first."""
        leads = (self.scores[self.order[0]] - score for score in self.scores)
        return [index for index, lead in enumerate(leads) if lead.mean - lead.error < margin]

    def text(self, index: int) -> str:
        """Ties need not be transitive. Where they overlap, = would hide leads, so spans show."""
        rank, (best, worst) = self.ranks[index], self.spans[index]
        if len({span for span, r in zip(self.spans, self.ranks, strict=True) if r == rank}) > 1:
            return f"{best}-{worst}"
        return "=" * (worst > best) + str(rank)
