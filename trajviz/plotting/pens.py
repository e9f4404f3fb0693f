"""Telling paths apart. Each has its own colour, dashes and marker, and all weigh the same."""

import zlib
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.colors import get_named_colors_mapping, is_color_like, to_hex, to_rgb
from matplotlib.lines import Line2D
from matplotlib.markers import MarkerStyle

from trajviz.errors import InputError, unknown
from trajviz.optimizers import GROUPS
from trajviz.optimizers.stepper import Stepper
from trajviz.plotting.style import THEMES, Style

MOST_OVERLAID = 8
"""More paths than this cannot be followed in one panel."""

_OWN_COLOURS = (*GROUPS["default"], "super-adam")
_MARKERS = "s^oDvhp<>dP8"
_DASHES = {
    **dict.fromkeys(["solid", "-"], ()),
    **dict.fromkeys(["dashed", "--"], (3.7, 1.6)),
    **dict.fromkeys(["dotted", ":"], (1, 1.5)),
    **dict.fromkeys(["dashdot", "-."], (5, 1.5, 1, 1.5)),
}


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
            markeredgewidth=0.1 * self.size,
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
    # The last colour is a second blue, so it is taken only to settle a clash.
    wanted = [
        _OWN_COLOURS.index(source)
        if source in _OWN_COLOURS
        else spare[zlib.crc32(source.encode()) % (len(spare) - 1)]
        for source in sources
    ]
    order = [*spare[:-1], *range(len(_OWN_COLOURS)), spare[-1]]
    given: list[int] = []
    for slot in wanted:
        free = [other for other in order if other not in (*wanted, *given)]
        given.append(free[0] if slot in given and free else slot)
    return given


def styling(optimizer: Stepper) -> dict[str, Any]:
    """The fields of a pen that the optimizer was given, in matplotlib's terms."""
    fields: dict[str, Any] = {}
    for key, value in optimizer.look:
        if key == "color":
            if not is_color_like(value):
                raise unknown("colour", str(value), get_named_colors_mapping())
            fields["colour"] = to_hex(value)
        elif key == "dash":
            lengths = (
                isinstance(value, tuple | list)
                and len(value) % 2 == 0
                and min(value, default=1) >= 0.1
            )
            if not lengths and str(value) not in _DASHES:
                raise unknown("dash", str(value), [*_DASHES, "(ON,OFF)"])
            fields["dashes"] = tuple(value) if lengths else _DASHES[value]
        elif key == "marker":
            if value not in MarkerStyle.markers:
                raise unknown("marker", value, [*_MARKERS, "none"])
            fields["marker"] = value
        elif isinstance(value, int | float) and 0 < value <= 20:
            fields["width"] = value
        else:
            raise InputError(f"a line's width is in points, from 0 to 20, not {value!r}")
    return fields


def pens(
    drawn: Sequence[Stepper | str], style: Style, highlight: Collection[int] = ()
) -> list[Pen]:
    """A pen for each optimizer, or for each name of something else."""
    theme, scale = style.theme, style.scale
    rungs = [getattr(each, "rung", None) for each in drawn]
    families = [f"ladder {rung[0]}" if rung else index for index, rung in enumerate(rungs)]
    sources = {
        family: getattr(each, "source", each) for family, each in zip(families, drawn, strict=True)
    }
    chosen = dict(zip(sources, slots([*map(str, sources.values())]), strict=True))
    made = []
    for index, (each, rung) in enumerate(zip(drawn, rungs, strict=True)):
        slot, own = chosen[families[index]], styling(each) if isinstance(each, Stepper) else {}
        dashes = theme.dashes[slot] if slot < len(theme.dashes) and not rung else ()
        width, colour = (
            (1.7 if theme.lit else 1.3) * scale,
            theme.palette[slot % len(theme.palette)],
        )
        pen = Pen(colour, _MARKERS[slot], width, dashes, 4.2 * scale, theme.paper, 3)
        if index in highlight:
            pen = replace(pen, width=1.5 * width, dashes=(), size=5 * scale, layer=4.5)
        elif highlight:
            pen = replace(pen.thinned(0.85), alpha=0.6)
        pen = replace(pen, **own)
        if rung:
            # Black makes a dull ramp, so a lone ladder of SGD is in colour even beside others.
            alone = len(sources) == 1 or (slot == 0 and len({r[0] for r in rungs if r}) == 1)
            alone = alone and "colour" not in own and theme != THEMES["grey"]
            pen = replace(pen, colour=_shade(None if alone else pen.colour, rung[1], style))
        made.append(replace(pen, layer=pen.layer + 0.5) if pen.dashes else pen)
    return made


def _shade(colour: str | None, share: float, style: Style) -> str:
    """A place on a ramp from light to dark: of one colour, or else from orange to violet."""
    if colour is None:
        return to_hex(
            mpl.colormaps["plasma"](0.8 - (0.5 if style.theme == THEMES["dark"] else 0.75) * share)
        )
    rgb = np.array(to_rgb(colour))
    ends = rgb + 0.55 * (1 - rgb), rgb, 0.55 * rgb
    red, green, blue = (np.interp(share, (0, 0.6, 1), channel) for channel in np.transpose(ends))
    return to_hex((red, green, blue))
