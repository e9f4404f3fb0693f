"""The convergence panel: the gap f - f* by step or, where steps differ in cost, by evaluations."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from trajviz.engine.outcomes import Outcome
from trajviz.engine.task import Task
from trajviz.engine.trajectories import Runs, Trajectory
from trajviz.plotting import typography
from trajviz.plotting.paths import MILESTONES, thinned
from trajviz.plotting.pens import Pen
from trajviz.plotting.style import Style
from trajviz.surfaces import Lowest
from trajviz.tracing import Array


@dataclass(frozen=True)
class Convergence:
    """The curves of some runs, on axes that suit them all."""

    task: Task
    runs: Sequence[Runs]
    log_time: bool = False

    @cached_property
    def logarithmic(self) -> bool:
        """False if there is no f*, or a run ends well below it: then f itself is shown."""
        surface = self.task.surface
        ends = [t.values[-1] for runs in self.runs for t in runs.trajectories]
        below = any(end < surface.minimum - self.task.tolerance for end in ends)
        return surface.lowest != Lowest.NONE and not below

    @property
    def steps(self) -> int:
        return max(self.task.steps, *(len(runs.points) - 1 for runs in self.runs))

    @cached_property
    def by_cost(self) -> bool:
        return any(runs.costly for runs in self.runs)

    @cached_property
    def extent(self) -> int:
        """The end of the horizontal axis. A run that gets nowhere does not stretch it far."""
        arrivals = [runs.evaluations for runs in self.runs if runs.outcome == Outcome.REACHED]
        others = min(max(runs.evaluations for runs in self.runs), 2 * self.steps)
        return max(self.steps, others, *(round(1.1 * count) for count in arrivals if self.by_cost))

    def abscissae(self, runs: Runs, steps: Array) -> Array:
        """The evaluations made by these steps; with several seeds, their median."""
        return np.median(
            [t.spent[np.minimum(steps, len(t.spent) - 1)] for t in runs.trajectories], axis=0
        )

    def series(self, trajectory: Trajectory) -> Array:
        if not self.logarithmic:
            return trajectory.values.clip(-1e290, 1e290)
        return np.abs(trajectory.values - self.task.surface.minimum).clip(self.task.floor, 1e290)

    def quartiles(self, runs: Runs) -> Array:
        """Over seeds, shape (3, steps + 1). A seed that has failed ranks above all others."""
        curves = [self.series(trajectory) for trajectory in runs.trajectories]
        table = np.full((len(curves), max(map(len, curves))), 1e290)
        for row, curve in zip(table, curves, strict=True):
            row[: len(curve)] = np.nan_to_num(curve, nan=1e290)
        if len(curves) == 1:
            return np.array(curves * 3)
        return np.quantile(table, [0.25, 0.5, 0.75], axis=0, method="inverted_cdf")

    @cached_property
    def limits(self) -> tuple[float, float]:
        """Set by the start and the runs that did not fail, so that a blow-up leaves the frame."""
        every = [trajectory for runs in self.runs for trajectory in runs.trajectories]
        first = max(self.series(trajectory)[0] for trajectory in every)
        sound = [self.series(t) for t in every if not t.failed]
        values = np.concatenate([[first], *sound])
        if self.logarithmic:
            low = min(np.nanmin(self.quartiles(runs)) for runs in self.runs)
            high = min(values.max(), 1e4 * first) * (3 if len(sound) == len(every) else 100)
            return min(low / 2, high / 300), high
        low = min(values.min(), self.task.surface.minimum)
        span = (first - low) or abs(low) or 1.0
        return low - 0.05 * span, min(values.max(), first + span) + 0.05 * span

    def draw_frame(self, ax: Axes, style: Style, count: int = 6) -> None:
        surface, (low, high) = self.task.surface, self.limits
        ax.spines[["top", "right"]].set_visible(False)
        ax.set_xlabel("evaluations" if self.by_cost else "step")
        if self.log_time:
            ax.set_xscale("function", functions=(np.arcsinh, np.sinh))
            marks = [0, *(10**k for k in range(len(str(self.extent))))]
            ax.set_xticks(marks, map(typography.number, marks))
        else:
            typography.mark_linear(ax.xaxis, 0, self.extent, count, whole=True)
        if self.logarithmic:
            ax.set_yscale("log")
            typography.mark_log(ax.yaxis, low, high, count + 1)
        else:
            typography.mark_linear(ax.yaxis, low, high, count)
        label = "f − lowest found" if surface.lowest == Lowest.FOUND else "f − f*"
        ax.set_ylabel(label if self.logarithmic else "f", style="italic")
        ax.set(xlim=(-0.015 * (1 if self.log_time else self.extent), self.extent), ylim=(low, high))
        level = self.task.tolerance if self.logarithmic else surface.minimum
        guide: dict[str, Any] = dict(
            color=style.theme.muted, linewidth=0.5 * style.scale, dashes=(1.5, 3)
        )
        if surface.lowest != Lowest.NONE:
            ax.add_artist(Line2D(ax.get_xlim(), [level] * 2, zorder=1, **guide))

    @property
    def label_room(self) -> float:
        """The left margin that the frame needs, in ems."""
        if self.logarithmic:
            return 4.7
        return 2.4 + 0.55 * max(
            len(typography.number(v)) for v in typography.ticks(*self.limits, 6)
        )

    def draw_curve(self, ax: Axes, runs: Runs, pen: Pen) -> Line2D:
        """The gap; with several seeds, its median and a band between the quartiles."""
        low, middle, high = self.quartiles(runs)
        steps = thinned(middle[:, None])
        across = self.abscissae(runs, steps)
        marked = np.flatnonzero(np.isin(steps, MILESTONES) & (across >= self.extent / 20))
        line = pen.thinned(0.72).line(markevery=marked.tolist(), label=runs.label)
        # A curve that swings at most steps would fill a solid block at the usual width.
        changes = np.diff(middle)
        swings = np.diff(np.sign(changes[np.abs(changes) > 0.05 * np.abs(middle[1:])]))
        if np.count_nonzero(swings) > 150:
            line.set(linewidth=0.3 * pen.width**0.5, linestyle="-", alpha=0.8 * pen.alpha, zorder=2)
        line.set_data(across, middle[steps])
        ax.add_artist(line)
        if len(runs.trajectories) > 1:
            band: dict[str, Any] = dict(
                color=pen.colour, alpha=0.2 * pen.alpha, linewidth=0, rasterized=True
            )
            ax.fill_between(across, low[steps], high[steps], **band)
        elif runs.trajectories[0].failed and across[-1] <= self.extent:
            last = np.flatnonzero(np.isfinite(middle))[-1]
            ax.add_artist(
                pen.cross(self.abscissae(runs, last), np.clip(middle[last], *self.limits))
            )
        return line
