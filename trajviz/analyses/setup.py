"""From an experiment's description to the task that it sets, and its optimizers."""

import math
import warnings
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from trajviz.config import Conditions
from trajviz.config.surface_file import SurfaceFile
from trajviz.config.sweeps import OverRegion
from trajviz.engine.noise import Noise
from trajviz.engine.schedules import Schedule
from trajviz.engine.task import Task
from trajviz.errors import Caution, InputError
from trajviz.optimizers import specs
from trajviz.optimizers.stepper import Stepper
from trajviz.surfaces import Point, Rectangle, Surface
from trajviz.surfaces.constraints import Box, Constraint, Disc
from trajviz.surfaces.descent import heights
from trajviz.surfaces.loading import feasible, find_start, load_surface, searched
from trajviz.tracing import NUMPY
from trajviz.tuning.space import Variation

MAX_CANDIDATES = 12
"""How often f* is corrected. A function that runs keep descending further has no floor in sight."""


def make_task(
    given: str | SurfaceFile,
    conditions: Conditions,
    start: Point | None = None,
    region: Rectangle | None = None,
) -> Task:
    """`region` is where starts come from, if they are many and it was given."""
    loaded = surface = load_surface(given)
    constraint = constraint_of(conditions)
    if constraint:
        surface = _constrained(surface, constraint)
    if start:
        _check_start(surface, start, constraint)
        surface = replace(surface, start=start, view=surface.view.widened([start]))
    origins = [*filter(None, [start]), *(region.corners if region and not constraint else ())]
    domain = surface.domain.widened(origins)
    # Runs that begin outside the given domain cannot be held to its border.
    surface = replace(surface, domain=domain, bordered=surface.bordered and domain == loaded.domain)
    if conditions.candidates or (domain != loaded.domain and not constraint):
        surface = searched(surface, constraint, _tolerance(surface), conditions.candidates)
    if len(conditions.candidates) >= MAX_CANDIDATES:
        surface = replace(surface, provisional=False)
    return Task(
        surface,
        steps=conditions.steps,
        tolerance=conditions.tolerance or _tolerance(surface),
        noise=Noise(conditions.noise, conditions.noise_kind) if conditions.noise else None,
        schedule=Schedule.parse(conditions.schedule) if conditions.schedule else None,
        clip=conditions.clip,
        constraint=constraint,
    )


def constraint_of(conditions: Conditions) -> Constraint | None:
    if conditions.box:
        return Box(Rectangle(*conditions.box))
    return Disc(conditions.disc[:2], conditions.disc[2]) if conditions.disc else None


def make_optimizers(
    given: Iterable[Any], task: Task, varied: Iterable[str] = (), steps: int = 0
) -> list[Stepper]:
    """Ready for the task or for longer runs of `steps`, with what `--vary` says is `varied`."""
    optimizers = specs.resolve(given)
    names = [Variation.parse(text, optimizers).name for text in varied]
    optimizers = [optimizer.verified(max(steps, task.steps), names) for optimizer in optimizers]
    for optimizer in optimizers:
        if task.schedule_for(optimizer) and not optimizer.follows_schedules:
            message = f"{optimizer.label} has no lr, so the schedule does not apply to it"
            warnings.warn(message, Caution, stacklevel=2)
    return optimizers


def traceable(given: Iterable[Any]) -> list[Stepper]:
    """The optimizers, if all have a rule."""
    optimizers = specs.resolve(given)
    for optimizer in optimizers:
        _ = optimizer.rule
    return optimizers


def feasible_part(region: Rectangle | None, task: Task) -> Rectangle:
    """Where starts come from: the region or else the domain, within the constraint."""
    region = region or task.surface.domain
    return region.within(task.constraint.bounds) if task.constraint else region


def over_region(experiment: OverRegion, start: Point | None = None) -> tuple[Task, Rectangle]:
    """The task of an experiment whose `view` is the region of its starts, and that region."""
    given = Rectangle(*experiment.view) if isinstance(experiment.view, tuple) else None
    task = make_task(experiment.surface, experiment, start, given)
    return task, feasible_part(given, task)


def start_inside(surface: Surface, constraint: Constraint) -> Point:
    """The surface's own start if it is feasible, and otherwise one that is."""
    if feasible(surface.start, constraint):
        return surface.start
    start = find_start(surface.function, constraint.bounds.scaled(0.9), np.array(surface.minima))
    with np.errstate(all="ignore"):
        x, y = constraint.project(NUMPY, np.array(start)).tolist()
    return x, y


def _constrained(surface: Surface, constraint: Constraint) -> Surface:
    """The constraint takes the place of any border."""
    surface = searched(replace(surface, bordered=False), constraint, _tolerance(surface), ())
    start, bounds = start_inside(surface, constraint), constraint.bounds
    # A feasible set far larger than the surface says nothing about where to look.
    near = bounds.size <= 2 * surface.domain.size
    return replace(
        surface,
        start=start,
        domain=surface.domain.including(bounds.corners if near else [start, *surface.minima]),
        view=bounds.scaled(1.15) if near else surface.view,
    )


def _check_start(surface: Surface, start: Point, constraint: Constraint | None) -> None:
    where = f"the start ({start[0]:g}, {start[1]:g})"
    if not feasible(start, constraint):
        raise InputError(f"{where} lies outside {constraint}")
    if not np.isfinite(heights(surface.function, np.array(start))):
        raise InputError(f"{surface.name[:60]} has no finite value at {where}")


def _tolerance(surface: Surface) -> float:
    """1e-4, less on a shallow surface, and never below what rounding allows."""
    decades = min(0, math.ceil(math.log10(surface.relief))) if surface.relief > 0 else 0
    return max(float(f"1e{decades - 4}"), float(f"{1e-12 * abs(surface.minimum):.0e}"))
