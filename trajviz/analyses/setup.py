"""From an experiment's description to the task that it sets, and its optimizers."""

import math
import warnings
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from trajviz.config import Conditions, SurfaceExperiment
from trajviz.config.surface_file import SurfaceFile
from trajviz.config.sweeps import OverRegion
from trajviz.engine.noise import Noise
from trajviz.engine.schedules import Schedule
from trajviz.engine.task import Task
from trajviz.errors import Caution, InputError
from trajviz.io.tables import listed
from trajviz.optimizers import specs
from trajviz.optimizers.stepper import Stepper
from trajviz.surfaces import Point, Rectangle, Surface, catalogue, sources
from trajviz.surfaces.constraints import Box, Constraint, Disc
from trajviz.surfaces.descent import heights
from trajviz.surfaces.loading import feasible, find_start, load_surface, searched
from trajviz.surfaces.rotation import rotated
from trajviz.surfaces.tokens import canonical
from trajviz.tracing import NUMPY
from trajviz.tuning.space import Variation

Starts = Point | Sequence[Point] | None
Kind = TypeVar("Kind", bound=SurfaceExperiment)

_NO_ROWS = "a batch size needs data; give --data, or imitate batches with --noise"

MAX_CANDIDATES = 12
"""How often f* is corrected. A function that runs keep descending further has no floor in sight."""


def loaded(experiment: Kind) -> Kind:
    """The experiment as it is saved, with the files and the code that it names read once."""
    single = getattr(experiment, "surface", None)
    given = [single] if single is not None else catalogue.expanded(getattr(experiment, "on", ()))
    changes: dict[str, Any] = {}
    if experiment.data is not None:
        formula = sources.described(given[0]).formula if given else ""
        changes["data"] = sources.table_of(experiment.data, formula)
    if experiment.gradient is not None:
        changes["gradient"] = sources.Code.of(experiment.gradient)
    surfaces = [sources.portable(surface, experiment) for surface in given]
    if surfaces:
        changes |= {"on": surfaces} if single is None else {"surface": surfaces[0]}
    return experiment.replace(**changes)


def make_task(
    given: str | SurfaceFile,
    conditions: Conditions,
    start: Starts = None,
    region: Rectangle | None = None,
) -> Task:
    """`region` is where starts come from, if they are many and it was given."""
    return make_tasks([given], conditions, [conditions.rotate], start, region)[0]


def make_tasks(
    given: Iterable[str | SurfaceFile],
    conditions: Conditions,
    angles: Sequence[float | None],
    start: Starts = None,
    region: Rectangle | None = None,
) -> list[Task]:
    """For each surface, one at each angle."""
    surfaces = [load_surface(each, conditions) for each in given]
    constants = {name for surface in surfaces for name in surface.function.constants}
    for name in conditions.set or ():
        if canonical(name) not in constants:
            known = f"; it has {listed(sorted(constants))}" if constants else ""
            raise InputError(f"the surface has no constant {name!r}{known}")
    if conditions.batch_size and any(surface.function.table is None for surface in surfaces):
        raise InputError(_NO_ROWS)
    turned = (rotated(each, angle) if angle else each for each in surfaces for angle in angles)
    return [_task(surface, conditions, start, region) for surface in turned]


def _task(
    surface: Surface, conditions: Conditions, start: Starts, region: Rectangle | None
) -> Task:
    own, table, size = surface.domain, surface.function.table, conditions.batch_size
    constraint = constraint_of(conditions)
    if constraint:
        surface = _constrained(surface, constraint)
    starts = [(x, y) for x, y in np.reshape(start or (), (-1, 2)).tolist()]
    for each in starts:
        _check_start(surface, each, constraint)
    if starts:
        surface = replace(surface, start=starts[0], view=surface.view.widened(starts))
    origins = [*starts, *(region.corners if region and not constraint else ())]
    domain = surface.domain.widened(origins)
    # Runs that begin outside the given domain cannot be held to its border.
    surface = replace(surface, domain=domain, bordered=surface.bordered and domain == own)
    if conditions.candidates or (domain != own and not constraint):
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
        batch_size=size if size and size < table.shape[1] else None,
        further_starts=tuple(starts[1:]),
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
    check_rows(task, optimizers)
    for optimizer in optimizers:
        if optimizer.look:
            from trajviz.plotting.pens import styling

            styling(optimizer)
        if task.schedule_for(optimizer) and not optimizer.follows_schedules:
            message = f"{optimizer.label} has no lr, so the schedule does not apply to it"
            warnings.warn(message, Caution, stacklevel=2)
    return optimizers


def check_rows(task: Task, optimizers: Iterable[Stepper]) -> None:
    if task.surface.function.table is None and any(o.batch_size for o in optimizers):
        raise InputError(_NO_ROWS)


def traceable(given: Iterable[Any]) -> list[Stepper]:
    """The optimizers, if all have a rule."""
    optimizers = specs.resolve(given)
    for optimizer in optimizers:
        _ = optimizer.rule
    return optimizers


def feasible_part(region: Rectangle | None, task: Task) -> Rectangle:
    """Where starts come from: the region or else the domain, within the constraint."""
    region = region or task.surface.domain
    return region.upright.within(task.constraint.bounds) if task.constraint else region


def over_region(experiment: OverRegion, start: Starts = None) -> tuple[Task, Rectangle]:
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
