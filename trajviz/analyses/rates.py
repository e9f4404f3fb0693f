"""`rates`: measured convergence rates, beside the rates that theorems guarantee."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from trajviz.analyses import setup
from trajviz.analyses.report import Report, settings_text
from trajviz.config.composed import Rates
from trajviz.engine import numpy_engine
from trajviz.engine.task import Batch, Task
from trajviz.errors import InputError
from trajviz.io.tables import Table, short
from trajviz.optimizers import Oracle
from trajviz.optimizers.stepper import Stepper
from trajviz.surfaces.surface import point_text
from trajviz.tracing import NUMPY, Array
from trajviz.tuning import one_start

if TYPE_CHECKING:
    from trajviz.plotting.layout import Layout

_MEASURES = {
    "squared-gradient": "least mean squared gradient",
    "gradient-mapping": "mean gradient mapping",
}
BOUNDS = {
    "log-square-root": ("ln T / T^(1/2)", lambda t: np.log(np.maximum(t, np.e)) / np.sqrt(t)),
    "cube-root": ("T^(-1/3)", lambda t: t ** (-1 / 3)),
    "fourth-root": ("T^(-1/4)", lambda t: t ** (-1 / 4)),
}
"""The shapes of the theorems' upper bounds, with their names."""


@np.errstate(all="ignore")
def stationarity(task: Task, optimizer: Stepper, seeds: Sequence[int], kind: str) -> Array:
    """A measure that a theorem bounds, after T = 1, 2, ... steps, averaged over noise seeds.

    "squared-gradient" is the least E||grad f||^2 so far. "gradient-mapping" is the mean so far of
    E||x - z|| / lr, where z is the projected step along the true gradient in the rule's metric.
    """
    oracles: list[Oracle] = []
    paths = numpy_engine.blocks(Batch.from_start(task, optimizer, seeds), oracles.append)
    series, done = np.full(task.steps, np.nan), 0
    for block in paths:
        if not oracles:
            break
        x = block[:2, : len(oracles)]  # The last point takes no step.
        gradient = task.surface.function.gradient(x)
        if kind == "squared-gradient":
            sizes = NUMPY.dot(gradient, gradient)
        else:
            shape = x[:, 0].shape if len(seeds) > 1 else (2,)
            metrics = [np.broadcast_to(oracle.metric, shape) for oracle in oracles]
            metric = np.stack(metrics, axis=1).reshape(x.shape)
            z = task.oracle().project(x - optimizer.rate * gradient / metric, metric)
            sizes = NUMPY.norm(x - z) / optimizer.rate
        oracles.clear()
        series[done : (done := done + len(sizes))] = sizes.mean(axis=1)
    if kind == "squared-gradient":
        return np.minimum.accumulate(series)
    return np.cumsum(series) / np.arange(1, len(series) + 1)


@np.errstate(all="ignore")
def slope(series: Array) -> float:
    """The exponent of T over the last decade of steps, by least squares on log-spaced points."""
    steps = np.unique(np.geomspace(max(1, len(series) / 10), len(series), 50).round().astype(int))
    x, y = np.log(steps), np.log(series[steps - 1])
    return float(np.sum((x - x.mean()) * y) / np.sum((x - x.mean()) ** 2))


class MeasuredRates(Report[Rates]):
    """`curves` holds each optimizer's measure after 1, 2, ... steps."""

    names_surface = True

    def __init__(self, experiment: Rates) -> None:
        saved = setup.loaded(experiment)
        self.task = task = setup.make_task(saved.surface, saved, saved.start)
        named = setup.make_optimizers(setup.traceable(saved.optimizers), task)
        if experiment.measure == "gradient-mapping" and not all(o.rate_name for o in named):
            raise InputError("the gradient mapping is defined only for optimizers with a rate")
        self.tuning = one_start.tuned(saved, task, named)
        self.experiment, self.optimizers = self.tuning.experiment, self.tuning.optimizers
        seeds = range(experiment.seed, experiment.seed + experiment.seeds)
        self.curves = [stationarity(task, o, seeds, experiment.measure) for o in self.optimizers]
        steps = np.arange(1.0, experiment.steps + 1)
        shapes = [BOUNDS[name] for name in experiment.bounds]
        self.bounds = {name: shape(steps) for name, shape in shapes}

    def method(self) -> str:
        origin = f"{self.experiment.seeds} seeds from {point_text(self.task.surface.start)}"
        caveat = " A bound allows any faster decay, and its height here is arbitrary."
        return (
            f"{', '.join([origin, *self.task.conditions()])}. {self.tuning} "
            f"Slopes are fitted over the last decade of steps.{caveat * bool(self.bounds)}"
        )

    def table(self) -> Table:
        rows = [
            [optimizer.label, short(curve[-1]), short(slope(curve), ".2f")]
            for optimizer, curve in zip(self.optimizers, self.curves, strict=True)
        ]
        for name, shape in self.bounds.items():
            rows.append([f"upper bound {name}", "", short(slope(shape), ".2f")])
        headers = [
            "curve",
            f"{_MEASURES[self.experiment.measure]} at T = {self.task.steps}",
            "slope",
        ]
        return Table(headers, rows, self.task.surface.description, self.method())

    def description(self) -> str:
        subject = f"The {_MEASURES[self.experiment.measure]} on {self.task.surface.label}."
        return f"{subject} {self.method()} {settings_text(self.optimizers)}"

    def draw(self, layout: "Layout") -> None:
        from trajviz.plotting.decay import draw_decay
        from trajviz.plotting.layout import Margins, fit_title
        from trajviz.plotting.pens import pens

        style, margins = layout.style, Margins(4.7, 1.2)
        ax = layout.axes(min(0.8 * layout.inner_width(margins), 21 * style.em), margins)
        fit_title(
            ax,
            layout.heading(layout.named(self.task.surface.title)),
            layout.inner_width(margins),
            style,
        )
        ax.set_ylabel(_MEASURES[self.experiment.measure])
        made = pens(self.optimizers, style)
        lines, bounds = draw_decay(ax, self.curves, made, self.bounds, style)
        slopes = [short(slope(curve), ".2f").replace("-", "−") for curve in self.curves]
        labels = [f"{o.label}: slope {s}" for o, s in zip(self.optimizers, slopes, strict=True)]
        layout.legend(lines, [*labels, *bounds])
        layout.note(self.method())
