"""A comparison as a figure: a heat map of scores, and the data profile whose area they are."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from trajviz.optimizers.stepper import Stepper
from trajviz.plotting import typography
from trajviz.plotting.layout import Layout, Margins
from trajviz.plotting.pens import MOST_OVERLAID, pens
from trajviz.plotting.scales import sequential
from trajviz.plotting.style import Style
from trajviz.tracing import Array

_SUMMARY = 3.3  # The width of the overall score and the rank, in cells.


@dataclass(frozen=True)
class Standings:
    """Each sequence has an entry per optimizer, from the first in rank to the last."""

    optimizers: Sequence[Stepper]
    surfaces: Sequence[str]
    scores: Array
    """Shape (optimizers, surfaces)."""
    overall: Sequence[str]
    ranks: Sequence[str]
    evaluations: Sequence[Array]
    """What each run needed to arrive."""
    budget: int

    def draw(self, layout: Layout) -> None:
        style, size = layout.style, layout.style.venue.small
        rows = [typography.shortened(o.label, size, 11 * style.em) for o in self.optimizers]
        left = max(typography.width_of(row, size) for row in rows) / style.em
        fitting = max(1, int((layout.ems - left - 2) / 2 - _SUMMARY))
        parts = np.array_split(range(len(self.surfaces)), -(-len(self.surfaces) // fitting))
        needed = max(28, left + 2 + 2.3 * (len(self.surfaces) + _SUMMARY))
        beside = layout.ems >= needed + 21
        height = max(1.5 * len(rows), 12 if beside else 0) * style.em
        cells = layout.columns([needed, layout.ems - needed]) if beside else layout.grid(2, 1)
        cell, title = next(cells), layout.lettered("Score")
        for part in parts:
            names = [typography.shortened(self.surfaces[i], size, 8 * style.em) for i in part]
            below = max(typography.width_of(name, size) for name in [*names, "overall"]) / style.em
            ax = cell.axes(
                height, Margins(left + 1.2, 0.6, 1.9 if title else 0.3, 0.65 * below + 1.5)
            )
            ax.set_title(title)
            self.draw_heat_map(ax, part, names, style)
            ax.set_yticks(range(len(rows)), map(typography.literal, rows))
            title = ""
        margins = Margins(4.2, 1.2)
        (ax,) = (
            cell.axes(min(height, cell.width) if beside else 0.5 * cell.width, margins)
            for cell in cells
        )
        ax.set_title(layout.lettered("Data profile"))
        lines = self.draw_profile(ax, style)
        named = [o.label for o in self.optimizers[:MOST_OVERLAID]]
        layout.legend(lines, named + [str(line.get_label()) for line in lines[MOST_OVERLAID:]])

    def draw_heat_map(self, ax: Axes, part: Array, names: Sequence[str], style: Style) -> None:
        """The scores on the surfaces numbered in `part`. The last part has the ranks beside it."""
        scores, theme = self.scores[:, part], style.theme
        rows, columns = scores.shape
        edges = np.arange(columns + 1) - 0.5, np.arange(rows + 1) - 0.5
        ax.pcolormesh(
            *edges, scores, cmap=sequential(style), vmin=0, vmax=100, edgecolor=theme.paper
        )
        centred: dict[str, Any] = dict(ha="center", va="center_baseline")
        for (row, column), score in np.ndenumerate(scores):
            text = f"{score:.0f}" if score >= 0.95 or score == 0 else f"{score:.2f}"[1:]
            ax.text(column, row, text, color=theme.paper if score > 55 else theme.ink, **centred)
        places: dict[float, str] = dict(enumerate(names))
        if part[-1] == len(self.surfaces) - 1:
            middle, end = columns - 0.5 + 0.36 * _SUMMARY, columns - 0.5 + 0.87 * _SUMMARY
            places |= {middle: "overall", end: "rank"}
            for row, (overall, rank) in enumerate(zip(self.overall, self.ranks, strict=True)):
                ax.text(middle, row, overall, **centred)
                ax.text(end, row, rank, weight="bold", **centred)
        slanted: dict[str, Any] = dict(rotation=38, ha="right", rotation_mode="anchor")
        ax.set_xticks(list(places), map(typography.literal, places.values()), **slanted)
        ax.set(xlim=(-0.5, columns - 0.5 + _SUMMARY), ylim=(rows - 0.5, -0.5), frame_on=False)
        ax.tick_params(length=0)

    def draw_profile(self, ax: Axes, style: Style) -> list[Line2D]:
        """The share of all runs, over all surfaces, that are solved within each budget.

        Past the first few in rank, the curves are grey, and share the last of the lines returned.
        """
        budgets = np.unique(np.linspace(0, self.budget, 501).round())
        solved = [
            100 * np.searchsorted(np.sort(costs), budgets, "right") / len(costs)
            for costs in self.evaluations
        ]
        lines = []
        for index, pen in enumerate(pens(self.optimizers[:MOST_OVERLAID], style)):
            label = typography.literal(self.optimizers[index].label)
            lines.append(pen.thinned(0.8).line(markevery=(0.03 * index, 0.25), label=label))
            lines[-1].set_data(budgets, solved[index])
        if rest := solved[MOST_OVERLAID:]:
            points = np.vstack([np.c_[[*budgets, np.nan], [*each, np.nan]] for each in rest])
            label = f"{len(rest)} more"
            look: dict[str, Any] = dict(color=style.theme.contour, linewidth=0.4 * style.scale)
            lines.append(Line2D(*points.T, label=label, **look))
        for line in lines:
            ax.add_line(line)
        ax.spines[["top", "right"]].set_visible(False)
        ax.set(xlim=(0, self.budget), ylim=(0, 101))
        ax.set(xlabel="evaluations", ylabel="runs solved (%)")
        typography.mark_linear(ax.xaxis, 0, self.budget, 5, whole=True)
        return lines
