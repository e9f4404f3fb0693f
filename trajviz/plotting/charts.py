"""A side panel: one quantity by step or, where steps differ in cost, by evaluations."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from trajviz.config.paths import PathFigure
from trajviz.engine import quantities
from trajviz.engine.outcomes import Outcome
from trajviz.engine.quantities import Quantity
from trajviz.engine.task import Task
from trajviz.engine.trajectories import Runs, Trajectory
from trajviz.plotting import typography
from trajviz.plotting.layout import Margins
from trajviz.plotting.paths import MILESTONES, thinned
from trajviz.plotting.pens import Pen
from trajviz.plotting.style import Style
from trajviz.surfaces import Lowest
from trajviz.tracing import Array

_HUGE = 1e290
_AFTER = 1.25  # The axis goes on so far past the last arrival.


@dataclass(frozen=True)
class Timeline:
    """The horizontal axis that all side panels share."""

    by_cost: bool
    logarithmic: bool
    end: int

    @classmethod
    def of(cls, task: Task, runs: Sequence[Runs], figure: PathFigure) -> "Timeline":
        by_cost = figure.along == "evaluations" if figure.along else any(r.costly for r in runs)
        logarithmic = figure.command == "animate" if figure.log_time is None else figure.log_time
        steps = max(task.steps, *(len(each.points) - 1 for each in runs))

        def needs(trajectory: Trajectory) -> float:
            """A run that gets nowhere does not stretch the axis far."""
            times = trajectory.spent if by_cost else np.arange(len(trajectory.points))
            last = (
                times[-1]
                if figure.command == "animate"
                else _AFTER * times[_last_news(task, trajectory)]
            )
            if trajectory.outcome == Outcome.REACHED:
                return min(last, max(times[-1], steps))
            return min(last, times[-1] if not trajectory.failed else steps, 2 * steps)

        end = max(needs(trajectory) for each in runs for trajectory in each.trajectories)
        return cls(by_cost, logarithmic, figure.until or max(round(end), min(steps, 10)))

    def places(self, runs: Runs, steps: Array) -> Array:
        """Where these steps lie; for the evaluations of several seeds, their median."""
        if not self.by_cost:
            return steps
        return np.median(
            [t.spent[np.minimum(steps, len(t.spent) - 1)] for t in runs.trajectories], axis=0
        )

    def draw(self, ax: Axes, count: int) -> None:
        ax.set_xlabel("evaluations" if self.by_cost else "step")
        if self.logarithmic:
            ax.set_xscale("function", functions=(np.arcsinh, np.sinh))
            decades = range(0, len(str(self.end)), 1 + len(str(self.end)) // 6)
            ax.set_xticks(
                [0, *(10**k for k in decades)],
                [
                    "0",
                    *(
                        typography.power_of_ten(10**k) if self.end > 9999 else str(10**k)
                        for k in decades
                    ),
                ],
            )
        else:
            typography.mark_linear(ax.xaxis, 0, self.end, count, whole=True)
        ax.set_xlim(-0.015 * (1 if self.logarithmic else self.end), self.end)


def _last_news(task: Task, trajectory: Trajectory) -> int:
    """The step at which a run arrived, failed or came to rest, or else its last."""
    last = len(trajectory.points) - 1
    if trajectory.outcome == Outcome.SETTLED:
        away = np.abs(trajectory.values - trajectory.values[-1]) > task.tolerance
        return min(last, np.flatnonzero(away).max(initial=0) + 1)
    return last if trajectory.at is None else min(last, trajectory.at)


class Chart:
    """The curves of some runs, on axes that suit them all. Each start has its own curve."""

    def __init__(self, name: str, task: Task, runs: Sequence[Runs], timeline: Timeline) -> None:
        self.task, self.timeline = task, timeline
        self.runs = [each for group in runs for each in group.by_start]
        optimizers = [each.optimizer for each in runs if each.optimizer]
        self.quantity: Quantity = quantities.named(name, task, optimizers)
        ends = [t.values[-1] for each in runs for t in each.trajectories]
        below = any(end < task.surface.minimum - task.tolerance for end in ends)
        if self.quantity.name == "gap" and (below or task.surface.lowest == Lowest.NONE):
            self.quantity = quantities.named("value", task, [])._replace(title="Convergence")
        self._series = {id(each): self.quantity.series(each) for each in self.runs}

    def quartiles(self, runs: Runs) -> Array:
        """Over seeds, shape (3, steps + 1). A seed that has failed ranks above all others."""
        least = self.quantity.floor or -_HUGE
        curves = [curve.clip(least, _HUGE) for curve in self._series[id(runs)]] or [
            np.full(1, np.nan)
        ]
        if len(curves) == 1:
            return np.array(curves * 3)
        table = np.full((len(curves), max(map(len, curves))), _HUGE)
        for row, curve in zip(table, curves, strict=True):
            row[: len(curve)] = np.r_[curve[0], np.nan_to_num(curve[1:], nan=_HUGE)]
        return np.quantile(table, [0.25, 0.5, 0.75], axis=0, method="inverted_cdf")

    def _limit(self, runs: Runs) -> Array:
        sharp = self.quantity.name == "sharpness"
        return quantities.stability_limit(self.task, runs.optimizer) if sharp else None

    @cached_property
    def _shown(self) -> tuple[Array, Array, bool]:
        """The first values, all that the axis should hold, and whether any run failed."""
        firsts, values, failed = [], [], False
        for runs in self.runs:
            quartiles = self.quartiles(runs)
            shown = quartiles[
                :, self.timeline.places(runs, np.arange(quartiles.shape[1])) <= self.timeline.end
            ].T
            shown = shown[np.abs(shown) < _HUGE]
            broken = runs.trajectories[len(runs.trajectories) // 2].failed
            firsts += shown[:1].tolist()
            if not broken:
                values.append(shown)
            elif self.quantity.floor:  # What it reached before it blew up.
                values.append(shown[shown <= shown[:1].max(initial=-np.inf)])
            failed |= broken
            if (limit := self._limit(runs)) is not None and limit.min() < 4 * shown.max(initial=0):
                values.append(limit.min(keepdims=True))
        return np.array(firsts or [1.0]), np.concatenate([firsts or [1.0], *values]), failed

    @cached_property
    def logarithmic(self) -> bool:
        values, open_to_it = self._shown[1], self.quantity.title in ("State", "Sharpness")
        return self.quantity.floor > 0 or (
            open_to_it and bool(values.max() > 100 * values.min() > 0)
        )

    @cached_property
    def limits(self) -> tuple[float, float]:
        """Set by the starts and the runs that did not fail, so that a blow-up leaves the frame."""
        (firsts, values, failed), name = self._shown, self.quantity.name
        low, high = values.min(), values.max()
        if self.logarithmic:
            high = min(high, 1e4 * firsts.max()) if name == "gap" else high
            high *= 100 if failed else 3
            low = (
                max(low, 1e-4 * self.task.tolerance)
                if name == "gap" and self.timeline.end < self.task.steps
                else low
            )
            return max(min(low / 2, high / 300), high * 1e-40 * (name != "gap")), high
        if name == "value":
            low = min(low, self.task.surface.minimum)
            high = min(high, 2 * firsts.max() - low)
        span = (high - low) if high - low > 1e-9 * abs(low) else abs(low) or 1.0
        return low - 0.06 * span, high + 0.06 * span

    @property
    def margins(self) -> Margins:
        labels = (typography.number(v) for v in typography.ticks(*self.limits, 6))
        left = 4.9 if self.logarithmic else 2.6 + 0.6 * max(map(len, labels), default=1)
        return Margins(left, max(1.3, 0.5 + 0.32 * len(str(self.timeline.end))))

    def draw_frame(self, ax: Axes, style: Style, across: int = 6, up: int = 6) -> None:
        low, high = self.limits
        ax.spines[["top", "right"]].set_visible(False)
        self.timeline.draw(ax, across)
        if self.logarithmic:
            ax.set_yscale("log")
            typography.mark_log(ax.yaxis, low, high, up + 1)
        else:
            typography.mark_linear(ax.yaxis, low, high, up)
        typography.name_axis(ax.yaxis, self.quantity.label)
        ax.set_ylim(low, high)
        guide: dict[str, Any] = dict(
            color=style.theme.muted, linewidth=0.5 * style.scale, dashes=(1.5, 3)
        )
        if self.quantity.guide is not None:
            ax.add_artist(Line2D(ax.get_xlim(), [self.quantity.guide] * 2, zorder=1, **guide))

    def curve(self, runs: Runs) -> tuple[Array, Array, Array]:
        """The steps that are worth drawing, their places, and the quartiles there."""
        quartiles = self.quartiles(runs)
        within = (
            self.timeline.places(runs, np.arange(quartiles.shape[1])).searchsorted(
                self.timeline.end
            )
            + 1
        )
        steps = thinned(np.nan_to_num(quartiles[1, :within, None]))
        return steps, self.timeline.places(runs, steps), quartiles[:, steps]

    def draw_limit(self, ax: Axes, runs: Runs, pen: Pen) -> None:
        if (limit := self._limit(runs)) is not None:
            steps = np.linspace(0, len(limit) - 1, 300).round().astype(int)
            line = pen.line(linewidth=0.5 * pen.width, linestyle=(0, (5, 3)), zorder=2, gid="limit")
            line.set_data(self.timeline.places(runs, steps), limit[steps])
            ax.add_artist(line)

    def draw_curve(self, ax: Axes, runs: Runs, pen: Pen) -> None:
        """With several seeds, their median and a band between the quartiles."""
        steps, across, (low, middle, high) = self.curve(runs)
        self.draw_limit(ax, runs, pen)
        marked = np.isin(steps, MILESTONES) & (
            self.timeline.logarithmic | (across >= self.timeline.end / 20)
        )
        line = pen.thinned(0.8).line(markevery=np.flatnonzero(marked).tolist(), label=runs.label)
        # A curve that swings at most steps would fill a solid block at the usual width.
        changes = np.diff(middle)
        swings = np.diff(np.sign(changes[np.abs(changes) > 0.05 * np.abs(middle[1:])]))
        if np.count_nonzero(swings) > 150:
            line.set(linewidth=0.3 * pen.width**0.5, linestyle="-", alpha=0.8 * pen.alpha, zorder=2)
        line.set_data(across, middle)
        ax.add_artist(line)
        finite = np.flatnonzero(np.isfinite(middle))
        if len(runs.trajectories) > 1:
            band: dict[str, Any] = dict(
                color=pen.colour, alpha=0.2 * pen.alpha, linewidth=0, rasterized=True
            )
            ax.fill_between(across, low, high, **band)
        elif runs.trajectories[0].failed and len(finite) and across[-1] <= self.timeline.end:
            ax.add_artist(pen.cross(across[finite[-1]], np.clip(middle[finite[-1]], *self.limits)))
