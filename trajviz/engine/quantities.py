"""What can be measured along a path, to show why it goes where it does."""

import re
from collections.abc import Callable, Sequence
from functools import partial
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from trajviz.engine import numpy_engine
from trajviz.engine.task import Batch, Task
from trajviz.engine.trajectories import Runs
from trajviz.errors import InputError, simplified, unknown
from trajviz.optimizers import RULES, Oracle
from trajviz.optimizers.state import flattened
from trajviz.optimizers.stepper import RuleStepper, Stepper
from trajviz.surfaces import Lowest
from trajviz.surfaces.tokens import canonical
from trajviz.tracing import NUMPY, Array

_STABLE = {
    RULES["sgd"]: lambda rule: 2,
    RULES["sgdm"]: lambda rule: 2 + 2 * rule.momentum,
    RULES["nesterov"]: lambda rule: (2 + 2 * rule.momentum) / (1 + 2 * rule.momentum),
}
"""The greatest sharpness times lr at which each rule is stable on a quadratic."""


class Quantity(NamedTuple):
    name: str
    title: str
    label: str
    series: Callable[[Runs], list[Array]]
    """A value at each point of each trajectory, or nothing if the optimizer has none."""
    floor: float = 0.0
    """If it is positive, the least value on a logarithmic axis."""
    guide: float | None = None


def named(name: str, task: Task, optimizers: Sequence[Stepper]) -> Quantity:
    """A rule's entry m, or state.m, is shown by its norm, and m[0] is one coordinate."""
    surface, function = task.surface, task.surface.function
    tiny = 1e-12 * surface.domain.size

    def of_points(measure: Callable[[Array], Array]) -> Callable[[Runs], list[Array]]:
        return np.errstate(all="ignore")(
            lambda runs: [measure(t.points.T) for t in runs.trajectories]
        )

    def distance(points: Array) -> Array:
        goals = np.array(surface.minima)
        return NUMPY.norm(points - goals[NUMPY.norm(goals.T - points[:, -1:]).argmin()][:, None])

    def sharpness(points: Array) -> Array:
        xx, xy, yy = function.hessian(points)
        return (xx + yy) / 2 + np.hypot((xx - yy) / 2, xy)

    def length(points: Array) -> Array:
        return NUMPY.norm(np.diff(points, prepend=np.nan))

    gap = "f − lowest found" if surface.lowest == Lowest.FOUND else "f − f*"
    level = None if surface.lowest == Lowest.NONE else surface.minimum
    known = [
        Quantity(
            "gap",
            "Convergence",
            gap,
            of_points(lambda p: np.abs(function.value(p) - surface.minimum)),
            task.floor,
            task.tolerance,
        ),
        Quantity("value", "Value", "f", of_points(function.value), guide=level),
        Quantity(
            "gradient",
            "Gradient",
            "gradient norm",
            of_points(lambda p: NUMPY.norm(function.gradient(p))),
            task.floor,
        ),
        Quantity("distance", "Distance to the minimum", "distance", of_points(distance), tiny),
        Quantity("step", "Step length", "step length", of_points(length), tiny),
        Quantity("sharpness", "Sharpness", "sharpness", of_points(sharpness)),
    ]
    for spellings in function.variables, "xy":
        for axis, label in enumerate(surface.axes):
            known.append(
                Quantity(spellings[axis], "Coordinate", label, of_points(itemgetter(axis)))
            )
    if found := next((q for q in known if q.name in (simplified(name), canonical(name))), None):
        if found.name == "distance" and not surface.minima:
            raise InputError("the surface has no minimum to measure a distance from")
        return found
    entry, coordinate = re.fullmatch(r"(?:state\.)?(.*?)(?:\[([01])\])?", name, re.DOTALL).groups()  # type: ignore[union-attr]
    entries = {key: None for optimizer in optimizers for key in _entries(optimizer)}
    if entry not in entries:
        raise unknown("quantity", name, dict.fromkeys([*(q.name for q in known), *entries]))
    series = partial(_state, task, entry, int(coordinate) if coordinate else None)
    return Quantity(name, "State", name.removeprefix("state."), series)


def stability_limit(task: Task, optimizer: Stepper | None) -> Array:
    """The sharpness above which each step is unstable, for the rules that have such a limit."""
    if optimizer is None or optimizer.kind not in _STABLE:
        return None
    steps, schedule = np.arange(task.steps + 1.0).clip(1), task.schedule_for(optimizer)
    factors = np.ones_like(steps) * (schedule.factor(NUMPY, steps, task.steps) if schedule else 1)
    rule = optimizer.rule
    return _STABLE[optimizer.kind](rule) / (optimizer.rate * factors) - rule.values["weight_decay"]


def _entries(optimizer: Stepper | None) -> list[str]:
    if not isinstance(optimizer, RuleStepper):
        return []
    return list(flattened(optimizer.rule.init(NUMPY, np.zeros(2))))


def _state(task: Task, entry: str, coordinate: int | None, runs: Runs) -> list[Array]:
    """The runs are made again, since paths are kept without their state."""
    if not runs.optimizer or entry not in _entries(runs.optimizer):
        return []
    seeds = [trajectory.seed for trajectory in runs.trajectories]
    starts = np.transpose([trajectory.points[0] for trajectory in runs.trajectories])
    rows = [np.full(len(seeds), np.nan)]

    def record(oracle: Oracle) -> None:
        value = np.asarray(flattened(oracle.state)[entry], float)
        lanes = value.reshape(-1, len(seeds) if value.ndim else 1)
        chosen = lanes[coordinate] if coordinate is not None and len(lanes) == 2 else None
        size = lanes[0] if len(lanes) == 1 else np.sqrt(np.sum(lanes**2, axis=0))
        rows.append(np.broadcast_to(size if chosen is None else chosen, len(seeds)))

    for _ in numpy_engine.blocks(Batch(task, runs.optimizer, starts, {}, seeds), record):
        pass
    return [
        row[: len(t.points)] for row, t in zip(np.transpose(rows), runs.trajectories, strict=True)
    ]
