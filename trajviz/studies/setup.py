"""From an experiment's description to the task that it sets."""

import math
import warnings
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from trajviz.config import Conditions
from trajviz.config.surface_file import SurfaceFile
from trajviz.engine.noise import Noise
from trajviz.engine.schedules import Schedule
from trajviz.engine.step import Task
from trajviz.errors import Caution, InputError
from trajviz.optimizers import specs
from trajviz.optimizers.specs import Optimizer
from trajviz.studies import survey
from trajviz.studies.locating import as_points, best_found, load_surface, widened
from trajviz.surfaces import Point, Rectangle, Surface
from trajviz.surfaces.constraints import Box, Constraint, Disc
from trajviz.tracing import NUMPY


def make_task(
    given: str | SurfaceFile, conditions: Conditions, start: Point | None = None, view: Any = None
) -> Task:
    region = Rectangle(*view) if isinstance(view, tuple) else None
    surface = load_surface(given, start, region)
    constraint: Constraint | None = None
    if conditions.box:
        constraint = Box(Rectangle(*conditions.box))
    elif conditions.disc:
        constraint = Disc(conditions.disc[:2], conditions.disc[2])
    if constraint:
        surface = _constrained(surface, constraint)
    if start:
        surface = _started(surface, start, constraint)
    if region and not constraint:
        surface = _extended(surface, region.corners)
    if view:
        surface = replace(surface, view=region or surface.domain)
    return Task(
        surface,
        steps=conditions.steps,
        tolerance=conditions.tolerance or _tolerance(surface),
        noise=Noise(conditions.noise, conditions.noise_kind) if conditions.noise else None,
        schedule=Schedule.parse(conditions.schedule) if conditions.schedule else None,
        clip=conditions.clip,
        constraint=constraint,
    )


def make_optimizers(given: Iterable[Any], task: Task, *, traced: bool = False) -> list[Optimizer]:
    """With `traced`, torch classes are refused: they run one at a time, too slowly for a sweep."""
    optimizers = specs.resolve(given)
    for optimizer in optimizers:
        if traced and optimizer.foreign:
            raise InputError(
                f"{optimizer.source} is a torch class; only plot, run and animate take those"
            )
        if task.schedule_for(optimizer) and not optimizer.foreign:
            rule = optimizer.rule
            if not set(rule.scheduled) & set(rule.parameters):
                message = f"{optimizer.label} has no lr, so the schedule does not apply to it"
                warnings.warn(message, Caution, stacklevel=2)
    return optimizers


@np.errstate(all="ignore")
def _constrained(surface: Surface, constraint: Constraint) -> Surface:
    function, bounds = surface.function, constraint.bounds
    minima, minimum = best_found(function, constraint)
    stated = [point for point in surface.minima if _feasible(point, constraint)]
    if not (surface.known and stated and minimum >= surface.minimum - _tolerance(surface)):
        stated = list(as_points(minima))
        surface = replace(surface, minimum=minimum, known=False)
    inner = bounds.scaled(0.9)
    start = surface.start
    if not _feasible(start, constraint):
        x, y = constraint.project(NUMPY, np.array(survey.find_start(function, inner, minima)))
        start = float(x), float(y)
    # A feasible set far larger than the surface says nothing about where to look.
    near = bounds.size <= 2 * surface.domain.size
    return replace(
        surface,
        minima=tuple(stated),
        start=start,
        domain=surface.domain.including(bounds.corners if near else [start, *stated]),
        view=bounds.scaled(1.15) if near else surface.view,
    )


def _feasible(point: Point, constraint: Constraint) -> bool:
    with np.errstate(all="ignore"):
        moved = NUMPY.norm(constraint.project(NUMPY, np.array(point)) - point)
    return bool(moved <= 1e-12 * constraint.bounds.size)


def _started(surface: Surface, start: Point, constraint: Constraint | None) -> Surface:
    if constraint and not _feasible(start, constraint):
        raise InputError(f"the start ({start[0]:g}, {start[1]:g}) lies outside {constraint}")
    if not np.isfinite(survey.heights(surface.function, np.array(start))):
        raise InputError(
            f"{surface.name[:60]} has no finite value at the start ({start[0]:g}, {start[1]:g})"
        )
    surface = replace(surface, start=start, view=widened(surface.view, [start]))
    if constraint:
        return replace(surface, domain=widened(surface.domain, [start]))
    return _extended(surface, [start])


def _extended(surface: Surface, points: list[Point]) -> Surface:
    """The surface on a domain that holds the points. Some benchmarks go lower outside their own."""
    domain = widened(surface.domain, points)
    if domain != surface.domain:
        minima, minimum = best_found(surface.function, Box(domain))
        if minimum < surface.minimum - _tolerance(surface):
            surface = replace(surface, minima=as_points(minima), minimum=minimum, known=False)
    return replace(surface, domain=domain)


def _tolerance(surface: Surface) -> float:
    """1e-4, less on a shallow surface, and never below what rounding allows."""
    height = survey.heights(surface.function, surface.domain.cells(32)) - surface.minimum
    typical = (
        float(np.mean(height[np.isfinite(height)].clip(0, 1e100)))
        if np.isfinite(height).any()
        else 0
    )
    decades = min(0, math.ceil(math.log10(typical))) if typical > 0 else 0
    return max(float(f"1e{decades - 4}"), float(f"{1e-12 * abs(surface.minimum):.0e}"))
