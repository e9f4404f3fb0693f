"""`sensitivity`: the result against one parameter or two."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from trajviz.analyses import prepared
from trajviz.analyses.mapped import Mapped
from trajviz.config.sweeps import Sensitivity
from trajviz.errors import InputError
from trajviz.io.tables import Table, percent, short
from trajviz.optimizers.settings import joined
from trajviz.optimizers.specs import Optimizer
from trajviz.studies import population, tuning
from trajviz.studies.sensitivity import Response
from trajviz.studies.variations import Variation
from trajviz.tracing import Array

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from trajviz.plotting.layout import Layout

MAX_RUNS = 20_000_000


class SensitivityMap(Mapped):
    """`responses` holds a `Response` for each optimizer."""

    def __init__(self, experiment: Sensitivity) -> None:
        super().__init__(experiment)
        rules = [optimizer.rule for optimizer in self.optimizers]
        self.variations = [Variation.parse(text, rules) for text in experiment.vary]
        self.optimizers = self._having_the_parameters()
        if experiment.start:
            self.starts = np.array(experiment.start)[:, None]
        else:
            self.starts = population.random_starts(self.task, experiment.starts, experiment.seed)
        axes = [self._axes(optimizer) for optimizer in self.optimizers]
        runs = self.starts.shape[1] * max(math.prod(map(len, each.values())) for each in axes)
        if runs > MAX_RUNS:
            raise InputError(f"settings x starts is over the limit of {MAX_RUNS:,}")
        population.check_work(runs * len(axes), experiment.steps)
        self.varies_rate = all(o.tuned in a for o, a in zip(self.optimizers, axes, strict=True))
        self.tune(lambda _: not self.varies_rate)
        self.responses = [
            Response.measure(self.task, optimizer, each, self.starts, experiment.seed)
            for optimizer, each in zip(self.optimizers, axes, strict=True)
        ]

    def _having_the_parameters(self) -> list[Optimizer]:
        """Of the default set, those to which the question applies. Named ones must all qualify."""
        names = [variation.name for variation in self.variations]
        if len(set(names)) < len(names):
            raise InputError(f"{names[0]} is varied twice")
        having = [o for o in self.optimizers if all(v.parameter(o.rule) for v in self.variations)]
        lacking = [optimizer.label for optimizer in self.optimizers if optimizer not in having]
        if lacking and (self.experiment.optimizers or not having):
            raise InputError(f"{lacking[0]} does not have {' and '.join(names)} to vary")
        return having

    def _axes(self, optimizer: Optimizer) -> dict[str, Array]:
        rule, axes = optimizer.rule, {}
        count = self.experiment.grid or (160 if len(self.variations) == 1 else 48)
        low, high = tuning.rate_range(self.task, self.starts)
        for variation in self.variations:
            parameter = variation.parameter(rule)
            assert parameter
            usual = (10 * low, high / 3) if parameter.name == rule.tuned else None
            axes[parameter.name] = variation.values(rule, count, usual)
        return axes

    def method(self) -> str:
        task, count = self.task, self.starts.shape[1]
        origin = prepared.point_text(self.starts[:, 0]) if count == 1 else f"{count} random starts"
        return f"{task.summary(origin)}. {'' if self.varies_rate else self.tuning}".strip()

    def table(self) -> Table:
        rows = []
        for response in self.responses:
            best = int(response.gap.argmin())
            failing = ~np.isfinite(response.gap)
            row = [
                response.optimizer.label if self.varies_rate else response.optimizer.rated_label,
                "-" if failing.all() else joined(response.setting_at(best), ", "),
                short(response.gap.flat[best]),
                percent(float(np.mean(response.reached >= 0.5))),
                percent(float(np.mean(failing))),
            ]
            if failing.ndim == 1:
                row.append(joined(response.setting_at(failing.argmax())) if failing.any() else "-")
            rows.append(row)
        headers = [
            "optimizer",
            "lowest gap at",
            "gap",
            "settings that reach",
            "that fail",
            "first at",
        ]
        note = f"{self.method()} A setting reaches or fails if at least half of its runs do."
        return Table(headers[: len(rows[0])], rows, prepared.goal_text(self.task), note)

    def caption(self) -> str:
        names = " and ".join(variation.name for variation in self.variations)
        return (
            f"The median final gap on {self.task.surface.name} against {names}. {self.method()} "
            f"Apart from {names}: {prepared.settings_text(self.optimizers)}"
        )

    def records(self) -> list[dict[str, Any]]:
        names = [variation.name for variation in self.variations]
        return [
            {
                "optimizer": response.optimizer.key,
                **dict(zip(names, response.setting_at(index).values(), strict=True)),
                **{name: float(getattr(response, name).flat[index]) for name in _MEASURES},
            }
            for response in self.responses
            for index in range(response.gap.size)
        ]

    def arrays(self) -> dict[str, Any]:
        if len({response.gap.shape for response in self.responses}) > 1:
            raise InputError("the optimizers' ranges differ in length; give one, or write a CSV")
        axes = zip(*(response.axes.values() for response in self.responses), strict=True)
        return {
            "optimizer": [optimizer.key for optimizer in self.optimizers],
            "varied": [variation.name for variation in self.variations],
            **{f"values_{index}": np.array(values) for index, values in enumerate(axes)},
            **{name: np.array([getattr(r, name) for r in self.responses]) for name in _MEASURES},
        }

    def draw(self, layout: "Layout") -> None:
        from trajviz.plotting import response

        response.draw(layout, self.task, self.responses)
        layout.text(self.method())

    def draw_on(self, ax: "Axes", index: int = 0) -> "Axes":
        from trajviz.plotting import response

        if len(self.variations) == 1:
            response.draw_curves(ax, self.task, self.responses, self.style)
        else:
            response.draw_heat_map(ax, self.task, self.responses, index, self.style)
        return ax


_MEASURES = ("gap", "reached", "diverged", "undefined")
