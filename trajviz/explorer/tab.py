"""One surface of the page, with every optimizer tuned on it."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

from trajviz.analyses import setup
from trajviz.config.explorer import Explore
from trajviz.config.surface_file import SurfaceFile
from trajviz.engine.task import Task
from trajviz.engine.trajectories import Runs
from trajviz.errors import InputError
from trajviz.explorer import command, javascript, samples
from trajviz.explorer.variants import Variant, Variants
from trajviz.optimizers.settings import joined
from trajviz.plotting.views import view_of
from trajviz.surfaces import Speed
from trajviz.surfaces.constraints import Box
from trajviz.tuning import one_start

MAX_CELLS, MAX_DRAWN_ROWS = 20_000, 60_000
"""The numbers of data, and steps times batch size, that fit in a page of 1 MB."""
_USUAL_BATCH = 64


class SurfaceTab:
    def __init__(
        self, experiment: Explore, given: str | SurfaceFile, switched_on: Sequence[int]
    ) -> None:
        self.given, self.switched_on = given, switched_on
        saved = setup.loaded(experiment.replace(surface=given))
        self.task = task = setup.make_task(saved.surface or given, saved, saved.start)
        _check_fit(task)
        named = setup.make_optimizers(setup.traceable(saved.optimizers), task)
        if any(optimizer.batch_size for optimizer in named):
            raise InputError("in a page all optimizers see the same rows; use --batch-size")
        self.tuning = one_start.tuned(saved, task, named)
        self.optimizers = self.tuning.optimizers
        self.runs = [Runs.of(task, self.optimizers[index], [saved.seed]) for index in switched_on]
        """What the page opens with."""

    @property
    def title(self) -> str:
        return _title(self.task)

    @property
    def row_count(self) -> int:
        table = self.task.surface.function.table
        return 0 if table is None else table.shape[1]

    @cached_property
    def variants(self) -> Variants:
        return Variants(self.tuning.experiment, self.task)

    def describe(self) -> dict[str, Any]:
        task, saved, variants = self.task, self.tuning.experiment, self.variants
        return {
            **command.of_surface(self.given, saved),
            "name": _title(task, qualified=False),
            "method": f"Opens with {task.summary()}. {self.tuning}",
            "framed": saved.view is not None,
            "variables": task.surface.axes,
            "constraint": task.constraint and task.constraint.outline.tolist(),
            "constraintName": str(task.constraint),
            "values": [list(map(float, o.rule.numbers.values())) for o in self.optimizers],
            "data": self._data(),
            "fewRates": one_start.has_few_rates(replace(task, batch_size=None), self.optimizers),
            "axes": [{"name": name, "stops": stops} for name, stops in variants.stops.items()],
            "opening": variants.opening,
            "variants": [v and self._variant(v) for v in variants.all],
        }

    def _variant(self, variant: Variant) -> dict[str, Any]:
        task, surface, saved = variant.task, variant.task.surface, self.tuning.experiment
        # While only constants change, the view holds still.
        framed, runs = (
            (self.task, self.runs) if variant.angle == (saved.rotate or 0) else (task, [])
        )
        options = [f"--set={joined(variant.constants)}"] * bool(variant.constants)
        return {
            "title": _title(task),
            "formula": surface.equation,
            "problem": options + [f"--rotate={variant.angle}"] * bool(variant.angle),
            "criterion": task.criterion,
            "starts": task.starts,
            "view": view_of(framed, runs, saved.view),
            "domain": Box(surface.domain.scaled(1.001)).outline[::40].tolist(),
            "size": surface.domain.size,
            "minima": surface.starred,
            "minimum": surface.minimum,
            "known": surface.known,
            "tolerance": task.tolerance,
            "floor": task.floor,
            "code": javascript.surface(task),
        }

    def _data(self) -> dict[str, Any] | None:
        task, count = self.task, self.row_count
        if not count:
            return None
        usual = min(count, _USUAL_BATCH, MAX_DRAWN_ROWS // 3 // task.steps)
        most = max(task.batch_size or 1, usual)
        return {
            "count": count,
            "batch": task.batch_size or count,
            "cells": javascript.packed(task.surface.function.table.T, "<f8"),
            "order": samples.rows([self.tuning.experiment.seed], task.steps, count, most),
        }


def _title(task: Task, *, qualified: bool = True) -> str:
    surface = task.surface
    name = "Formula" if surface.name == surface.formula else surface.name
    return surface.qualified(name) if qualified else name


def _check_fit(task: Task) -> None:
    function = task.surface.function
    if function.table is None and function.speed != Speed.TRACED:
        raise InputError(
            f"{function.formula} cannot be traced, so it cannot run in a page; "
            "every other command takes it"
        )
    if function.table is not None and function.table.size > MAX_CELLS:
        raise InputError(f"in a page, rows x columns of data is over the limit of {MAX_CELLS:,}")
    if task.steps * (task.batch_size or 0) > MAX_DRAWN_ROWS:
        raise InputError(f"in a page, steps x batch size is over the limit of {MAX_DRAWN_ROWS:,}")
