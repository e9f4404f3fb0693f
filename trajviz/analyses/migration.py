"""Experiments of format version 1, brought up to date so that they give the runs that they gave."""

import hashlib
import inspect
import re
from itertools import islice, product
from typing import Any

import numpy as np

from trajviz.analyses import setup
from trajviz.config import Compare, Conditions, Experiment, Panels, SurfaceExperiment, Train
from trajviz.config.base import Appearance, Tuned
from trajviz.config.paths import OnSurface
from trajviz.config.surface_file import SurfaceFile
from trajviz.optimizers import RULES, Rule, specs
from trajviz.surfaces import Function, Point, Rectangle, catalogue, loading, sources
from trajviz.surfaces.constraints import Box, Constraint
from trajviz.surfaces.descent import descend, dips, distinct, heights
from trajviz.surfaces.minima import SQUARES, relief
from trajviz.tracing import NUMPY, Array

_STARTS = {
    "branin": (6.5, 13.0),
    "drop-wave": (-0.31, 0.12),
    "levy": (-0.6, 5.0),
    "rastrigin": (-0.4, 0.8),
}
"""The catalogue's starts that have changed."""

_RATES: dict[str, dict[str, float]] = {
    "spirals": {"sgd": 0.1, "sgdm": 0.1, "adam": 0.01, "dmadam-released": 0.01, "super-adam": 0.01},
    "fashion-mnist": {"sgd": 0.1, "sgdm": 0.03, "msvag": 0.1},
    "cifar|imagenet": {"sgd": 0.1, "sgdm": 0.1},
    "ptb": {"sgd": 20, "sgdm": 2},
}
"""The rates that training tasks gave besides the papers' own."""


def from_version_1(written: Any, anchored: Any) -> Experiment:
    """`written` is as the file has it, and `anchored` has the paths by which to load its files."""
    if isinstance(anchored, Panels):
        return anchored.replace(panels=list(map(from_version_1, written.panels, anchored.panels)))
    if isinstance(anchored, Train):
        rated = [_with_task_rate(anchored.task, text) for text in anchored.optimizers]
        return anchored.replace(optimizers=rated, tune="off")
    if not isinstance(anchored, SurfaceExperiment):
        return anchored
    changes: dict[str, Any] = {}
    if isinstance(anchored, Compare):
        anchored = anchored.replace(on=list(map(_x_first, anchored.on)))
    elif surface := getattr(anchored, "surface", None):
        anchored = anchored.replace(surface=_x_first(surface))
    if isinstance(anchored, OnSurface) and anchored.surface:
        start = _start(anchored, anchored.surface)
        if start != setup.make_task(anchored.surface, anchored, anchored.start).surface.start:
            changes["start"] = start
    if (tuned := anchored.tuned) and tuned.digest in _digests(written, anchored):
        changes["tuned"] = Tuned(values=tuned.values, method="by trajviz 0.1")
        if isinstance(anchored, Compare):
            changes["checks"] = False  # It holds no values for other budgets and tolerances.
    return anchored.replace(**changes)


def _with_task_rate(task: str, text: str) -> str:
    rates = next((rates for name, rates in _RATES.items() if re.search(name, task)), {})
    if text.partition(":")[0] not in rates:
        return text
    (optimizer,) = specs.resolve([text])
    return str(optimizer.setting(lr=rates[optimizer.source])) if optimizer.lacks_rate else text


def _x_first(surface: str | SurfaceFile) -> str | SurfaceFile:
    """Version 1 passed over a head such as `f(y, x) =`, and had its variables in one order."""
    head = r"^\s*\w+\s*\([^()]*\)\s*=(?!=)"
    if isinstance(surface, str):
        return re.sub(head, "", surface)
    return surface.replace(formula=re.sub(head, "", surface.formula or ""))


def _text(entry: SurfaceFile) -> str:
    """The formula as version 1 understood it."""
    if entry is catalogue.entry("ravine"):
        return "x^2/2 + 25*y^2"
    text = sources.function_of(entry, Conditions()).formula
    return re.sub(
        r"\bx[012]\b",
        lambda name: "y" if name[0] == ("x1" if "x0" in text else "x2") else "x",
        text,
    )


