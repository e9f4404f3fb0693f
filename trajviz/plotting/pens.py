"""Telling paths apart: by colour, and also by width, dash and marker."""

import zlib
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any

from matplotlib.lines import Line2D

from trajviz.optimizers import GROUPS
from trajviz.plotting.style import Style

MOST_OVERLAID = 8
"""More paths than this cannot be followed in one panel."""

_OWN_COLOURS = (*GROUPS["default"], "super-adam")
_MARKERS = "s^oDvhp<>dP8"
# From the bottom of the pile to the top: thin over thick, and dashed over solid.
_THICKEST, _THINNEST = 2.2, 1.05
_DASHES = ((), (5, 2), (1.6, 1.8), (4, 1.6, 1, 1.6), (2.6, 2.6), (1, 1.2))


@dataclass(frozen=True)
class Pen:
    colour: str
    marker: str
    width: float
    dashes: tuple[float, ...]
    size: float
    """Of its markers, in points."""
    edge: str
    layer: float
    alpha: float = 1.0

    def line(self, **overrides: Any) -> Line2D:
        """An empty line in this pen, without markers until `markevery` says where."""
        properties: dict[str, Any] = dict(
            color=self.colour,
            linewidth=self.width,
            linestyle=(0, self.dashes) if self.dashes else "-",
            solid_capstyle="round",
            solid_joinstyle="round",
            marker=self.marker,
            markevery=[],
            markersize=self.size,
            markeredgecolor=self.edge,
            markeredgewidth=0.08 * self.size,
            alpha=self.alpha,
            zorder=self.layer,
        )
        return Line2D([], [], **properties | overrides)

    def cross(self, x: float, y: float) -> Line2D:
        """The mark where a curve fails. It may overlap the frame."""
        mark = self.line(marker="X", markevery=None, markersize=1.3 * self.size, clip_on=False)
        mark.set_data([x], [y])
        return mark

    def thinned(self, factor: float) -> "Pen":
        return replace(self, width=self.width * factor, size=self.size * factor**0.5)


def slots(sources: Sequence[str]) -> list[int]:
    """A palette index for each optimizer. It depends on the name alone, unless two would clash."""
    spare = range(len(_OWN_COLOURS), len(_MARKERS))
    wanted = [
        _OWN_COLOURS.index(source)
        if source in _OWN_COLOURS
        else spare[zlib.crc32(source.encode()) % len(spare)]
        for source in sources
    ]
    given: list[int] = []
    for slot in wanted:
        free = [
            other for other in (*spare, *range(len(_OWN_COLOURS))) if other not in (*wanted, *given)
        ]
        given.append(free[0] if slot in given and free else slot)
    return given


def pens(
    sources: Sequence[str],
    style: Style,
    panels: Sequence[Sequence[int]] | None = None,
    highlight: Collection[int] = (),
) -> list[Pen]:
    """A pen per optimizer. `panels` groups the positions that are drawn over one another."""
    palette, scale = style.theme.palette, style.scale
    chosen = slots(sources)
    made = {}
    for panel in panels or [range(len(sources))]:
        for rank, position in enumerate(panel):
            depth = rank / (len(panel) - 1) if len(panel) > 1 else 0.7
            width = _THICKEST + depth * (_THINNEST - _THICKEST)
            solid = max(1, len(panel) // 3)
            pen = Pen(
                colour=palette[chosen[position] % len(palette)],
                marker=_MARKERS[chosen[position]],
                width=width * scale,
                dashes=() if rank < solid else _DASHES[1 + (rank - solid) % (len(_DASHES) - 1)],
                size=(2.9 + 0.9 * width) * scale,
                edge=style.theme.paper,
                layer=3 + depth,
            )
            if position in highlight:
                pen = replace(pen, width=2.1 * scale, dashes=(), size=5 * scale, layer=4.5)
            elif highlight:
                pen = replace(pen.thinned(0.7), alpha=0.6)
            made[position] = pen
    return [made[position] for position in range(len(sources))]
