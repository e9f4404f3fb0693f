"""Measurements by epoch."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from trajviz.plotting import typography
from trajviz.plotting.layout import Layout, Margins, fit_title
from trajviz.plotting.pens import Pen
from trajviz.tracing import Array

_MARGINS = Margins(left=4.6, right=1.2)


def frame(
    ax: Axes, along: str, span: tuple[float, float], name: str, values: Array, *, logarithmic: bool
) -> None:
    """Axes that hold `values`. A log scale is used only where they span a factor of three."""
    values = values[np.isfinite(values)]
    low, high = (values.min(), values.max()) if len(values) else (0, 1)
    if logarithmic and high > 3 * low > 0:
        ax.set_yscale("log")
        room = (high / low) ** 0.05
        low, high = low / room, high * room
        _mark_log(ax, low, high)
    else:
        room = 0.05 * (high - low or abs(high) or 1)
        low, high = low - room, high + room
        typography.mark_linear(ax.yaxis, low, high, 6)
    first, last = span
    typography.mark_linear(ax.xaxis, first, max(last, first + 1), 6, whole=True)
    room = 0.03 * (last - first) or 0.5
    ax.set(xlim=(first - room, last + room), ylim=(low, high), xlabel=along, ylabel=name)
    ax.spines[["top", "right"]].set_visible(False)


def _mark_log(ax: Axes, low: float, high: float) -> None:
    typography.mark_log(ax.yaxis, low, high, 6)
    if high < 300 * low:  # Decades alone would leave one or two ticks.
        marks = np.outer(10.0 ** np.arange(-300, 300), (1, 2, 5)).ravel()
        marks = marks[(low <= marks) & (marks <= high)]
        if len(marks) > 2:
            ax.set_yticks(marks, map(typography.number, marks))


def add_panel(
    layout: Layout,
    title: str,
    name: str,
    curves: Sequence[Array],
    logarithmic: bool,
    pens: Mapping[int, Pen],
) -> Axes:
    """Curves of shape (seeds, epochs), as a mean in a band from the least to the greatest.

    Those with a pen are drawn, on axes that suit them all. NaN stands for the epochs after a
    divergence: such a curve ends in a cross, and sets no limits.
    """
    width = layout.inner_width(_MARGINS)
    ax = layout.axes(0.72 * width, _MARGINS)
    fit_title(ax, layout.lettered(title), width, layout.style)
    epochs = np.arange(1, curves[0].shape[1] + 1)
    every = -(-len(epochs) // 5)
    drawn = [(curves[index], pen) for index, pen in pens.items()]
    for index, (curve, pen) in enumerate(drawn):
        # Staggered, so that curves that lie together still show their markers.
        line = pen.thinned(0.72).line(markevery=(index % every, every))
        line.set_data(epochs, curve.mean(0))
        ax.add_line(line)
        if len(curve) > 1:
            band = dict[str, Any](color=pen.colour, alpha=0.18, linewidth=0)
            ax.fill_between(epochs, curve.min(0), curve.max(0), **band)
    sound = [curve for curve in curves if np.isfinite(curve).all()] or curves
    frame(ax, "epoch", (1, len(epochs)), name, np.vstack(sound).ravel(), logarithmic=logarithmic)
    for curve, pen in drawn:
        if 0 < (lasted := np.isfinite(curve).all(0).sum()) < len(epochs):
            ax.add_artist(pen.cross(lasted, np.clip(curve[:, lasted - 1].mean(), *ax.get_ylim())))
    return ax
