"""A comparison as a figure: a heat map of success, and a data profile."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from trajviz.plotting import typography
from trajviz.plotting.layout import Layout, Margins
from trajviz.plotting.pens import pens
from trajviz.plotting.scales import sequential
from trajviz.plotting.style import Style
from trajviz.studies.comparison import Result, evaluation_budget

Results = Sequence[Sequence[Result]]


def draw(layout: Layout, results: Results, ranks: Sequence[str]) -> None:
    style, size = layout.style, layout.style.venue.small
    rows = [typography.shortened(r.optimizer.label, size, 11 * style.em) for r in results[0]]
    columns = [
        typography.shortened(row[0].task.surface.title, size, 8 * style.em) for row in results
    ]
    left, below = (
        max(typography.width_of(s, size) for s in names) / style.em for names in (rows, columns)
    )
    margins = Margins(left + 1.2, 0.6, 1.9, 0.65 * below + 1.5)
    needed = left + 2 + 2.7 * (len(columns) + 1)
    beside = layout.ems >= max(needed, 24) + 22
    height = max(1.5 * len(rows), 14 if beside else 0) * style.em
    cells = (
        layout.columns([max(needed, 28), max(22, layout.ems - max(needed, 28))])
        if beside
        else layout.grid(2, 1)
    )
    ax = next(cells).axes(height, margins)
    ax.set_title(layout.lettered("Success (%)"))
    draw_heat_map(ax, results, ranks, style)
    ax.set_yticks(range(len(rows)), map(typography.literal, rows))
    slanted: dict[str, Any] = dict(rotation=38, ha="right", rotation_mode="anchor")
    ax.set_xticks(range(len(columns) + 1), map(typography.literal, [*columns, "rank"]), **slanted)
    (ax,) = (cell.axes(height if beside else 0.5 * cell.width, Margins(4.2, 1.2)) for cell in cells)
    ax.set_title(layout.lettered("Data profile"))
    lines = draw_profile(ax, results, style)
    layout.legend(lines, [result.optimizer.label for result in results[0]])


def draw_heat_map(ax: Axes, results: Results, ranks: Sequence[str], style: Style) -> None:
    success = np.array([[result.success for result in row] for row in results]).T
    rows, columns = success.shape
    edges = np.arange(columns + 1) - 0.5, np.arange(rows + 1) - 0.5
    theme = style.theme
    ax.pcolormesh(*edges, success, cmap=sequential(style), vmin=0, vmax=1, edgecolor=theme.paper)
    for (row, column), share in np.ndenumerate(success):
        # Rounding must not show a rare success as none, or a rare failure as perfection.
        text = "<1" if 0 < share < 0.01 else ">99" if 0.99 < share < 1 else f"{100 * share:.0f}"
        colour = theme.paper if share > 0.55 else theme.ink
        ax.text(column, row, text, ha="center", va="center_baseline", color=colour)
    for row, rank in enumerate(ranks):
        ax.text(columns, row, rank, ha="center", va="center_baseline", weight="bold")
    ax.set(xlim=(-0.5, columns + 0.5), ylim=(rows - 0.5, -0.5), frame_on=False)
    ax.tick_params(length=0)


def draw_profile(ax: Axes, results: Results, style: Style) -> list[Line2D]:
    """The share of all runs, over all surfaces, that are solved within each budget."""
    budget = evaluation_budget(results)
    budgets = np.unique(np.linspace(0, budget, 501).round())
    lines = []
    for index, pen in enumerate(pens([r.optimizer.source for r in results[0]], style)):
        costs = np.sort(np.concatenate([row[index].evaluations for row in results]))
        label = typography.literal(results[0][index].optimizer.label)
        line = pen.thinned(0.8).line(markevery=(0.03 * index, 0.25), label=label)
        line.set_data(budgets, 100 * np.searchsorted(costs, budgets, "right") / len(costs))
        lines.append(ax.add_line(line))
    ax.spines[["top", "right"]].set_visible(False)
    ax.set(xlim=(0, budget), ylim=(0, 101), xlabel="gradient evaluations", ylabel="runs solved (%)")
    typography.mark_linear(ax.xaxis, 0, budget, 5, whole=True)
    return lines
