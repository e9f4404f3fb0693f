"""Measured convergence rates, beside the rates that theorems guarantee."""

from typing import TYPE_CHECKING

import numpy as np

from trajviz.analyses import prepared
from trajviz.analyses.report import Report
from trajviz.config.composed import Rates
from trajviz.io.tables import Table, short
from trajviz.studies import stationarity

if TYPE_CHECKING:
    from trajviz.plotting.layout import Layout

_MEASURES = {
    "squared-gradient": "least mean squared gradient",
    "gradient-mapping": "mean gradient mapping",
}


class MeasuredRates(Report):
    """`curves` holds each optimizer's measure after 1, 2, ... steps."""

    def __init__(self, experiment: Rates) -> None:
        self.prepared = ready = prepared.prepare(experiment, traced=True)
        self.experiment, self.task, self.optimizers = ready.experiment, ready.task, ready.optimizers
        seeds = range(experiment.seed, experiment.seed + experiment.seeds)
        self.curves = [
            stationarity.measure(self.task, optimizer, seeds, experiment.measure)
            for optimizer in self.optimizers
        ]
        steps = np.arange(1.0, experiment.steps + 1)
        shapes = [stationarity.BOUNDS[name] for name in experiment.bounds]
        self.bounds = {name: shape(steps) for name, shape in shapes}

    def method(self) -> str:
        origin = (
            f"{self.experiment.seeds} seeds from {prepared.point_text(self.task.surface.start)}"
        )
        caveat = " A bound allows any faster decay, and its height here is arbitrary."
        return (
            f"{', '.join([origin, *self.task.conditions()])}. {self.prepared.tuning_text()} "
            f"Slopes are fitted over the last decade of steps.{caveat * bool(self.bounds)}"
        )

    def table(self) -> Table:
        rows = [
            [optimizer.label, short(curve[-1]), short(stationarity.slope(curve), ".2f")]
            for optimizer, curve in zip(self.optimizers, self.curves, strict=True)
        ]
        for name, shape in self.bounds.items():
            rows.append([f"upper bound {name}", "", short(stationarity.slope(shape), ".2f")])
        headers = [
            "curve",
            f"{_MEASURES[self.experiment.measure]} at T = {self.task.steps}",
            "slope",
        ]
        return Table(headers, rows, prepared.goal_text(self.task), self.method())

    def caption(self) -> str:
        subject = f"The {_MEASURES[self.experiment.measure]} on {self.task.surface.name}."
        return f"{subject} {self.method()} {prepared.settings_text(self.optimizers)}"

    def draw(self, layout: "Layout") -> None:
        from trajviz.plotting.decay import draw_decay
        from trajviz.plotting.layout import Margins
        from trajviz.plotting.pens import pens
        from trajviz.plotting.scene import fit_title

        style, margins = layout.style, Margins(4.7, 1.2)
        ax = layout.axes(min(0.8 * layout.inner_width(margins), 21 * style.em), margins)
        fit_title(ax, layout.heading(self.task.surface.title), layout.inner_width(margins), style)
        ax.set_ylabel(_MEASURES[self.experiment.measure])
        made = pens([optimizer.source for optimizer in self.optimizers], style)
        lines, bounds = draw_decay(ax, self.curves, made, self.bounds, style)
        slopes = [f"{row[0]}: slope {row[2].replace('-', '−')}" for row in self.table().rows]
        layout.legend(lines, [*slopes[: len(self.curves)], *bounds])
        layout.text(self.method())
