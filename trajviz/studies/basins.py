"""Which minimum each start on a grid leads to."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from trajviz.engine.outcomes import DECISIVE, RESTING, BatchResult, Outcome
from trajviz.engine.reference import Batch
from trajviz.engine.step import Task
from trajviz.engine.sweep import sweep
from trajviz.optimizers.specs import Optimizer
from trajviz.studies import population, survey
from trajviz.surfaces.constraints import Box
from trajviz.tracing import Array

MAX_MINIMA = 400


class Elsewhere(IntEnum):
    """The basin of a start that leads to no minimum. The others are positions in `Minima`."""

    SETTLED = -1
    MOVING = -2
    DIVERGED = -3
    UNDEFINED = -4
    EXCLUDED = -5

    def __str__(self) -> str:
        return (
            "stalled elsewhere",
            "still moving",
            "diverged",
            "gradient undefined",
            "not a valid start",
        )[-1 - self]


_BY_OUTCOME = np.array([Elsewhere.SETTLED, *list(Elsewhere)[:4]], dtype=np.int16)


@dataclass(frozen=True)
class Minima:
    points: Array
    """Shape (n, 2): the global minima first, then the local ones from the lowest up."""
    values: Array
    best: int
    """How many are global."""

    @classmethod
    def of(cls, task: Task) -> "Minima":
        surface = task.surface
        found, values = survey.local_minima(
            surface.function, task.constraint or Box(surface.domain), edges=bool(task.constraint)
        )
        stated = np.array(surface.minima)
        apart = np.abs(found[:, None] - stated).max(axis=2).min(axis=1) > surface.domain.size / 200
        local = apart & (values > surface.minimum + task.tolerance)
        points = np.vstack([stated, found[local]])[:MAX_MINIMA]
        return cls(points, surface.function.value(points.T), len(stated))


def basins(
    task: Task, optimizer: Optimizer, minima: Minima, starts: Array, seed: int
) -> dict[str, Array]:
    """For starts of shape (2, n): each one's `final` point, `basin`, and `steps` to get there."""

    def summary(ends: BatchResult) -> dict[str, Array]:
        basin = _BY_OUTCOME[ends.outcome]
        goals = {Outcome.REACHED: minima.points[: minima.best], Outcome.SETTLED: minima.points}
        for outcome, points in goals.items():
            runs = np.flatnonzero(ends.outcome == outcome)
            x, y = ends.final[:, runs]
            distances = np.abs(x - points[:, :1]) + np.abs(y - points[:, 1:])
            near = (outcome == Outcome.REACHED) | (distances.min(axis=0) < task.arena.size / 100)
            basin[runs] = np.where(near, distances.argmin(axis=0), Elsewhere.SETTLED)
        basin[~population.admissible(task, ends.start)] = Elsewhere.EXCLUDED
        steps = np.where(ends.reached, ends.reached_at, ends.records["moved_at"])
        return {
            "final": np.where(ends.failed | (basin == Elsewhere.EXCLUDED), np.nan, ends.final),
            "basin": basin,
            "steps": np.where(basin >= 0, steps, np.nan).astype(np.float32),
        }

    return sweep(Batch(task, optimizer, starts, seeds=[seed]), summary, DECISIVE | RESTING)
