"""The figures' colours, pens and markers, as data for the page."""

from dataclasses import asdict
from typing import Any

import numpy as np
from matplotlib.markers import MarkerStyle
from matplotlib.transforms import Affine2D

from trajviz.config import Appearance
from trajviz.optimizers.stepper import Stepper
from trajviz.plotting.heights import LEVELS, RANKS, SPACINGS
from trajviz.plotting.paths import MILESTONES
from trajviz.plotting.pens import Pen, pens, slots, styling
from trajviz.plotting.style import HUES, THEMES, Style

# Namesakes take every colour in turn, in the order in which the figures settle a clash.
_NAMESAKES = [""] * len(THEMES["light"].palette)


def ink(source: str) -> int:
    """The place in a theme's `pens` that an optimizer takes unless another one has it."""
    return slots(_NAMESAKES).index(slots([source])[0])


def describe(theme: str) -> dict[str, Any]:
    looks = {"light": "vivid" if theme == "vivid" else "light", "dark": "dark", "vivid": "vivid"}
    drawn = {
        key: pens(_NAMESAKES, Style.of(Appearance.from_table({"theme": name})))
        for key, name in looks.items()
    }
    return {
        "themes": {
            key: THEMES[name]._asdict() | {"pens": list(map(pen, drawn[key]))}
            for key, name in looks.items()
        },
        "vivid": theme == "vivid",
        "shapes": {"star": _outline("*"), "cross": _outline("X"), "circle": _outline("o")},
        "hues": HUES,
        "milestones": MILESTONES.tolist(),
        "levels": LEVELS,
        "ranks": RANKS,
        "spacing": SPACINGS["mixed"],
    }


def pen(drawn: Pen | Stepper) -> dict[str, Any]:
    """A pen, or those of its fields that an optimizer was given."""
    fields = asdict(drawn) if isinstance(drawn, Pen) else styling(drawn)
    return {k: _outline(v) if k == "marker" else v for k, v in fields.items()}


def _outline(marker: str) -> str:
    """The marker as SVG path data, one unit across."""
    style = MarkerStyle(marker)
    # Curves are flattened to within a fraction of a unit, so the marker is enlarged first.
    polygons = style.get_path().to_polygons(style.get_transform() + Affine2D().scale(99))
    corners = np.array([*polygons, [(0, 0)]][0]) / 99
    return "M" + "L".join(f"{x:.3f} {-y:.3f}" for x, y in corners) + "Z"
