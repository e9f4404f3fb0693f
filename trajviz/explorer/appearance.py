"""The figures' colours, pens and markers, as data for the page."""

from typing import Any

import numpy as np
from matplotlib.markers import MarkerStyle
from matplotlib.transforms import Affine2D

from trajviz.config import Appearance
from trajviz.plotting.contours import LEVELS
from trajviz.plotting.paths import MILESTONES
from trajviz.plotting.pens import MOST_OVERLAID, pens, slots
from trajviz.plotting.style import THEMES, Style

# Namesakes take every colour in turn, in the order in which the figures settle a clash.
_NAMESAKES = [""] * len(THEMES["light"].palette)


def ink(source: str) -> int:
    """The place in `inks` that an optimizer takes unless another one has it."""
    return slots(_NAMESAKES).index(slots([source])[0])


def describe() -> dict[str, Any]:
    style = Style.of(Appearance())
    piles = (pens(_NAMESAKES[:count], style) for count in range(1, MOST_OVERLAID + 1))
    return {
        "themes": {name: THEMES[name]._asdict() for name in ("light", "dark")},
        "inks": [
            {"slot": slot, "marker": _outline(pen.marker)}
            for slot, pen in zip(slots(_NAMESAKES), pens(_NAMESAKES, style), strict=True)
        ],
        "piles": [
            [{"width": pen.width, "dashes": pen.dashes, "size": pen.size} for pen in pile]
            for pile in piles
        ],
        "shapes": {"star": _outline("*"), "cross": _outline("X"), "circle": _outline("o")},
        "milestones": MILESTONES.tolist(),
        "levels": LEVELS,
    }


def _outline(marker: str) -> str:
    """The marker as SVG path data, one unit across."""
    style = MarkerStyle(marker)
    # Curves are flattened to within a fraction of a unit, so the marker is enlarged first.
    polygons = style.get_path().to_polygons(style.get_transform() + Affine2D().scale(99))
    corners = np.array(polygons[0]) / 99
    return "M" + "L".join(f"{x:.3f} {-y:.3f}" for x, y in corners) + "Z"
