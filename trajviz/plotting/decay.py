"""Measured decay on log-log axes, under the shapes of upper bounds."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from trajviz.plotting import typography
from trajviz.plotting.pens import Pen
from trajviz.plotting.style import Style
from trajviz.tracing import Array

_GUIDE_DASHES = ((4, 2), (1, 1.6), (6, 1.6, 1, 1.6))


def draw_decay(
    ax: Axes,
    curves: Sequence[Array],
    pens: Sequence[Pen],
    bounds: Mapping[str, Array],
    style: Style,
) -> tuple[list[Line2D], list[str]]:
    """The curves' lines and then the bounds', and labels for the bounds.

    A theorem leaves its constant open, so each bound gets the least that covers all the curves.
    """
    count = len(curves[0])
    steps = np.unique(np.geomspace(1, count, 300).round().astype(int))
    shown = np.array([curve[steps - 1] for curve in curves])
    shown = np.where(np.isfinite(shown) & (shown > 0), shown, np.nan)
    lines, labels = [], []
    for values, pen in zip(shown, pens, strict=True):
        lines.append(pen.thinned(0.8).line(markevery=0.15))
        lines[-1].set_data(steps, values)
    for (name, shape), dashes in zip(bounds.items(), _GUIDE_DASHES, strict=False):
        covering = shape[steps - 1] * np.nanmax(shown / shape[steps - 1], initial=1e-300)
        look: dict[str, Any] = dict(
            color=style.theme.muted, linewidth=0.8 * style.scale, dashes=dashes
        )
        lines.append(Line2D(steps, covering, **look))
        raised = re.sub(r"T\^\((.*?)\)", r"$T^{\1}$", name).replace("ln T", "ln $T$")
        labels.append(f"upper bound's shape, {raised}")
    for line in lines:
        ax.add_artist(line)
    low, high = np.nanmin(shown, initial=1e300) / 1.5, np.nanmax(shown, initial=1e-300) * 2.5
    low, high = (low, high) if low < high else (0.1, 10)
    ax.set(xscale="log", yscale="log", xlim=(1, max(count, 2)), ylim=(low, high), xlabel="steps T")
    typography.mark_log(ax.xaxis, 1, max(count, 2), 6)
    typography.mark_log(ax.yaxis, low, high, 6)
    ax.spines[["top", "right"]].set_visible(False)
    return lines, labels
