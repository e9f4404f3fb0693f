"""From a description to a surface, searching for whatever it leaves open."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from trajviz.config import Conditions
from trajviz.config.surface_file import SurfaceFile
from trajviz.errors import InputError
from trajviz.optimizers.settings import written
from trajviz.surfaces import sources
from trajviz.surfaces.constraints import Box, Constraint
from trajviz.surfaces.descent import descend, heights
from trajviz.surfaces.finite_sum import FiniteSum
from trajviz.surfaces.function import Function
from trajviz.surfaces.minima import USUAL, Survey, relief
from trajviz.surfaces.rectangle import Rectangle
from trajviz.surfaces.surface import Lowest, Point, Surface
from trajviz.surfaces.variables import shown
from trajviz.tracing import NUMPY, Array


def load_surface(given: str | SurfaceFile, conditions: Conditions) -> Surface:
    entry = sources.described(given)
    function = sources.function_of(entry, conditions)
    own, asked = sources.spelt(entry.constants), sources.spelt(conditions.set)
    changed = {k: v for k, v in function.constants.items() if k in asked and own.get(k) != v}
    if conditions.data is not None and entry.data is not None:  # What it states is of other rows.
        entry = SurfaceFile(formula=entry.formula, name=entry.name)
    if changed and not _still_lowest(entry, function):
        entry = entry.replace(minima=(), minimum=None)
    view = Rectangle(*entry.view) if entry.view else None
    border = Box(bounds) if (bounds := sources.border_of(entry)) else None
    survey = cache(lambda frame: Survey.of(function, border, [frame]))
    if border:
        domain = border.bounds
    else:
        kept = [*filter(None, [entry.start]), *(view.corners if view else ()), *entry.minima]
        domain = survey(USUAL).domain().widened(kept)
    if entry.minima:
        lowest, minima = Lowest.GLOBAL, np.array(entry.minima)
        minimum = _stated_minimum(entry, function, domain)
    else:
        lowest, minima, minimum = survey(domain).lowest(domain)
    if isinstance(function, FiniteSum) and len(minima):
        function.warn_if_unscaled(minima[0])
    view = view or domain
    return Surface(
        name=entry.name or function.formula,
        function=function,
        domain=domain,
        bordered=bool(border),
        view=view,
        start=entry.start or find_start(function, view, minima, basin=lowest == Lowest.LOCAL),
        minima=_as_points(minima),
        minimum=minimum,
        lowest=lowest,
        relief=relief(function, domain, minimum),
        provisional=lowest not in (Lowest.LOCAL, Lowest.NONE),
        about=entry.about,
        source=entry.source,
        variant=tuple(f"{shown(k)} = {written(v)}" for k, v in changed.items() if entry.name),
    )


def _still_lowest(entry: SurfaceFile, function: Function) -> bool:
    """Whether the stated minima are those of the function with other constants too."""
    if not entry.minima:
        return False
    border = Box(Rectangle(*entry.domain)) if entry.domain else None
    survey = Survey.of(function, border, [border.bounds if border else USUAL], entry.minima)
    values, slack = heights(function, np.transpose(entry.minima)), 1e-9 * survey.unit
    stated = values.min() if entry.minimum is None else entry.minimum
    lowest = not survey.unbounded and survey.values.min(initial=np.inf) >= stated - slack
    return bool(lowest and np.abs(values - stated).max() <= slack)


def searched(
    surface: Surface, constraint: Constraint | None, tolerance: float, candidates: Sequence[Point]
) -> Surface:
    """The surface with f* sought again, because its border or what is known of it has changed.

    Stated minima stand while they are feasible and nothing lower is found.
    """
    function, domain = surface.function, surface.domain
    region = constraint or (Box(domain) if surface.bordered else None)
    survey = Survey.of(function, region, [domain], candidates)
    lowest, minima, minimum = survey.lowest(constraint.bounds if constraint else domain)
    stated = tuple(point for point in surface.minima if feasible(point, constraint))
    if surface.known and stated and not survey.unbounded and minimum >= surface.minimum - tolerance:
        return replace(surface, minima=stated)
    return replace(
        surface,
        minima=_as_points(minima),
        minimum=minimum,
        lowest=lowest,
        relief=relief(function, domain, minimum),
        provisional=not survey.unbounded,
    )


@np.errstate(all="ignore")
def feasible(point: Point, constraint: Constraint | None) -> bool:
    if constraint is None:
        return True
    moved = NUMPY.norm(constraint.project(NUMPY, np.array(point)) - point)
    return bool(moved <= 1e-12 * constraint.bounds.size)


@np.errstate(all="ignore")
def find_start(function: Function, view: Rectangle, goals: Array, *, basin: bool = False) -> Point:
    """A round point off the axes of symmetry, far from the `goals`, where the surface has a slope.

    With `basin`, it is one from which the way down leads to a goal.
    """

    def distance(points: Array) -> Array:
        if not len(goals):
            return heights(function, points)
        return np.min([NUMPY.norm(points - goal[:, None]) for goal in goals], axis=0)

    shares = np.array([(0.12, 0.8), (0.85, 0.72), (0.2, 0.1), (0.77, 0.17)]).T
    digits = 2 - int(np.floor(np.log10(min(view.width, view.height))))
    for candidates in (view.at(shares), view.scaled(0.6).at(shares), view.cells(60).reshape(2, -1)):
        points: Array = np.round(candidates, digits)
        slope = NUMPY.norm(function.gradient(points))
        usable = np.isfinite(heights(function, points) + slope)
        steep = usable & (slope * view.size > 1e-3 * relief(function, view))
        if basin:
            steep &= distance(descend(function, points, None, view.size / 1e3)) < view.size / 100
        if steep.any():
            break
    if not usable.any():
        raise InputError("found no point with a finite value and gradient; give a start")
    x, y = points[:, np.where(steep if steep.any() else usable, distance(points), -np.inf).argmax()]
    return float(x), float(y)


def _as_points(array: Array) -> tuple[Point, ...]:
    return tuple((x, y) for x, y in array.tolist())


def _stated_minimum(entry: SurfaceFile, function: Function, domain: Rectangle) -> float:
    """The value at the stated minima, refused if the function itself shows it to be wrong."""
    points = np.transpose(entry.minima)
    values = heights(function, points)
    minimum = float(values.min() if entry.minimum is None else entry.minimum)
    slack = 1e-4 * min(1, relief(function, domain)) + 1e-12 * abs(minimum)
    if not domain.holds(points).all():
        raise InputError(f"{entry.name}: a stated minimum lies outside the domain")
    if not math.isfinite(minimum) or np.abs(values - minimum).max() > slack:
        found = ", ".join(f"{value:.10g}" for value in values[:4])
        raise InputError(f"{entry.name}: f is {found} at the minima, not {minimum:.10g}")
    if (lower := heights(function, domain.grid(41)).min()) < minimum - slack:
        raise InputError(f"{entry.name}: the minima are not global, for f falls to {lower:.6g}")
    return minimum
