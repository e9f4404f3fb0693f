"""Basin maps: hue for the minimum that a start leads to, and shade for how fast."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, to_rgb, to_rgba_array
from matplotlib.patches import Patch

from trajviz.engine.task import Task
from trajviz.plotting import paths, typography
from trajviz.plotting.contours import Panel, label_plane, tick_room
from trajviz.plotting.layout import Layout, Margins, fit_title
from trajviz.plotting.scales import add_bar
from trajviz.plotting.style import HUES, THEMES, Style
from trajviz.surfaces import Rectangle
from trajviz.surfaces.minima import Minima
from trajviz.tracing import Array

_PATTERNS = ("....", "////", "\\\\\\\\", "----", "||||", "xxxx", "++++", "oo")
_NAMED = len(_PATTERNS)
_PALEST = 0.3
_MOST_PIXELS = 1024


@dataclass(frozen=True)
class BasinImage:
    task: Task
    region: Rectangle
    minima: Minima
    basin: Array
    steps: Array
    greys: Mapping[Any, tuple[str, float]]
    """The name and darkness of basins -1, -2 and so on, which lead to no minimum."""
    style: Style

    @cached_property
    def present(self) -> list[int]:
        """The basins that some start falls in."""
        counts = sum(
            np.bincount(
                b.ravel() + len(self.greys), minlength=len(self.greys) + len(self.minima.points)
            )
            for b in self.basin
        )
        return [int(index) - len(self.greys) for index in np.flatnonzero(counts)]

    @cached_property
    def patterns(self) -> dict[int, str]:
        """Hatching by basin, which stands in for hue in greyscale."""
        found = [basin for basin in self.present if basin >= 0]
        return (
            dict(zip(found, _PATTERNS, strict=False)) if self.style.theme == THEMES["grey"] else {}
        )

    @cached_property
    def colours(self) -> Array:
        """RGB by basin. Negative basins index the greys at the end."""
        theme = self.style.theme
        paper, ink = np.array(to_rgb(theme.paper)), np.array(to_rgb(theme.ink))
        hues = [theme.palette[0 if self.patterns else slot % len(theme.palette)] for slot in HUES]
        # Hues repeat on crowded surfaces, but never the first, which marks the lowest minimum.
        cycle = [
            hues[0],
            *(hues[1 + i % (len(hues) - 1)] for i in range(len(self.minima.points) - 1)),
        ]
        greys = [paper + share * (ink - paper) for _, share in reversed([*self.greys.values()])]
        return np.vstack([to_rgba_array(cycle)[:, :3], greys])

    @cached_property
    def step_range(self) -> tuple[float, float]:
        sample = self.steps.ravel()[:: max(1, self.steps.size // 200_003) | 1]
        arrived = sample[np.isfinite(sample)]
        low, high = np.quantile(arrived, [0.02, 0.99]) if len(arrived) else (1, self.task.steps)
        return max(1.0, float(low)), max(float(high), 2 * max(1.0, float(low)))

    def slowness(self, steps: Array) -> Array:
        low, high = self.step_range
        return np.log(np.clip(steps, low, high) / low) / np.log(high / low)

    def draw_map(self, ax: Axes, index: int, ticks: int = 4) -> None:
        stride = -(-self.basin.shape[1] // _MOST_PIXELS)
        basin, steps = (array[index, ::stride, ::stride] for array in (self.basin, self.steps))
        strength = 1 - (1 - _PALEST) * np.nan_to_num(self.slowness(steps))
        paper = np.array(to_rgb(self.style.theme.paper))
        image = paper + strength[..., None] * (self.colours[basin] - paper)
        ax.imshow(
            image.clip(0, 1),
            origin="lower",
            extent=self.region,
            aspect="auto",
            interpolation="none",
        )
        for number, pattern in self.patterns.items():
            inside = (basin == number) * 1.0
            hatched = ax.contourf(
                *self.region.cells(len(basin)), inside, [0.5, 2], colors="none", hatches=[pattern]
            )
            hatched.set(
                edgecolor=self.style.theme.ink, linewidth=0, hatch_linewidth=0.3, rasterized=True
            )
        ax.set(xlim=self.region[:2], ylim=self.region[2:])
        panel = Panel(ax, self.region, self.style)
        label_plane(ax, self.region, ticks, self.task.surface.axes)
        paths.draw_minima(panel, self.task.surface, 0.8)
        theme, scale = self.style.theme, self.style.scale
        local = self.minima.points[self.minima.best :]
        look = dict(color=theme.ink, markeredgecolor=theme.paper, markeredgewidth=0.4 * scale)
        paths.mark(
            panel, local, marker="o", markersize=scale * (3.2 if len(local) < 20 else 1.6), **look
        )

    def draw(self, layout: Layout, titles: Sequence[str], notes: Sequence[str]) -> None:
        title = layout.named(f"{self.task.surface.title}: where each start ends")
        layout.text(layout.heading(title), heading=True)
        across = layout.across(len(titles), 15)
        margins = Margins(
            tick_room(self.region, self.style) - 0.2, 0.8, 1.8 + 1.2 * any(notes), 2.8
        )
        aspect = float(np.clip(self.region.height / self.region.width, 0.6, 1.1))
        if len(titles) == 1 and layout.ems > 40:
            margins = margins._replace(left=0.2 * layout.ems, right=0.2 * layout.ems)
        for index, cell in enumerate(layout.grid(len(titles), across)):
            ax = cell.axes(cell.inner_width(margins) * aspect, margins)
            self.draw_map(ax, index)
            fit_title(ax, titles[index], cell.inner_width(margins), self.style)
            if any(notes):
                small = self.style.venue.small
                ax.set_title(ax.get_title("left"), pad=1.7 * small)
                note = typography.shortened(notes[index], small, cell.width - 1.5 * self.style.em)
                ax.annotate(
                    note,
                    (0, 1),
                    (0, 3),
                    "axes fraction",
                    "offset points",
                    color=self.style.theme.muted,
                )
        layout.legend(*self._key())
        paper, hue = np.array(to_rgb(self.style.theme.paper)), self.colours[0]
        shades = LinearSegmentedColormap.from_list("steps", [hue, paper + _PALEST * (hue - paper)])
        marks = np.unique(np.geomspace(*self.step_range, 4).round())
        add_bar(
            layout, shades, self.slowness(marks), [f"{m:.0f}" for m in marks], "steps to arrive"
        )

    def _key(self) -> tuple[list[Patch], list[str]]:
        found = [basin for basin in self.present if basin >= 0]
        entries = {}
        for basin in found[:_NAMED]:
            x, y = (
                typography.number(float(f"{round(v, 6):.3g}")) for v in self.minima.points[basin]
            )
            value = typography.number(float(f"{round(self.minima.values[basin], 9):.4g}"))
            entries[basin] = f"({x}, {y}), f = {value}"
        if len(found) > _NAMED:
            entries[found[_NAMED]] = f"{len(found) - _NAMED} more minima, not told apart"
        entries |= {kind: name for kind, (name, _) in self.greys.items() if kind in self.present}
        edge: dict[str, Any] = dict(
            edgecolor=self.style.theme.ink, linewidth=0.3, hatch_linewidth=0.3
        )
        patches = [
            Patch(facecolor=self.colours[b], hatch=self.patterns.get(b), **edge) for b in entries
        ]
        return patches, list(entries.values())
