"""The final gap against one parameter, as curves, or against two, as heat maps."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.lines import Line2D
from matplotlib.patches import Patch, Rectangle

from trajviz.engine.task import Task
from trajviz.optimizers.stepper import Stepper
from trajviz.plotting import typography
from trajviz.plotting.layout import Layout, Margins, fit_title
from trajviz.plotting.pens import pens
from trajviz.plotting.scales import add_bar, sequential
from trajviz.plotting.style import Style
from trajviz.tracing import Array
from trajviz.tuning.space import Scale

_FAILED = "at least half of the runs diverge or become undefined"


class GapMap(NamedTuple):
    label: str
    optimizer: Stepper
    axes: Mapping[str, Array]
    """The values of each varied parameter."""
    gap: Array


def draw(layout: Layout, task: Task, responses: Sequence[GapMap]) -> None:
    style, title = layout.style, layout.heading(layout.named(task.surface.title))
    labels = [response.label for response in responses]
    if len(responses[0].axes) == 1:
        ax = layout.axes(max(0.42 * layout.width, 13 * style.em), Margins(4.7, 1.2))
        fit_title(ax, title, layout.inner_width(Margins(4.7, 1.2)), style)
        layout.legend(draw_curves(ax, task, responses, style), labels)
        if not all(np.isfinite(response.gap).all() for response in responses):
            layout.text(f"Bars at the top: {_FAILED}.")
        return
    layout.text(title, heading=True)
    margins = Margins(4.9, 1.0, 1.8, 3.1)
    for index, cell in enumerate(layout.grid(len(responses), layout.across(len(responses), 17))):
        ax = cell.axes(min(0.8 * cell.inner_width(margins), 24 * style.em), margins)
        draw_heat_map(ax, task, responses, index, style)
        fit_title(ax, labels[index], cell.inner_width(margins), style)
    low, high = _decades(task, responses)
    marks = np.arange(high, low - 1, -np.ceil((high - low) / 6))
    names = [typography.power_of_ten(10.0**mark) for mark in marks]
    add_bar(
        layout,
        sequential(style).reversed(),
        (marks - low) / (high - low),
        names,
        "median final gap",
    )
    layout.legend([Patch(**_hatching(style))], [_FAILED])


def _decades(task: Task, responses: Sequence[GapMap]) -> tuple[float, float]:
    """The exponents between which gaps are shown: the least one, and the height of the surface."""
    with np.errstate(all="ignore"):
        gaps = task.surface.function.value(task.surface.domain.cells(16)) - task.surface.minimum
    top = np.median(gaps[np.isfinite(gaps)]) if np.isfinite(gaps).any() else 1
    high = np.ceil(np.log10(max(top, task.tolerance))) + 1
    least = max(task.floor, min(response.gap.min() for response in responses))
    return min(np.floor(np.log10(least)), high - 2), high


def _places(response: GapMap, position: int) -> tuple[str, Scale, Array]:
    """A parameter's name, its scale, and where its values lie along that scale."""
    name, values = list(response.axes.items())[position]
    scale = Scale.of(response.optimizer.parameters[name].allowed, values[0])
    return name, scale, scale.places(values)


def _mark(axis: Axis, name: str, scale: Scale, places: Array, count: int) -> None:
    low, high = places.min(), places.max()
    marks = np.array(typography.ticks(low, high, count, whole=scale != Scale.LINEAR))
    values = scale.values(marks)
    if scale != Scale.LINEAR and (marks % 1).any():
        first, last = scale.values(np.array([low, high]))
        values = np.array(typography.ticks(first, last, count))
        marks = scale.places(values)
    decades = scale == Scale.LOG and not (marks % 1).any()
    axis.set_ticks(marks, map(typography.power_of_ten if decades else typography.number, values))
    axis.set_label_text(name)


def draw_curves(ax: Axes, task: Task, responses: Sequence[GapMap], style: Style) -> list[Line2D]:
    _, high = _decades(task, responses)
    lines, bars = [], 0
    every = np.concatenate([_places(response, 0)[2] for response in responses])
    for response, pen in zip(responses, pens([r.optimizer for r in responses], style), strict=True):
        places, failed = _places(response, 0)[2], ~np.isfinite(response.gap)
        line = pen.thinned(0.75).line(markevery=max(1, len(places) // 8), label=response.label)
        line.set_data(places, np.where(failed, np.nan, response.gap.clip(task.floor, 1e290)))
        lines.append(ax.add_line(line))
        if failed.any():
            bars += 1
            level = np.where(np.repeat(failed, 2), 1.01 - 0.025 * bars, np.nan)
            bar = Line2D(np.repeat(_edges(places), 2)[1:-1], level, color=pen.colour)
            bar.set(
                transform=ax.get_xaxis_transform(),
                linewidth=2.5 * style.scale,
                solid_capstyle="butt",
            )
            ax.add_artist(bar)
    finite = np.concatenate([[10**high / 100], *(r.gap[np.isfinite(r.gap)] for r in responses)])
    bottom = max(finite.min(), task.floor) / 3
    top = min(finite.max(), 10 ** (high + 1)) * 3
    top *= (top / bottom) ** (0.03 * bars)
    ax.set(
        yscale="log", ylim=(bottom, top), xlim=(every.min(), every.max()), ylabel="median final gap"
    )
    typography.mark_log(ax.yaxis, bottom, top, 7)
    _mark(ax.xaxis, *_places(responses[0], 0)[:2], every, 8)
    ax.axhline(
        task.tolerance, color=style.theme.muted, linewidth=0.5 * style.scale, dashes=(1.5, 3)
    )
    ax.spines[["top", "right"]].set_visible(False)
    return lines


def _edges(places: Array) -> Array:
    return np.concatenate([places[:1], (places[1:] + places[:-1]) / 2, places[-1:]])


def _hatching(style: Style) -> dict[str, Any]:
    theme = style.theme
    return dict(
        facecolor=theme.paper,
        edgecolor=theme.palette[5],
        hatch="//////",
        linewidth=0,
        hatch_linewidth=0.4,
    )


def draw_heat_map(
    ax: Axes, task: Task, responses: Sequence[GapMap], index: int, style: Style
) -> None:
    """One optimizer's map, on the colour scale of them all."""
    response = responses[index]
    across, up = _places(response, 0), _places(response, 1)
    gap = np.ma.masked_invalid(np.log10(np.maximum(response.gap.T, task.floor)))
    low, high = _decades(task, responses)
    ax.add_artist(Rectangle((0, 0), 1, 1, transform=ax.transAxes, zorder=0, **_hatching(style)))
    shading: dict[str, Any] = dict(
        cmap=sequential(style).reversed(), vmin=low, vmax=high, rasterized=True
    )
    ax.pcolormesh(_edges(across[2]), _edges(up[2]), gap, **shading)
    _mark(ax.xaxis, *across, 6)
    _mark(ax.yaxis, *up, 4)
