"""Laying a figure out from the top down, in inches.

Positions are computed rather than solved for, so widths are exact, every save is the same, and
the figure is drawn once instead of three times.
"""

import copy
import itertools
import math
import string
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.legend import Legend
from matplotlib.text import Text
from matplotlib.transforms import Affine2D, Bbox, BboxTransformTo, ScaledTranslation

from trajviz.plotting import typography
from trajviz.plotting.figure import RecipeFigure

_LINE = 1.25  # The height of a line of text, in units of its size.


class Margins(NamedTuple):
    """Room around an Axes for its ticks, labels and title, in ems."""

    left: float = 3.7
    right: float = 1.0
    top: float = 1.9
    bottom: float = 3.1


class Layout:
    """A column of a figure that is filled from the top. `columns` divides it further."""

    def __init__(self, figure: RecipeFigure) -> None:
        self.figure = figure
        self.style = figure.style
        self.left = 0.0
        self.width = figure.style.width
        self.top = 0.0
        """How far down the layout is filled."""
        self.shared = False
        """Whether several experiments are drawn on this figure."""
        self._placed: list[tuple[Axes, Bbox]] = []
        self._letters: Iterator[str] = (
            "".join(letters)
            for length in (1, 2)
            for letters in itertools.product(string.ascii_lowercase, repeat=length)
        )
        self._from_top = (
            Affine2D().scale(1, -1)
            + figure.dpi_scale_trans
            + ScaledTranslation(0, 1, BboxTransformTo(figure.bbox))
        )

    @property
    def ems(self) -> float:
        """The width in ems, which decides how many panels fit."""
        return self.width / self.style.em

    def columns(self, shares: Sequence[float]) -> Iterator["Layout"]:
        """Sheets side by side. When the loop over them ends, this one continues below them."""
        left, bottom = self.left, self.top
        for share in shares:
            column = copy.copy(self)
            column.left, column.width = left, self.width * share / sum(shares)
            yield column
            left, bottom = left + column.width, max(bottom, column.top)
        self.top = bottom

    def grid(self, count: int, across: int) -> Iterator["Layout"]:
        """`count` equal cells in reading order."""
        for first in range(0, count, across):
            for index, cell in enumerate(self.columns([1] * across)):
                if first + index < count:
                    yield cell

    def across(self, count: int, least: float) -> int:
        """How many cells of at least `least` ems to put in a row, so that rows come out even."""
        most = max(1, int(self.ems // least))
        return math.ceil(count / math.ceil(count / most))

    def inner_width(self, margins: Margins) -> float:
        return self.width - (margins.left + margins.right) * self.style.em

    def axes(self, height: float, margins: Margins = Margins(), **options: Any) -> Axes:  # noqa: B008
        """An Axes that fills the width inside `margins` and is `height` inches high."""
        em = self.style.em
        corner = self.left + margins.left * em, self.top + margins.top * em
        ax = self.figure.add_axes((0, 0, 1, 1), **options)
        self._placed.append((ax, Bbox.from_bounds(*corner, self.inner_width(margins), height)))
        self.top = corner[1] + height + margins.bottom * em
        return ax

    def lettered(self, title: str) -> str:
        """The title behind the figure's next panel letter."""
        return f"({next(self._letters)}) {title}".strip()

    def heading(self, title: str) -> str:
        """The title of a lone panel, which has a letter only as part of a larger figure."""
        return self.lettered(title) if self.shared else title

    def text(self, text: str, *, heading: bool = False, indent: float = 0.5, **font: Any) -> Text:
        """A paragraph: a heading, or else a small muted note."""
        style = self.style
        size = style.venue.text * 1.1 if heading else style.venue.small
        room = (self.width - (indent + 0.5) * style.em) * (0.85 if "weight" in font else 1)
        lines = typography.wrapped(text, size, room)
        self.top += 0.3 * style.em
        colour = style.theme.ink if heading else style.theme.muted
        font = {"color": colour, "size": size, "va": "top", "linespacing": 1.15, **font}
        artist = self.figure.text(
            self.left + indent * style.em,
            self.top,
            typography.literal(lines),
            transform=self._from_top,
            **font,
        )
        self.top += (lines.count("\n") + 1) * _LINE * size / 72
        return artist

    def legend(self, handles: Sequence[Artist], labels: Sequence[str], indent: float = 0.5) -> None:
        """A legend in as many columns as fit."""
        em, size = self.style.em, self.style.venue.small
        room, handle, gap = self.width - (indent + 0.3) * em, 3.2 * em, 1.2 * em
        labels = [typography.wrapped(label, size, room - handle) for label in labels]
        widest = max(typography.width_of(line, size) for s in labels for line in s.split("\n"))
        rows = math.ceil(len(labels) / max(1, int((room + gap) // (widest + handle + gap))))
        legend = Legend(
            self.figure,
            handles,
            [typography.literal(label) for label in labels],
            loc="upper left",
            bbox_to_anchor=(self.left + indent * em, self.top + 0.1 * em),
            bbox_transform=self._from_top,
            ncols=math.ceil(len(labels) / rows),
            handlelength=2.6,
            handletextpad=0.6,
            columnspacing=1.2,
            labelspacing=0.3,
            borderpad=0,
            borderaxespad=0,
        )
        self.figure.legends.append(legend)
        self.top += legend.get_window_extent().height / self.figure.dpi + 0.5 * em

    def finish(self) -> RecipeFigure:
        """Give the figure its height, and every Axes its place."""
        width, height = self.style.width, math.ceil((self.top + 0.3 * self.style.em) * 20) / 20
        self.figure.set_size_inches(width, height)
        for ax, box in self._placed:
            bottom = 1 - box.y1 / height
            ax.set_position((box.x0 / width, bottom, box.width / width, box.height / height))
        return self.figure
