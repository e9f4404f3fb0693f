"""From a name, a formula or a file to a surface, searching for whatever it leaves open."""

import math
import re

import numpy as np

from trajviz.config.surface_file import SurfaceFile
from trajviz.errors import InputError, unknown
from trajviz.io import files
from trajviz.studies import survey
from trajviz.surfaces import Function, Point, Rectangle, Surface, catalogue
from trajviz.surfaces.constraints import Box, Constraint
from trajviz.tracing import Array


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
        domain = widened(survey.find_domain(function), [*keep, *described.minima])
    if described.minima:
        minima, minimum = np.array(described.minima), _stated_minimum(described, function, domain)
    else:
        minima, minimum = best_found(function, Box(domain))
    view = Rectangle(*described.view) if described.view else domain
    return Surface(
        name=described.name or function.formula,
        function=function,
        domain=domain,
        view=view,
        start=described.start or start or survey.find_start(function, view, minima),
        minima=as_points(minima),
        minimum=minimum,
        known=bool(described.minima),
        about=described.about,
        source=described.source,
    )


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


def as_points(array: Array) -> tuple[Point, ...]:
    return tuple((x, y) for x, y in array.tolist())


def widened(region: Rectangle, points: list[Point]) -> Rectangle:
    """The region, grown if need be to hold the points with a margin."""
    held = region.including(points)
    return region if held == region else held.scaled(1.1)


def best_found(function: Function, region: Constraint) -> tuple[Array, float]:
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