def _digests(written: Any, anchored: Any) -> set[str]:
    """What version 1 would have stored, if nothing that tuning depends on has been edited."""
    own = written.fields().keys() - Appearance.fields().keys()
    names = (OnSurface.fields().keys() if isinstance(written, OnSurface) else own) - {
        "tuned",
        "checks",
    }
    table = sorted(item for item in written.to_table().items() if item[0] in names)
    pairs = zip(written.optimizers, specs.resolve(anchored.optimizers), strict=False)
    code = [
        ((re.match(r"[^=]+?\.py:\w+", text) or [o.source])[0], _code(o.source, o.kind))
        for text, o in pairs
    ]
    surfaces = (
        (anchored.on or catalogue.PAPER_SURFACES)
        if isinstance(anchored, Compare)
        else [anchored.surface]
    )
    stated = [entry for entry in map(sources.described, filter(None, surfaces)) if entry.minima]
    # A surface counted only if its stated minimum still stood under the constraint or the start.
    choices: list[Any] = [([(_text(e), _start(anchored, e))], []) for e in stated]
    texts = (
        repr(
            ([*table, *(pair for part in choice for pair in part), *code], [*written.tuned.values])
        )
        for choice in islice(product(*choices), 4096)
    )
    return {hashlib.sha256(text.encode()).hexdigest()[:12] for text in texts}


def _code(source: str, kind: type) -> str:
    try:
        return inspect.getsource(kind) if issubclass(kind, Rule) and source not in RULES else ""
    except (OSError, TypeError):
        return ""


@np.errstate(all="ignore")
def _start(experiment: Any, given: str | SurfaceFile) -> Point:
    """Version 1 put a missing start in the view, away from the lowest point of a guessed domain."""
    if starts := getattr(experiment, "start", None):
        return starts[0]
    entry = sources.described(given)
    function, asked = sources.function_of(entry, Conditions()), getattr(experiment, "view", None)
    start = next((s for name, s in _STARTS.items() if entry == catalogue.entry(name)), entry.start)
    if start is None:
        view = (
            Rectangle(*shown)
            if (shown := asked if isinstance(asked, tuple) else entry.view)
            else None
        )
        kept = [*(view.corners if view else ()), *entry.minima]
        domain = Rectangle(*entry.domain) if entry.domain else _domain(function).widened(kept)
        goals = np.array(entry.minima) if entry.minima else _lowest(function, Box(domain))
        start = loading.find_start(function, view or domain, goals)
    constraint = setup.constraint_of(experiment)
    if constraint and not loading.feasible(start, constraint):
        inner = loading.find_start(
            function, constraint.bounds.scaled(0.9), _lowest(function, constraint)
        )
        start = tuple(constraint.project(NUMPY, np.array(inner)).tolist())
    return start


def _lowest(function: Function, region: Constraint) -> Array:
    bounds = region.bounds
    found = descend(function, dips(function, bounds, region, 121, 100), region, bounds.size / 121)
    points, values = distinct(found, heights(function, found), bounds.size / 200)
    least = values.min(initial=np.inf)
    return points[values <= least + 1e-12 * abs(least) + 1e-9 * min(1, relief(function, bounds))]


def _domain(function: Function) -> Rectangle:
    defined = []
    for square in SQUARES:
        reaches = np.abs(_lowest(function, Box(square))).max(axis=1, initial=0)
        inner = np.sort(reaches[reaches < 0.95 * square.right])
        defined += [square] * bool(len(reaches))
        if len(inner) and (square == SQUARES[0] or len(inner) == len(reaches)):
            return Rectangle.square(float(f"{max(2.0, 1.5 * inner[:4].max()):.2g}"))
    first = next(iter(defined), SQUARES[0])
    return (
        first.scaled(0.4)
        if np.isfinite(heights(function, first.scaled(0.4).cells(16))).any()
        else first
    )
