"""`basins`: which minimum each start leads to, and how fast."""

from enum import IntEnum
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from trajviz.analyses import setup
from trajviz.analyses.report import Report, settings_text
from trajviz.config.sweeps import Basins
from trajviz.engine.outcomes import DECISIVE, RESTING, BatchResult, Outcome
from trajviz.engine.pace import Work
from trajviz.engine.sweep import check_work, sweep
from trajviz.engine.task import Batch
from trajviz.errors import InputError
from trajviz.io.tables import Table, percent
from trajviz.optimizers.settings import joined
from trajviz.surfaces.minima import Minima
from trajviz.tracing import Array
from trajviz.tuning import many_starts
from trajviz.tuning.stored import Tuning

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from trajviz.plotting.basin_map import BasinImage
    from trajviz.plotting.layout import Layout

MAX_CELLS = 110_000_000


class Elsewhere(IntEnum):
    """The basin of a start that leads to no minimum. The others are positions in `Minima`."""

    SETTLED = -1
    MOVING = -2
    DIVERGED = -3
    UNDEFINED = -4
    EXCLUDED = -5


_GREYS = {
    Elsewhere.SETTLED: ("stalled elsewhere", 0.42),
    Elsewhere.MOVING: ("still moving", 0.13),
    Elsewhere.DIVERGED: ("diverged", 0.92),
    Elsewhere.UNDEFINED: ("gradient undefined", 0.66),
    Elsewhere.EXCLUDED: ("not a valid start", 0.0),
}
"""What each is called, and how dark it is drawn."""
_BY_OUTCOME = np.array([Elsewhere.SETTLED, *list(Elsewhere)[:4]], dtype=np.int16)


