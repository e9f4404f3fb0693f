"""How runs end. What is watched, and what follows from it, is written once for every target."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from math import inf, nan
from typing import Self

import numpy as np

from trajviz.engine.task import Task
from trajviz.optimizers.geometry import Newton
from trajviz.surfaces import Lowest, Point, Speed
from trajviz.tracing import NUMPY, Array, Namespace

ESCAPE = 1e4
"""A run has diverged once it is this many domain sizes from the domain's centre."""

BLOW_UP = 100
"""So has one that ends, still climbing, this many times higher than its start and the domain."""

LATE = 0.9
"""The share of the steps after which a run is watched for having come to rest."""

HOLD = 0.02
"""The last share of the steps, which a run must spend at the minimum. Swinging by is not enough."""

FOLDS = {"minimum": inf, "maximum": -1.0, "add": 0.0}
"""The ways to fold an observation over the steps, each with its first value."""

DECISIVE = {
    "diverged_at": "minimum",
    "undefined_at": "minimum",
    "missed_at": "maximum",
    "early_gap": "maximum",
    "late_gap": "maximum",
    "late_travel": "add",
}
"""The records that decide an outcome, and how each is folded."""
WATCHED = DECISIVE | {"left_at": "minimum"}
"""What is reported of a single run."""
RESTING = {"moved_at": "maximum"}
"""The last step of any length, which says how fast a run came to a local minimum."""
COUNTED = {"spent": "maximum"}
"""The evaluations until a run arrived, for an optimizer whose steps differ in cost."""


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


class BelowMinimum(Exception):
    """A run has ended below f*, so f* was wrong. The experiment begins again, knowing the point."""

    def __init__(self, point: Point) -> None:
        self.point = point


def _reach(xp: Namespace, task: Task, x: Array) -> Array:
    centre_x, centre_y = task.surface.domain.centre
    return xp.abs(x[0] - centre_x) + xp.abs(x[1] - centre_y)


def escaped(xp: Namespace, task: Task, x: Array) -> Array:
    return _reach(xp, task, x) > ESCAPE * task.surface.domain.size


def observe(
    xp: Namespace,
    task: Task,
    x: Array,
    previous: Array,
    t: Array,
    names: Iterable[str],
    spent: Array = 0,
) -> dict[str, tuple[Array, Array]]:
    """For each named record: whether the point `x` after step `t` adds to it, and what.

    `spent` is the evaluations that a run has made once it has taken the step from `x`.
    """
    surface = task.surface
    if surface.function.speed == Speed.TRACED:
        f, slope_x, slope_y = surface.function.value_and_slopes(x, xp)
    else:  # Slopes would double the work, and one that is undefined shows in the next point.
        f, slope_x, slope_y = surface.function.value(x), 0.0, 0.0
    gap, late = xp.abs(f - surface.minimum), t >= LATE * task.steps
    stride = xp.sum(xp.abs(x - previous))
    finite = xp.abs(f + slope_x + slope_y + _reach(xp, task, x)) < inf
    observations = {
        "diverged_at": lambda: (escaped(xp, task, x) | (gap == inf), t),
        "undefined_at": lambda: (~finite, t),
        "left_at": lambda: (~task.border.holds(x), t),
        "missed_at": lambda: (~(gap <= task.tolerance), t),
        "spent": lambda: (~(gap <= task.tolerance) & (t < task.steps), spent),
        "early_gap": lambda: (~late, gap),
        "late_gap": lambda: (late, gap),
        "late_travel": lambda: (late, stride),
        "moved_at": lambda: ((stride > 1e-4 * surface.domain.size) | (t == 0), t),
        "length": lambda: (t > 0, xp.norm(x - previous)),
        "total_gap": lambda: (t >= 0, f - surface.minimum),
        "longest_step": lambda: (t > 0, stride),
    }
    return {name: observations[name]() for name in names}


def folded(xp: Namespace, how: str, record: Array, counts: Array, value: Array) -> Array:
    """A record after one observation. Only a failed run sees NaN, and then it matters no more."""
    if how == "add":
        return xp.where(counts, record + value, record)
    extreme = xp.where(value < record if how == "minimum" else value > record, value, record)
    return xp.where(counts, extreme, record)


