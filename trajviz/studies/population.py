"""Tuning on a population of starts, for claims that are then tested on other starts."""

import itertools
import math
from collections.abc import Mapping, Sequence

import numpy as np

from trajviz.engine import noise
from trajviz.engine.outcomes import SCORED, BatchResult
from trajviz.engine.reference import Batch
from trajviz.engine.step import SampledProblem, Task
from trajviz.engine.sweep import sweep
from trajviz.errors import InputError
from trajviz.optimizers.specs import Optimizer
from trajviz.studies import tuning
from trajviz.surfaces import Rectangle
from trajviz.tracing import NUMPY, Array

RATES = 64
STARTS = 64
FAILURE_DECADES = 3
"""A run that fails is scored as if it had spent every step this far above its start."""
MAX_WORK = 10**12
"""Runs times steps in one experiment: roughly a quarter of an hour on two cores."""

_WATCHED = {
    name: SCORED[name]
    for name in ("diverged_at", "undefined_at", "missed_at", "late_gap", "log_gaps")
}


def check_work(runs: int, steps: int) -> None:
    if runs * steps > MAX_WORK:
        raise InputError(
            f"{runs:,} runs of {steps:,} steps are over the limit of {MAX_WORK:.0e} in all"
        )


@np.errstate(all="ignore")
def admissible(task: Task, points: Array) -> Array:
    """Which points are feasible and have a finite value."""
    feasible = (SampledProblem(NUMPY, task).project(points) == points).all(axis=0)
    return feasible & np.isfinite(task.surface.function.value(points))


def region(task: Task) -> Rectangle:
    """Where starts come from: the view, within the constraint."""
    view = task.surface.view
    if task.constraint is None:
        return view
    bounds = task.constraint.bounds
    inner = Rectangle(
        *np.clip(view, np.repeat(bounds[::2], 2), np.repeat(bounds[1::2], 2)).tolist()
    )
    return inner if inner.width and inner.height else bounds


def random_starts(task: Task, count: int, seed: int, *, for_tuning: bool = False) -> Array:
    """Independent uniform starts, shape (2, count). Tuning draws from a stream of its own."""
    rng, found = np.random.default_rng([seed, for_tuning, 1]), np.empty((2, 0))
    for _ in range(200):
        points = region(task).at(rng.random((count, 2)).T)
        found = np.hstack([found, points[:, admissible(task, points)]])
        if found.shape[1] >= count:
            return found[:, :count]
    raise InputError(f"{task.surface.name[:60]} is undefined almost everywhere in the view")


def tune(
    task: Task,
    optimizer: Optimizer,
    seed: int,
    budget: int = RATES,
    others: Mapping[str, Sequence[float]] | None = None,
) -> dict[str, float]:
    """The best of `budget` settings: each combination of `others` gets an equal share of rates."""
    starts = random_starts(task, STARTS, seed, for_tuning=True)
    first_gap = np.abs(task.surface.function.value(starts) - task.surface.minimum)
    penalty = np.log10(np.maximum(first_gap, task.tolerance)) + FAILURE_DECADES
    others = others or {}
    share = budget // math.prod(map(len, others.values()))
    candidates = []
    for combination in itertools.product(*others.values()):
        fixed = {name: float(value) for name, value in zip(others, combination, strict=True)}

        def evaluate(rates: Array, fixed: dict[str, float] = fixed) -> dict[str, Array]:
            varied = {optimizer.tuned: np.repeat(rates, STARTS)}
            seeds = noise.held_out(seed, STARTS)
            batch = Batch(
                task, optimizer.setting(**fixed), np.tile(starts, len(rates)), varied, seeds
            )
            scores = sweep(batch, _score, _WATCHED)["score"].reshape(len(rates), STARTS)
            return {"score": np.where(np.isfinite(scores), scores, penalty).mean(axis=1)}

        if optimizer.needs_tuning:
            table = tuning.search(task, optimizer, starts, share, evaluate)
            best = tuning.best_index(table["score"])
            rate = {optimizer.tuned: float(table["rate"][best])}
            candidates.append((tuning.with_neighbours(table["score"])[best], rate | fixed))
        else:
            candidates.append((evaluate(np.array([optimizer.rate]))["score"][0], fixed))
    return min(candidates, key=lambda candidate: candidate[0])[1]


def _score(ends: BatchResult) -> dict[str, Array]:
    return {"score": ends.score}


def summary(ends: BatchResult) -> dict[str, Array]:
    """What the studies keep of each run. The gap is |f - f*|, and infinite for a failed run."""
    gap = np.where(ends.failed, np.inf, np.abs(ends.gap))
    return {"outcome": ends.outcome, "reached_at": ends.reached_at, "gap": gap}


def noise_seeds(task: Task, seed: int, count: int) -> range:
    """Independent noise for up to 1,024 starts; further starts reuse those streams."""
    return range(seed * 1024, seed * 1024 + (min(count, 1024) if task.noise else 1))
