"""Colour scales, and the bar that explains one."""

from collections.abc import Sequence

import numpy as np
from matplotlib.colors import Colormap, LinearSegmentedColormap

from trajviz.plotting.layout import Layout, Margins
from trajviz.plotting.style import Style
from trajviz.tracing import Array


def sequential(style: Style) -> Colormap:
    """From near the paper's colour to a strong one. Lightness alone carries it, as in print."""
    return LinearSegmentedColormap.from_list("sequential", style.theme.ramp)


def add_bar(
    layout: Layout, colours: Colormap, ticks: Array, labels: Sequence[str], title: str
) -> None:
    """A horizontal colour bar. `ticks` run from 0 to 1."""
    side = max(2.0, (layout.ems - 24) / 2)
    ax = layout.axes(0.7 * layout.style.em, Margins(side, side, 0.3, 2.9))
    ax.imshow(np.linspace(0, 1, 256)[None], cmap=colours, aspect="auto", extent=(0, 1, 0, 1))
    ax.set_xticks(ticks, labels)
    ax.set_yticks([])
    ax.set_xlabel(title, size=layout.style.venue.small)
