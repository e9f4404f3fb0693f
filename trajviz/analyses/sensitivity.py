"""`sensitivity`: the result against one parameter or two."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from trajviz.analyses import setup
from trajviz.analyses.report import Report, settings_text
from trajviz.config.sweeps import Sensitivity
from trajviz.engine.outcomes import Outcome
from trajviz.engine.pace import Work
from trajviz.engine.sweep import check_work, sweep
from trajviz.engine.task import Batch, Task
from trajviz.errors import InputError
from trajviz.io.tables import Table, percent
from trajviz.optimizers import specs
from trajviz.optimizers.settings import joined
from trajviz.optimizers.stepper import Stacking, Stepper
from trajviz.surfaces.surface import point_text
from trajviz.tracing import Array
from trajviz.tuning import many_starts, space
from trajviz.tuning.space import Variation
from trajviz.tuning.stored import Search, Tuning

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from trajviz.plotting.layout import Layout
    from trajviz.plotting.response import GapMap

MAX_RUNS = 20_000_000

_MEASURES = ("gap", "reached", "diverged", "undefined")


@dataclass(frozen=True)
class Response:
    """Each array has one axis per varied parameter, and sums up the starts."""

    optimizer: Stepper
    axes: Mapping[str, Array]
    gap: Array
    """The median final |f - f*|: infinite where at least half of the runs fail."""
    reached: Array
    diverged: Array
    undefined: Array
    """Shares of the starts."""

    @classmethod
    def measure(
        cls, task: Task, optimizer: Stepper, axes: Mapping[str, Array], starts: Array, seed: int
    ) -> "Response":
        settings = np.meshgrid(*axes.values(), indexing="ij")
        batch = Batch.reported(task, optimizer, starts, seed).for_each(
            dict(zip(axes, settings, strict=True))
        )
        ends = sweep(batch, lambda r: {"outcome": r.outcome.astype(np.int8), "gap": r.distance})
        outcome, gap = (ends[name].reshape(*settings[0].shape, -1) for name in ("outcome", "gap"))
        kinds = Outcome.REACHED, Outcome.DIVERGED, Outcome.UNDEFINED
        shares = [np.mean(outcome == kind, axis=-1) for kind in kinds]
        return cls(optimizer, axes, np.median(gap, axis=-1), *shares)

    def setting_at(self, flat_index: int) -> dict[str, float]:
        place = np.unravel_index(flat_index, self.gap.shape)
        return {name: float(v[i]) for (name, v), i in zip(self.axes.items(), place, strict=True)}


class SensitivityMap(Report[Sensitivity]):
    """`responses` holds a `Response` for each optimizer.

    Unless the rate is varied, each optimizer is tuned first, and varied about its best setting.
    """

    names_surface = True

    def __init__(self, experiment: Sensitivity) -> None:
        self.experiment = setup.loaded(experiment)
        task, region = setup.over_region(self.experiment, experiment.start)
        self.task, named = task, setup.make_optimizers(experiment.optimizers, task, experiment.vary)
        self.variations = [Variation.parse(text, named) for text in experiment.vary]
        named = self._having_the_parameters(named)
        if experiment.start:
            self.starts = np.transpose(experiment.start)
        else:
            self.starts = many_starts.random_starts(
                task, region, experiment.starts, experiment.seed
            )
        axes = list(map(self._axes, named))
        runs = self.starts.shape[1] * max(math.prod(map(len, each.values())) for each in axes)
        if runs > MAX_RUNS:
            raise InputError(f"settings x starts is over the limit of {MAX_RUNS:,}")
        budget = many_starts.budget_for([task], named)
        check_work((runs + budget.runs) * len(axes), experiment.steps)
        self.varies_rate = all(o.rate_name in a for o, a in zip(named, axes, strict=True))
        searches = [
            Search(task, o, None)
            if self.varies_rate
            else many_starts.search(task, o, region, experiment.seed, budget)
            for o in named
        ]
        mapping = [Work(task, o, runs, _stacks(o, a)) for o, a in zip(named, axes, strict=True)]
        self.tuning = Tuning.of(self.experiment, named, searches, budget.__str__, mapping)
        self.experiment, self.optimizers = self.tuning.experiment, self.tuning.optimizers
        self.responses = [
            Response.measure(task, optimizer, each, self.starts, experiment.seed)
            for optimizer, each in zip(self.optimizers, axes, strict=True)
        ]

    @property
    def subject(self) -> str:
        return self.task.surface.stem

    @property
    def labels(self) -> list[str]:
        """Each optimizer's name, with the values that it keeps while others vary."""
        labels = []
        for response, found in zip(self.responses, self.tuning.found, strict=True):
            optimizer = response.optimizer
            kept = {
                k: v for k, v in found[0].items() if k not in (*response.axes, optimizer.rate_name)
            }
            name = (
                optimizer.label if optimizer.rate_name in response.axes else optimizer.rated_label
            )
            labels.append(", ".join(filter(None, [name, joined(kept, ", ")])))
        return labels

    def _having_the_parameters(self, named: list[Stepper]) -> list[Stepper]:
        """Of a group, those to which the question applies. Named ones must all qualify."""
        names = [variation.name for variation in self.variations]
        if len(set(names)) < len(names):
            raise InputError(f"{names[0]} is varied twice")
        having = [o for o in named if all(v.parameter(o) for v in self.variations)]
        lacking = [optimizer.label for optimizer in named if optimizer not in having]
        grouped = specs.names_group(self.experiment.optimizers or ["default"])
        if lacking and not (grouped and having):
            raise InputError(f"{lacking[0]} does not have {' and '.join(names)} to vary")
        return having

    def _axes(self, optimizer: Stepper) -> dict[str, Array]:
        axes = {}
        count = self.experiment.grid or (160 if len(self.variations) == 1 else 48)
        low, high = space.rate_range(self.task, self.starts)
        for variation in self.variations:
            parameter = variation.parameter(optimizer)
            assert parameter
            usual = (100 * low, high / 3) if parameter.name == optimizer.rate_name else None
            axes[parameter.name] = variation.values(optimizer, count, usual)
        return axes

    def method(self) -> str:
        task, count = self.task, self.starts.shape[1]
        drawn = point_text(self.starts[:, 0]) if count == 1 else f"{count} random starts"
        origin = "" if self.experiment.start else drawn
        tuning = self.tuning.remarks if self.varies_rate else self.tuning
        return f"{task.summary(origin)}. {tuning}".strip()

    def table(self) -> Table:
        rows = []
        for label, response in zip(self.labels, self.responses, strict=True):
            best = int(response.gap.argmin())
            failing = ~np.isfinite(response.gap)
            row = [
                label,
                "-" if failing.all() else joined(response.setting_at(best), ", "),
                self.task.gap_text(response.gap.flat[best]),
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
        return Table(headers[: len(rows[0])], rows, self.task.surface.description, note)

    def description(self) -> str:
        names = " and ".join(variation.name for variation in self.variations)
        return (
            f"The median final gap on {self.task.surface.label} against {names}. {self.method()} "
            f"Apart from {names}: {settings_text(self.optimizers)}"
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

    def _maps(self) -> list["GapMap"]:
        from trajviz.plotting.response import GapMap

        pairs = zip(self.labels, self.responses, strict=True)
        return [GapMap(label, r.optimizer, r.axes, r.gap) for label, r in pairs]

    def draw(self, layout: "Layout") -> None:
        from trajviz.plotting import response

        response.draw(layout, self.task, self._maps())
        layout.note(self.method())

    def draw_on(self, ax: "Axes", index: int = 0) -> "Axes":
        from trajviz.plotting import response

        if len(self.variations) == 1:
            response.draw_curves(ax, self.task, self._maps(), self.style)
        else:
            response.draw_heat_map(ax, self.task, self._maps(), index, self.style)
        return ax


def _stacks(optimizer: Stepper, axes: Mapping[str, Array]) -> int:
    stacked = {optimizer.rate_name} if optimizer.stacking == Stacking.RATES else set()
    sizes = (len(values) for name, values in axes.items() if name not in stacked)
    return math.prod(sizes) if optimizer.stacking < Stacking.SETTINGS else 1
