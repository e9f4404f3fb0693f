"""From an experiment's description to the task that it sets."""

import math
import re
import warnings
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from trajviz import files
from trajviz.engine.constraints import Box, Constraint, Disc
from trajviz.engine.noise import Noise
from trajviz.engine.schedules import Schedule
from trajviz.engine.step import Task
from trajviz.errors import Caution, InputError, unknown
from trajviz.experiments import Conditions
from trajviz.experiments.surface_file import SurfaceFile
from trajviz.optimizers import specs
from trajviz.optimizers.specs import Optimizer
from trajviz.studies import survey
from trajviz.surfaces import Function, Point, Rectangle, Surface, catalogue
from trajviz.tracing import NUMPY, Array


def portable(surface: str | SurfaceFile) -> str | SurfaceFile:
    """The surface as a saved experiment holds it: a file's content in place of its path."""
    if isinstance(surface, str) and files.suffix_of(surface) == "toml":
        return catalogue.read(surface)
    return surface


def load_surface(
    given: str | SurfaceFile, start: Point | None = None, view: Rectangle | None = None
) -> Surface:
    """A surface from a name, a formula or a file. `start` and `view` fill what it leaves open."""
    described = _describe(given)
    function = Function(described.formula)
    if view and not described.start:
        described = described.replace(view=view)
    if described.domain:
        domain = Rectangle(*described.domain)
    else:
        keep = [point for point in (start, described.start) if point]
        keep += Rectangle(*described.view).corners if described.view else []
        domain = _widened(survey.find_domain(function), [*keep, *described.minima])
    if described.minima:
        minima, minimum = np.array(described.minima), _stated_minimum(described, function, domain)
    else:
        minima, minimum = _best_found(function, Box(domain))
    view = Rectangle(*described.view) if described.view else domain
    return Surface(
        name=described.name or function.formula,
        function=function,
        domain=domain,
        view=view,
        start=described.start or start or survey.find_start(function, view, minima),
        minima=_points(minima),
        minimum=minimum,
        known=bool(described.minima),
        about=described.about,
        source=described.source,
    )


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


def make_optimizers(
    given: Iterable[Any], task: Task, default: str = "default", *, traced: bool = False
) -> list[Optimizer]:
    """With `traced`, torch classes are refused: they run one at a time, too slowly for a sweep."""
    optimizers = specs.resolve(given, default)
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


def _describe(given: str | SurfaceFile) -> SurfaceFile:
    surface = portable(given)
    if isinstance(surface, SurfaceFile):
        return surface
    if name := catalogue.find(surface):
        return catalogue.entry(name)
    if re.fullmatch(r"[^\W\d]{3}[\w .'-]*", surface):
        try:
            Function(surface)
        except InputError as error:
            if "unknown name" in str(error):
                raise unknown("surface", surface, catalogue.names()) from error
    return SurfaceFile(formula=surface)


def _points(array: Array) -> tuple[Point, ...]:
    return tuple((x, y) for x, y in array.tolist())


def _widened(region: Rectangle, points: list[Point]) -> Rectangle:
    """The region, grown if need be to hold the points with a margin."""
    held = region.including(points)
    return region if held == region else held.scaled(1.1)


def _best_found(function: Function, region: Constraint) -> tuple[Array, float]:
    minima, minimum = survey.lowest(function, region)
    if not len(minima):
        raise InputError(f"{function.formula[:60]} has no finite value in {region}")
    return minima, minimum


def _stated_minimum(described: SurfaceFile, function: Function, domain: Rectangle) -> float:
    """The value at the stated minima, refused if the function itself shows it to be wrong."""
    points = np.transpose(described.minima)
    values = survey.heights(function, points)
    minimum = float(values.min() if described.minimum is None else described.minimum)
    slack = 1e-4 * min(1, survey.relief(function, domain)) + 1e-12 * abs(minimum)
    if not domain.holds(points).all():
        raise InputError(f"{described.name}: a stated minimum lies outside the domain")
    if not math.isfinite(minimum) or np.abs(values - minimum).max() > slack:
        found = ", ".join(f"{value:.10g}" for value in values[:4])
        raise InputError(f"{described.name}: f is {found} at the minima, not {minimum:.10g}")
    if (lower := survey.heights(function, domain.grid(41)).min()) < minimum - slack:
        raise InputError(f"{described.name}: the minima are not global, for f falls to {lower:.6g}")
    return minimum


@np.errstate(all="ignore")
def _constrained(surface: Surface, constraint: Constraint) -> Surface:
    function, bounds = surface.function, constraint.bounds
    minima, minimum = _best_found(function, constraint)
    stated = [point for point in surface.minima if _feasible(point, constraint)]
    if not (surface.known and stated and minimum >= surface.minimum - _tolerance(surface)):
        stated = list(_points(minima))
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
    surface = replace(surface, start=start, view=_widened(surface.view, [start]))
    if constraint:
        return replace(surface, domain=_widened(surface.domain, [start]))
    return _extended(surface, [start])


def _extended(surface: Surface, points: list[Point]) -> Surface:
    """The surface on a domain that holds the points. Some benchmarks go lower outside their own."""
    domain = _widened(surface.domain, points)
    if domain != surface.domain:
        minima, minimum = _best_found(surface.function, Box(domain))
        if minimum < surface.minimum - _tolerance(surface):
            surface = replace(surface, minima=_points(minima), minimum=minimum, known=False)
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
