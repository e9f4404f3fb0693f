"""Choosing a rate for one start, with the same budget for every optimizer."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from trajviz.engine import noise
from trajviz.engine.outcomes import SCORED, BatchResult, Outcome, fold
from trajviz.engine.reference import Batch, blocks
from trajviz.engine.step import Task
from trajviz.optimizers.rule import Interval
from trajviz.optimizers.specs import Optimizer
from trajviz.tracing import NUMPY, Array

RATES = 200
FOREIGN_RATES = 40
"""A torch class runs one rate at a time, so it gets a coarser grid over the same range."""
RESERVE = 0.25
"""The further share of the budget that widens the range when the best rate lies on its edge."""
SEEDS = 8
DETOUR = 1.15
"""How much longer than the shortest good path a smooth one may be."""

_KEPT_STEPS = 5000
_REFINED_CELLS = 3

Columns = dict[str, Array]
"""What is known of each rate that was tried."""


def rounded(values: Array, digits: int = 2) -> Array:
    """Values as they are printed, so that typing one back gives the same path."""
    return np.array([float(f"{value:.{digits}g}") for value in values])


def rate_range(task: Task, starts: Array) -> tuple[float, float]:
    """A range that spans both kinds of rate: a length, and a length per unit of gradient."""
    size = task.surface.view.size
    with np.errstate(all="ignore"):
        slopes = NUMPY.norm(task.surface.function.gradient(starts))
    slopes = slopes[np.isfinite(slopes) & (slopes > 0)]
    slope = float(np.clip(np.median(slopes), 1e-12, 1e100)) if len(slopes) else 1.0
    return 1e-5 * size / max(slope, 1), 1e2 * size / min(slope, 1)


def with_neighbours(scores: Array) -> Array:
    """Each score raised to the worst of its two neighbours', so that a lucky spike cannot win."""
    padded = np.concatenate([scores[1:2], scores, scores[-2:-1]]) if len(scores) > 1 else scores
    return np.maximum(scores, np.maximum(padded[: len(scores)], padded[-len(scores) :]))


def best_index(scores: Array) -> int:
    """The best score among settings with good neighbours; ties go to the setting's own score."""
    return int(np.lexsort((scores, with_neighbours(scores)))[0])


def _allowed(optimizer: Optimizer) -> Interval:
    return Interval() if optimizer.foreign else optimizer.kind.parameters[optimizer.tuned].allowed


def search(
    task: Task,
    optimizer: Optimizer,
    starts: Array,
    count: int,
    evaluate: Callable[[Array], Columns],
) -> Columns:
    """`evaluate`'s columns on a log grid of rates, widened if the best `score` lies on an edge."""
    allowed = _allowed(optimizer)
    low, high = rate_range(task, starts)
    grid = np.geomspace(max(low, allowed.low), min(high, allowed.high), count)
    rates = np.array([rate for rate in np.unique(rounded(grid)) if rate in allowed])
    table = {"rate": rates, **evaluate(rates)}
    best = best_index(table["score"])
    beyond = (grid[1] / grid[0]) ** (2 * np.arange(1, int(RESERVE * count) + 1))
    further = rounded(grid[-1] * beyond if best else grid[0] / beyond[::-1])
    if best in (0, len(rates) - 1) and all(rate in allowed for rate in further):
        rates = further
        parts = [table, {"rate": rates, **evaluate(rates)}][:: 1 if best else -1]
        table = {name: np.concatenate([part[name] for part in parts]) for name in table}
    return table


def penalised(ends: BatchResult) -> Array:
    """Scores, with runs that end outside the domain behind all that end inside it."""
    return ends.score + np.where(ends.inside, 0, 100)


class Choice(NamedTuple):
    rate: float
    fastest_rate: float
    """The best-scoring of the rates that were tried."""
    fastest_steps: float
    """The steps that it needs to reach the minimum, or infinity."""
    path: Array | None
    """The chosen rate's path, shape (2, steps + 1), where tuning has already computed it."""


def budget(policy: str, *, foreign: bool) -> int:
    """`best` tries as many rates again, each with two neighbours."""
    return (FOREIGN_RATES if foreign else RATES) * (4 if policy == "best" else 1)


