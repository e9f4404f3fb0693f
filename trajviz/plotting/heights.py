"""A surface's heights over a view, and the scale on which they become colours and levels."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from contourpy import ContourGenerator, contour_generator
from matplotlib.colors import Colormap
from matplotlib.path import Path

from trajviz.errors import InputError
from trajviz.surfaces import Function, Rectangle
from trajviz.tracing import Array

LEVELS = 16
SPACINGS = {
    "mixed": (0.45, 0.4, 0.15),
    "log": (1, 0, 0),
    "quantile": (0, 1, 0),
    "linear": (0, 0, 1),
}
"""The weights of log height, which shows valleys; of rank, which leaves no part of the view bare;
and of plain height, which shows cliffs."""
RANKS = 24

_MOST_VERTICES = 55  # Per row of the grid. More lines would be clutter, and swell a PDF.


@dataclass(frozen=True)
class HeightGrid:
    """Heights on a grid over a view. Those that are not finite are NaN."""

    view: Rectangle
    heights: Array
    count: int = LEVELS
    spacing: str = "mixed"

    @classmethod
    def of(cls, function: Function, view: Rectangle, side: int = 180, *scale: Any) -> "HeightGrid":
        with np.errstate(all="ignore"):
            values = function.value(view.grid(side))
        if not np.isfinite(values).any():
            raise InputError(f"{function.formula[:60]} has no finite value in the view")
        return cls(view, np.where(np.isfinite(values), values.clip(-1e200, 1e200), np.nan), *scale)

    @cached_property
    def base(self) -> float:
        return float(np.nanmin(self.heights))

    @cached_property
    def _scale(self) -> tuple[Array, Array]:
        """Rises above the lowest point, and their places from 0 to 1; none on a flat surface."""
        rises = self.heights[np.isfinite(self.heights)] - self.base
        low, top, *ranked = np.quantile(rises, [0.01, 0.995, *np.linspace(0, 0.995, RANKS + 1)])
        top = top or rises.max()
        if top <= 1e-13 * abs(self.base):
            return np.zeros(1), np.full(1, 0.5)
        # The offset keeps all but a few levels out of the lowest hundredth of the view.
        offset = np.clip(low, 1e-9 * top, top)
        logs, span = np.linspace(0, 1, 1000), np.log1p(top / offset)
        rises = offset * np.expm1(span * logs)
        ranks = np.interp(
            logs, np.log1p(np.array(ranked) / offset) / span, np.linspace(0, 1, RANKS + 1)
        )
        places = np.dot(SPACINGS[self.spacing], [logs, ranks, rises / top])
        return rises, (places - places[0]) / ((places[-1] - places[0]) or 1)

    def places_of(self, heights: Array) -> Array:
        return np.interp(heights - self.base, *self._scale)

    def rises_at(self, places: Array) -> Array:
        return np.interp(places, self._scale[1], self._scale[0])

    @cached_property
    def places(self) -> Array:
        """Each point of the grid on the scale."""
        return self.places_of(self.heights)

    @cached_property
    def levels(self) -> Array:
        """Rises that are evenly spaced on the scale."""
        levels = np.unique(self.rises_at(np.linspace(0, 1, self.count + 2)[1:-1]))
        return levels[levels > 0]

    def lit(self, colours: Colormap) -> Array:
        """RGBA by row and column, with slopes shaded as if the sun stood in the north-west."""
        places, spacing = np.nan_to_num(self.places), 1 / len(self.heights)
        north, east = np.gradient(places, 2.2 * spacing)
        light = (0.45 * (east - north) + 0.77) / np.sqrt(1 + east**2 + north**2)
        image = colours(places)
        image[..., :3] *= (0.85 + 0.2 * light[..., None]).clip(0.7, 1)
        image[..., 3] = np.isfinite(self.heights)
        return image

    def _tracer(self) -> ContourGenerator:
        rises = np.ma.masked_invalid(self.heights - self.base)
        x, y = self.view.grid(len(rises))
        return contour_generator(x, y, rises, line_type="Separate", fill_type="OuterCode")

    @cached_property
    def bands(self) -> list[Path]:
        """The areas below the first level, between each two, and above the last."""
        by_band: Any = self._tracer().multi_filled(np.r_[-np.inf, self.levels, np.inf])
        return [Path.make_compound_path(*map(Path, points, codes)) for points, codes in by_band]

    @cached_property
    def rings(self) -> Array:
        """The contour lines, with NaN between them. A busy surface gets every few levels only."""
        by_level: Any = self._tracer().multi_lines(self.levels)
        vertices = sum(len(ring) for rings in by_level for ring in rings)
        allowed = _MOST_VERTICES * len(self.heights) * max(1, self.count / LEVELS)
        stride = int(vertices // allowed) + 1
        kept: list[Array] = [
            ring for rings in by_level[(stride - 1) // 2 :: stride] for ring in rings
        ]
        gap = np.full((1, 2), np.nan)
        return np.vstack([gap, *(part for ring in kept for part in (ring, gap))])