@dataclass(frozen=True)
class BatchResult:
    """How each run of a batch ended. Points have shape (2, runs), and all else (runs,)."""

    task: Task
    start: Array
    final: Array
    records: Mapping[str, Array]
    xp: Namespace = NUMPY

    @cached_property
    @np.errstate(all="ignore")
    def _gaps(self) -> tuple[Array, Array]:
        surface = self.task.surface
        first, last = (surface.function.value(p, self.xp) for p in (self.start, self.final))
        return first - surface.minimum, last - surface.minimum

    @property
    def first_gap(self) -> Array:
        return self._gaps[0]

    @cached_property
    def gap(self) -> Array:
        """The final f - f*, or NaN for a failed run."""
        return self.xp.where(self.failed, nan, self._gaps[1])

    @property
    def distance(self) -> Array:
        """The final |f - f*|, or infinity for a failed run."""
        return self.xp.where(self.failed, inf, self.xp.abs(self.gap))

    @cached_property
    def diverged_at(self) -> Array:
        xp, records = self.xp, self.records
        high = self._gaps[1] / BLOW_UP > xp.maximum(self.first_gap, self.task.surface.relief)
        climbing = high & (records["late_gap"] > records["early_gap"])
        return xp.minimum(records["diverged_at"], xp.where(climbing, self.task.steps, inf))

    @cached_property
    def failed_at(self) -> Array:
        """The step at which a run diverged or became undefined, or infinity."""
        return self.xp.minimum(self.diverged_at, self.records["undefined_at"])

    @cached_property
    def failed(self) -> Array:
        return self.failed_at < inf

    @cached_property
    def inside(self) -> Array:
        return self.task.border.holds(self.final) & ~self.failed

    @cached_property
    def reached(self) -> Array:
        task = self.task
        held = self.inside & (task.steps - self.records["missed_at"] > HOLD * task.steps)
        if task.surface.lowest == Lowest.LOCAL:  # Then slopes pass through the level f* too.
            return self._at_bottom(held, 2 * task.tolerance + 0 * self.gap)
        return held & bool(task.surface.minima)

    @cached_property
    def reached_at(self) -> Array:
        """The step from which a run stayed within the tolerance, or infinity."""
        return self.xp.where(self.reached, self.records["missed_at"] + 1, inf)

    def evaluations(self, cost: int | None) -> Array:
        """Those made until a run arrived, or infinity: at `cost` a step, or else as counted."""
        spent = (
            self.xp.maximum(self.records["spent"], 0.0) if cost is None else cost * self.reached_at
        )
        return self.xp.where(self.reached, spent, inf)

    @cached_property
    @np.errstate(all="ignore")
    def outcome(self) -> Array:
        xp, records, gap = self.xp, self.records, self.xp.abs(self.gap)
        travelled = xp.minimum(xp.norm(self.final - self.start), self.task.surface.domain.size)
        # Measured against its own travel, a run that merely crawls does not count as resting.
        resting = (records["late_travel"] <= 1e-3 * travelled) & ~self.reached
        settled = self._at_bottom(resting & (records["late_gap"] <= 1.001 * gap), 1e-3 * gap)
        settled = settled & (gap > self.task.tolerance) if self._tails_off else settled
        outcome = xp.where(settled, Outcome.SETTLED, Outcome.MOVING)
        outcome = xp.where(self.reached, Outcome.REACHED, outcome)
        cause = xp.where(self.diverged_at == self.failed_at, Outcome.DIVERGED, Outcome.UNDEFINED)
        return xp.where(self.failed, cause, outcome)

    @property
    def _tails_off(self) -> bool:
        return self.task.surface.lowest == Lowest.LIMIT

    def _at_bottom(self, among: Array, drop: Array) -> Array:
        """Which of the runs `among` have no slope before them on which f falls by `drop`."""
        if self.xp is not NUMPY:
            return among & ~_sloping(self.xp, self.task, self.final, drop)
        level = among.copy()
        if among.any():
            level[among] = ~_sloping(NUMPY, self.task, self.final[:, among], drop[among])
        return level

    def checked(self) -> Self:
        """This result, unless it shows that f* is too high."""
        surface, below = self.task.surface, self.gap < -self.task.slack
        if surface.bordered:
            below &= surface.domain.holds(self.final)
        if surface.provisional and below.any():
            x, y = self.final[:, np.where(below, self.gap, 0).argmin()].tolist()
            raise BelowMinimum((x, y))
        return self


@np.errstate(all="ignore")
def _sloping(xp: Namespace, task: Task, x: Array, drop: Array) -> Array:
    """Whether f falls by `drop` about as its slope promises, downhill or along a valley's floor."""
    function, project = task.surface.function, task.oracle(xp).project
    f, *slopes = function.value_and_slopes(x, xp)
    g = xp.point(*slopes)

    def falls(direction: Array) -> Array:
        there = project(x - 2 * drop / xp.dot(g, direction) * direction)
        fall = f - function.value(there, xp)
        return (fall > drop) & (fall < 4 * drop)

    return falls(g) | falls(Newton(damping=0).direction(xp, g, function.hessian(x, xp)))


def fold(task: Task, blocks: Iterable[Array], watched: Mapping[str, str] = WATCHED) -> BatchResult:
    """The result of paths that arrive in blocks, as the NumPy engine yields them."""
    records: dict[str, Array] = {name: FOLDS[how] for name, how in watched.items()}
    start = last = np.empty(0)
    done = 0
    for rows in blocks:
        block, spent = rows[:2], rows[2]
        if not done:
            start = last = block[:, 0]
        previous = np.concatenate([last[:, None], block[:, :-1]], axis=1)
        t = np.arange(done, done + block.shape[1], dtype=float)[:, None]
        with np.errstate(all="ignore"):
            for name, seen in observe(NUMPY, task, block, previous, t, watched, spent).items():
                combine, values = getattr(np, watched[name]), np.where(*seen, FOLDS[watched[name]])
                records[name] = combine(records[name], combine.reduce(values, axis=0))
        last, done = block[:, -1], done + block.shape[1]
    return BatchResult(task, start, last, records).checked()
