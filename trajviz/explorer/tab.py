"""One surface of the page, with every optimizer tuned on it."""

from collections.abc import Sequence
from itertools import islice
from typing import Any

from trajviz.analyses import setup
from trajviz.config.explorer import Explore
from trajviz.config.surface_file import SurfaceFile
from trajviz.engine import minibatches
from trajviz.engine.task import Task
from trajviz.engine.trajectories import Runs
from trajviz.errors import InputError
from trajviz.explorer import javascript
from trajviz.io import files
from trajviz.plotting.views import view_of
from trajviz.surfaces import Speed
from trajviz.surfaces.constraints import Box
from trajviz.surfaces.surface import point_text
from trajviz.tuning import one_start

MAX_CELLS, MAX_DRAWN_ROWS = 20_000, 60_000
"""The numbers of data, and steps times batch size, that fit in a page of 1 MB."""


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
    def word(self) -> str:
        """The surface as a command line names it."""
        saved = self.tuning.experiment.surface
        if isinstance(self.given, str) and files.suffix_of(self.given) == "toml":
            return files.portable(self.given)
        return (
            "".join(saved.formula or saved.function)
            if isinstance(saved, SurfaceFile)
            else str(saved).strip()
        )

    @property
    def title(self) -> str:
        surface = self.task.surface
        return surface.qualified("Formula" if surface.name == surface.formula else surface.name)

    def describe(self) -> dict[str, Any]:
        task, surface = self.task, self.task.surface
        view, constraint = self.tuning.experiment.view, task.constraint
        return {
            "word": self.word,
            "title": self.title,
            "formula": surface.equation,
            "method": self._method(),
            "start": surface.start,
            "view": view_of(task, self.runs, view),
            "framed": view is not None,
            "variables": surface.axes,
            "domain": Box(surface.domain.scaled(1.001)).outline.tolist(),
            "constraint": constraint and constraint.outline.tolist(),
            "minima": surface.starred,
            "minimum": surface.minimum,
            "known": surface.known,
            "tolerance": task.tolerance,
            "floor": task.floor,
            "values": [list(map(float, o.rule.numbers.values())) for o in self.optimizers],
            **javascript.surface(task),
            "data": _data(task, self.tuning.experiment.seed),
        }

    def _method(self) -> str:
        task, surface = self.task, self.task.surface
        problem = task.summary(point_text(surface.start))
        return (
            f"Opens with {problem}. {self.tuning} "
            "Rates stay as they are when the start or the noise changes. "
            f"{task.criterion}"
        )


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


def _data(task: Task, seed: int) -> dict[str, Any] | None:
    """The rows, and for each step the numbers of those in its two minibatches."""
    table, size = task.surface.function.table, task.batch_size
    if table is None:
        return None
    drawn = minibatches.rows([seed], table.shape[1], size, task.steps) if size else ()
    return {
        "count": table.shape[1],
        "cells": javascript.packed(table.T, "<f8"),
        "order": javascript.packed(list(islice(drawn, task.steps)), "<u2"),
    }
