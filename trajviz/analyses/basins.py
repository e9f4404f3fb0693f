"""`basins`: which minimum each start leads to, and how fast."""

from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from trajviz.analyses import prepared
from trajviz.analyses.mapped import Mapped
from trajviz.config.sweeps import Basins
from trajviz.errors import InputError
from trajviz.io.tables import Table, percent
from trajviz.studies import population
from trajviz.studies.basins import Elsewhere, Minima, basins

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from trajviz.plotting.basin_map import BasinImage
    from trajviz.plotting.layout import Layout

MAX_CELLS = 110_000_000


class BasinMap(Mapped):
    """`start` has shape (N, N, 2), by row y and column x. `final` has shape (optimizers, N, N, 2),
    and `basin` and `steps` (optimizers, N, N). A basin is a row of `minima.points`, or `Elsewhere`.
    """

    def __init__(self, experiment: Basins) -> None:
        super().__init__(experiment)
        side, count = experiment.grid, len(self.optimizers)
        if count * side**2 > MAX_CELLS:
            raise InputError(f"optimizers x grid^2 is over the limit of {MAX_CELLS:,}")
        population.check_work(count * side**2, experiment.steps)
        self.tune()
        self.region = population.region(self.task)
        self.minima = Minima.of(self.task)
        starts = self.region.cells(side)
        self.start = np.moveaxis(starts, 0, -1)
        self.final = np.empty((count, side, side, 2))
        self.basin = np.empty((count, side, side), np.int16)
        self.steps = np.empty((count, side, side), np.float32)
        for index, optimizer in enumerate(self.optimizers):
            found = basins(
                self.task, optimizer, self.minima, starts.reshape(2, -1), experiment.seed
            )
            self.final[index].reshape(-1, 2).T[:] = found["final"]
            self.basin[index].flat, self.steps[index].flat = found["basin"], found["steps"]

    @cached_property
    def shares(self) -> list[dict[str, float]]:
        """For each optimizer, the share of the valid starts that end in each way."""
        rows = []
        for basin in self.basin:
            counts = np.bincount(basin.ravel() + len(Elsewhere), minlength=len(Elsewhere))
            elsewhere, found = np.split(counts / max(1, counts[1:].sum()), [len(Elsewhere)])
            best, local = np.split(found, [self.minima.best])
            name = "global minimum" if self.task.surface.known else "lowest found"
            rest = {str(kind): float(elsewhere[kind]) for kind in list(Elsewhere)[:-1]}
            rows.append({name: float(best.sum()), "local minimum": float(local.sum()), **rest})
        return rows

    def method(self) -> str:
        side = self.experiment.grid
        return f"{self.task.summary(f'each of {side} x {side} starts')}. {self.tuning}"

    def table(self) -> Table:
        rows = [
            [
                optimizer.label,
                optimizer.rate_text.removeprefix("lr "),
                *map(percent, shares.values()),
            ]
            for optimizer, shares in zip(self.optimizers, self.shares, strict=True)
        ]
        local = len(self.minima.points) - self.minima.best
        note = f"{self.method()} Other local minima found: {local}."
        return Table(
            ["optimizer", "lr", *self.shares[0]], rows, prepared.goal_text(self.task), note
        )

    def caption(self) -> str:
        return (
            f"Basins of attraction on {self.task.surface.name}. Hue gives the minimum that a start "
            f"leads to, and a darker shade fewer steps. {self.method()} "
            f"{prepared.settings_text(self.optimizers)}"
        )

    def records(self) -> list[dict[str, Any]]:
        return [
            {"optimizer": optimizer.key, "lr": optimizer.rate, **shares}
            for optimizer, shares in zip(self.optimizers, self.shares, strict=True)
        ]

    def arrays(self) -> dict[str, Any]:
        return {
            "optimizer": [optimizer.key for optimizer in self.optimizers],
            "lr": [optimizer.rate for optimizer in self.optimizers],
            "minima": self.minima.points,
            **{name: getattr(self, name) for name in ("start", "final", "basin", "steps")},
        }

    def _image(self) -> "BasinImage":
        from trajviz.plotting.basin_map import BasinImage

        return BasinImage(self.task, self.region, self.minima, self.basin, self.steps, self.style)

    def draw(self, layout: "Layout") -> None:
        titles = [optimizer.rated_label for optimizer in self.optimizers]
        self._image().draw(layout, titles)
        layout.text(self.method())

    def draw_on(self, ax: "Axes", index: int = 0) -> "Axes":
        self._image().draw_map(ax, index)
        return ax