class BasinMap(Report[Basins]):
    """`start` has shape (N, N, 2), by row y and column x. `final` has shape (optimizers, N, N, 2),
    and `basin` and `steps` (optimizers, N, N). A basin is a row of `minima.points`, or `Elsewhere`.
    """

    names_surface = True

    def __init__(self, experiment: Basins) -> None:
        saved = setup.loaded(experiment)
        task, region = setup.over_region(saved)
        self.task, self.region, self._turned = task, region.upright, region
        named = setup.make_optimizers(experiment.optimizers, task)
        side, count = experiment.grid, len(named)
        if count * side**2 > MAX_CELLS:
            raise InputError(f"optimizers x grid^2 is over the limit of {MAX_CELLS:,}")
        budget = many_starts.budget_for([task], named)
        check_work(count * (side**2 + budget.runs), experiment.steps)
        searches = [many_starts.search(task, o, region, experiment.seed, budget) for o in named]
        mapping = [Work(task, optimizer, side**2) for optimizer in named]
        self.tuning = Tuning.of(saved, named, searches, budget.__str__, mapping)
        self.experiment, self.optimizers = self.tuning.experiment, self.tuning.optimizers
        self.minima = Minima.of(task.surface, task.constraint, task.tolerance)
        starts = self.region.cells(side)
        self.start = np.moveaxis(starts, 0, -1)
        self.final = np.empty((count, side, side, 2))
        self.basin = np.empty((count, side, side), np.int16)
        self.steps = np.empty((count, side, side), np.float32)
        for index, optimizer in enumerate(self.optimizers):
            batch = Batch(task, optimizer, starts.reshape(2, -1), seeds=[experiment.seed])
            found = sweep(batch, self._classified, DECISIVE | RESTING)
            self.final[index].reshape(-1, 2).T[:] = found["final"]
            self.basin[index].flat, self.steps[index].flat = found["basin"], found["steps"]

    def _classified(self, result: BatchResult) -> dict[str, Array]:
        """Each run's `final` point, its `basin`, and the `steps` that it took to get there."""
        outcome, minima = result.outcome, self.minima
        basin = _BY_OUTCOME[outcome]
        goals = {Outcome.REACHED: minima.points[: minima.best], Outcome.SETTLED: minima.points}
        for kind, points in goals.items():
            runs = np.flatnonzero(outcome == kind)
            if len(points):
                x, y = result.final[:, runs]
                distances = np.abs(x - points[:, :1]) + np.abs(y - points[:, 1:])
                near = distances.min(axis=0) < self.task.surface.domain.size / 100
                found = near | (kind == Outcome.REACHED)
                basin[runs] = np.where(found, distances.argmin(axis=0), Elsewhere.SETTLED)
        basin[~(self.task.admits(result.start) & self._turned.holds(result.start))] = (
            Elsewhere.EXCLUDED
        )
        steps = np.where(result.reached, result.reached_at, result.records["moved_at"])
        return {
            "final": np.where(result.failed | (basin == Elsewhere.EXCLUDED), np.nan, result.final),
            "basin": basin,
            "steps": np.where(basin >= 0, steps, np.nan).astype(np.float32),
        }

    @property
    def subject(self) -> str:
        return self.task.surface.stem

    @cached_property
    def shares(self) -> list[dict[str, float]]:
        """For each optimizer, the share of the valid starts that end in each way."""
        rows = []
        for basin in self.basin:
            counts = np.bincount(basin.ravel() + len(Elsewhere), minlength=len(Elsewhere))
            elsewhere, found = np.split(counts / max(1, counts[1:].sum()), [len(Elsewhere)])
            best, local = np.split(found, [self.minima.best])
            name = "global minimum" if self.task.surface.known else "lowest found"
            rest = {_GREYS[kind][0]: float(elsewhere[kind]) for kind in list(Elsewhere)[:-1]}
            rows.append({name: float(best.sum()), "local minimum": float(local.sum()), **rest})
        return rows

    def method(self) -> str:
        side = self.experiment.grid
        problem = self.task.summary(f"each of {side} x {side} starts")
        return f"{problem}. {self.tuning} {self.task.surface.caveat}".strip()

    def table(self) -> Table:
        rows = [
            [optimizer.label, optimizer.rate_cell, further, *map(percent, shares.values())]
            for optimizer, further, shares in zip(
                self.optimizers, self.tuning.further, self.shares, strict=True
            )
        ]
        local = len(self.minima.points) - self.minima.best
        note = f"{self.method()} Other local minima found: {local}."
        headers = ["optimizer", "lr", "also tuned", *self.shares[0]]
        return Table(headers, rows, self.task.surface.description, note)

    def description(self) -> str:
        return (
            f"Basins of attraction on {self.task.surface.label}. Hue gives the minimum that a "
            f"start leads to, and a darker shade fewer steps. {self.method()} "
            f"{settings_text(self.optimizers)}"
        )

    def records(self) -> list[dict[str, Any]]:
        return [
            {"optimizer": o.key, "lr": o.rate, **shares, "settings": joined(o.settings)}
            for o, shares in zip(self.optimizers, self.shares, strict=True)
        ]

    def arrays(self) -> dict[str, Any]:
        return {
            "optimizer": [optimizer.key for optimizer in self.optimizers],
            "lr": [optimizer.rate or np.nan for optimizer in self.optimizers],
            "settings": [joined(optimizer.settings) for optimizer in self.optimizers],
            "minima": self.minima.points,
            **{name: getattr(self, name) for name in ("start", "final", "basin", "steps")},
        }

    def _image(self) -> "BasinImage":
        from trajviz.plotting.basin_map import BasinImage

        return BasinImage(
            self.task, self.region, self.minima, self.basin, self.steps, _GREYS, self.style
        )

    def draw(self, layout: "Layout") -> None:
        titles = [optimizer.rated_label for optimizer in self.optimizers]
        self._image().draw(layout, titles, self.tuning.further)
        layout.note(self.method())

    def draw_on(self, ax: "Axes", index: int = 0) -> "Axes":
        self._image().draw_map(ax, index)
        return ax
