"""How runs end. What is watched along the way is written once, for every engine."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from math import inf

import numpy as np

from trajviz.engine.step import Task
from trajviz.tracing import NUMPY, Array, Namespace

ESCAPE = 1e4
"""A run has diverged once it is this many domain sizes from the domain's centre."""

LATE = 0.9
"""The share of the steps after which a run is watched for having come to rest."""

HOLD = 0.02
"""The last share of the steps, which a run must spend at the minimum. Swinging by is not enough."""

FOLDS = {"minimum": inf, "maximum": -inf, "add": 0.0}
"""The ways to fold an observation over the steps, each with its neutral value."""

DECISIVE = {
    "diverged_at": "minimum",
    "undefined_at": "minimum",
    "missed_at": "maximum",
    "late_gap": "maximum",
    "late_travel": "add",
}
"""The records that decide an outcome, and how each is folded."""
WATCHED = DECISIVE | {"left_at": "minimum"}
"""What is reported of a single run."""
SCORED = WATCHED | {"log_gaps": "add", "length": "add", "strayed_at": "minimum"}
"""What tuning needs besides."""
RESTING = {"moved_at": "maximum"}
"""The last step of any length, which says how fast a run came to a local minimum."""


class Outcome(IntEnum):
    REACHED = 0
    SETTLED = 1
    MOVING = 2
    DIVERGED = 3
    UNDEFINED = 4

    def __str__(self) -> str:
        return ("reached", "settled elsewhere", "still moving", "diverged", "gradient undefined")[
            self
        ]


def observe(
    xp: Namespace, task: Task, x: Array, previous: Array, t: Array, names: Iterable[str]
) -> dict[str, Array]:
    """What the point `x` after step `t` adds to each of the named records."""
    surface = task.surface
    f, slope_x, slope_y = surface.function.value_and_slopes(x, xp)
    gap, move, late = xp.abs(f - surface.minimum), x - previous, t >= LATE * task.steps
    centre_x, centre_y = surface.domain.centre
    reach = xp.abs(x[0] - centre_x) + xp.abs(x[1] - centre_y)
    finite = xp.abs(f + slope_x + slope_y + reach) < inf
    observations = {
        "diverged_at": lambda: xp.where(
            (reach > ESCAPE * surface.domain.size) | (gap == inf), t, inf
        ),
        "undefined_at": lambda: xp.where(finite, inf, t),
        "left_at": lambda: xp.where(task.arena.holds(x), inf, t),
        "missed_at": lambda: xp.where(gap <= task.tolerance, -1.0, t),
        "late_gap": lambda: xp.where(late, gap, 0.0),
        "late_travel": lambda: xp.where(late, xp.sum(xp.abs(move)), 0.0),
        "moved_at": lambda: xp.where(xp.sum(xp.abs(move)) > 1e-4 * surface.domain.size, t, 0.0),
        "log_gaps": lambda: xp.log(xp.maximum(gap, task.floor)),
        "length": lambda: xp.norm(move),
        "strayed_at": lambda: xp.where(surface.view.holds(x), inf, t),
    }
    return {name: observations[name]() for name in names}


@dataclass(frozen=True)
class BatchResult:
    """How each run of a batch ended. Points have shape (2, runs), and all else (runs,)."""

    task: Task
    start: Array
    final: Array
    records: Mapping[str, Array]

    @cached_property
    def failed_at(self) -> Array:
        """The step at which a run diverged or became undefined, or infinity."""
        return np.minimum(self.records["diverged_at"], self.records["undefined_at"])

    @cached_property
    def failed(self) -> Array:
        return self.failed_at < inf

    @cached_property
    def gap(self) -> Array:
        """The final f - f*, or NaN for a failed run."""
        with np.errstate(all="ignore"):
            gap = self.task.surface.function.value(self.final) - self.task.surface.minimum
        return np.where(self.failed, np.nan, gap)

    @cached_property
    def inside(self) -> Array:
        return self.task.arena.holds(self.final) & ~self.failed

    @cached_property
    def reached(self) -> Array:
        held = self.task.steps - self.records["missed_at"]
        return self.inside & (held > HOLD * self.task.steps)

    @cached_property
    def reached_at(self) -> Array:
        """The step from which a run stayed within the tolerance, or infinity."""
        return np.where(self.reached, self.records["missed_at"] + 1, inf)

    @cached_property
    def outcome(self) -> Array:
        with np.errstate(all="ignore"):
            travelled = np.minimum(NUMPY.norm(self.final - self.start), self.task.arena.size)
            # Judged against its own travel, a run that merely crawls does not count as settled.
            resting = self.records["late_travel"] <= 1e-3 * travelled
            level = self.records["late_gap"] <= 1.001 * np.abs(self.gap)
        diverged = self.failed & (self.records["diverged_at"] == self.failed_at)
        return np.select(
            [diverged, self.failed, self.reached, resting & level],
            [Outcome.DIVERGED, Outcome.UNDEFINED, Outcome.REACHED, Outcome.SETTLED],
            Outcome.MOVING,
        ).astype(np.int8)

    @cached_property
    def score(self) -> Array:
        """The mean over steps of log10 |f - f*|, floored; infinity for a failed run.

        A run that does not stay at the minimum scores no better than its late steps. Otherwise a
        rate that touches the floor and then blows up, as RMSprop's do, would win.
        """
        mean = self.records["log_gaps"] / ((self.task.steps + 1) * np.log(10))
        late = np.log10(np.maximum(self.records["late_gap"], self.task.floor))
        return np.select([self.failed, self.reached], [inf, mean], np.maximum(mean, late))


def fold(task: Task, blocks: Iterable[Array], watched: Mapping[str, str] = WATCHED) -> BatchResult:
    """The ends of paths that arrive in blocks of shape (2, steps, runs), the start first."""
    records: dict[str, Array] = {name: FOLDS[how] for name, how in watched.items()}
    start = last = np.empty(0)
    done = 0
    for block in blocks:
        if not done:
            start = last = block[:, 0].copy()
        previous = np.concatenate([last[:, None], block[:, :-1]], axis=1)
        t = np.arange(done, done + block.shape[1], dtype=float)[:, None]
        with np.errstate(all="ignore"):
            for name, seen in observe(NUMPY, task, block, previous, t, watched).items():
                combine = getattr(np, watched[name])
                records[name] = combine(records[name], combine.reduce(seen, axis=0))
        last, done = block[:, -1].copy(), done + block.shape[1]
    return BatchResult(task, start, last, records)