def tune(task: Task, optimizer: Optimizer, policy: str, seed: int = 0) -> Choice:
    start = np.array(task.surface.start)[:, None]
    trial = _Trial(task, optimizer, noise.held_out(seed, SEEDS if task.noise else 1))
    count = FOREIGN_RATES if optimizer.foreign else RATES
    table = search(task, optimizer, start, count, trial.evaluate)
    best = best_index(table["score"])
    if policy == "best" and _allowed(optimizer).high == np.inf:
        low, high = rate_range(task, start)
        spacing = (high / low) ** (1 / (count - 1))
        table, best = _refined(table, best, spacing, count, trial.evaluate)
    chosen = best if policy == "best" else _smooth_index(task, table, best)
    return Choice(
        rate=float(table["rate"][chosen]),
        fastest_rate=float(table["rate"][best]),
        fastest_steps=float(table["reached_at"][best]),
        path=table["path"][chosen].copy() if "path" in table else None,
    )


def _refined(
    table: Columns, best: int, spacing: float, count: int, evaluate: Callable[[Array], Columns]
) -> tuple[Columns, int]:
    """Finer rates around the best one, each judged with neighbours a coarse step away.

    They polish its speed but not its outcome, so that `smooth` ends as `best` does.
    """
    offsets = np.linspace(-_REFINED_CELLS, _REFINED_CELLS, count)
    centres = rounded(table["rate"][best] * spacing**offsets, digits=3)
    rates = np.concatenate([centres, centres / spacing, centres * spacing])
    finer = {"rate": rates, **evaluate(rates)}
    alike = np.isfinite(finer["reached_at"][: len(centres)]) == np.isfinite(
        table["reached_at"][best]
    )
    worst = np.where(alike, finer["score"].reshape(3, -1).max(axis=0), np.inf)
    improved = worst.min() < with_neighbours(table["score"])[best]
    return (finer, int(worst.argmin())) if improved else (table, best)


@dataclass(frozen=True)
class _Trial:
    task: Task
    optimizer: Optimizer
    seeds: range

    def evaluate(self, rates: Array) -> Columns:
        """How each rate fares, over all seeds."""
        task, count = self.task, len(self.seeds)
        paths = blocks(Batch.from_start(task, self.optimizer, self.seeds, rates))
        kept = list(paths) if not task.noise and task.steps <= _KEPT_STEPS else None
        ends = fold(task, kept or paths, SCORED)
        with np.errstate(all="ignore"):
            columns = {
                "score": penalised(ends),
                "reached_at": ends.reached_at,
                "log_late_gap": np.log10(np.maximum(ends.records["late_gap"], task.tolerance)),
                "length": ends.records["length"],
                "outside": ~ends.inside,
                "settled": ends.outcome == Outcome.SETTLED,
                "strayed": ends.records["strayed_at"] < np.inf,
                "left": ends.records["left_at"] < np.inf,
            }
            table = {
                name: values.reshape(-1, count).mean(axis=1) for name, values in columns.items()
            }
        return table | ({"path": np.concatenate(kept, axis=1).transpose(2, 0, 1)} if kept else {})


def _smooth_index(task: Task, table: Columns, best: int) -> int:
    """The fastest of the rates that end as well as the best one, in view, without a long detour."""
    score, late = table["score"], with_neighbours(np.nan_to_num(table["log_late_gap"], nan=np.inf))
    if not np.isfinite(score[best]):
        return best
    reached = np.isfinite(table["reached_at"])
    first_gap = abs(task.surface.function.value(task.surface.start) - task.surface.minimum)
    eligible = table["outside"] <= table["outside"][best]
    # The best rate may jitter above its own start, so any calm rate that ends lower sets the bar.
    calm = eligible & (table["length"] <= 2 * task.surface.view.size)
    bar = late[calm].min(initial=late[best])
    slack = np.clip(0.1 * (np.log10(max(first_gap, task.tolerance)) - bar), 0, 0.3)
    lucky = reached & with_neighbours(~reached)
    pool = good = reached if reached[best] else eligible & (late <= bar + slack) & ~lucky
    if not good.any():
        return best
    for preferred in (
        ~with_neighbours(~good),
        reached,
        table["settled"] == 1,
        table["left"] == 0,
        table["strayed"] == 0,
    ):
        pool = pool & preferred if (pool & preferred).any() else pool
    pool = pool & (table["length"] <= DETOUR * table["length"][pool].min())
    return int(np.lexsort((with_neighbours(score), table["reached_at"], ~pool))[0])
