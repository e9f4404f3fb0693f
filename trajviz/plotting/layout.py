"""Laying a figure out from the top down, in inches.

Positions are computed rather than solved for, so widths are exact, every save is the same, and
the figure is drawn once instead of three times.
"""

import copy
import math
import string
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.legend import Legend
from matplotlib.lines import Line2D
from matplotlib.text import Text
from matplotlib.transforms import Affine2D, Bbox

from trajviz.plotting import notes, typography
from trajviz.plotting.figure import RecipeFigure
from trajviz.plotting.style import Style

_LINE = 1.25  # The height of a line of text, in units of its size.


class Margins(NamedTuple):
    """Room around an Axes for its ticks, labels and title, in ems."""

    left: float = 3.7
    right: float = 1.0
    top: float = 1.9
    bottom: float = 3.1


class _Sheet(NamedTuple):
    notes: list[tuple[str, str]]
    entries: dict[tuple[str, Any], Line2D]


class Layout:
    """A column of a figure that is filled from the top. `columns` divides it further."""

    def __init__(self, figure: RecipeFigure) -> None:
        self.figure = figure
        self.style = figure.style
        self.left = 0.0
        self.width = figure.style.width
        self.top = 0.0
        """How far down the layout is filled."""
        self._title: str | None = None
        self._sheet: _Sheet | None = None
        self._noted, self._first_letter = True, 0
        self._placed: list[tuple[Axes, Bbox]] = []
        self._letters: list[str] = []
        # In shares of the figure, as the Axes are, so that all moves together on resizing.
        self._shares = Affine2D().scale(1 / self.width, -1).translate(0, 1)
        self._from_top = self._shares + figure.transFigure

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
        size = self.inner_width(margins) / self.style.width, height  # The figure is an inch high.
        ax = self.figure.add_axes((0, 0, *size), **options)
        self._placed.append((ax, Bbox.from_bounds(*corner, self.inner_width(margins), height)))
        self.top = corner[1] + height + margins.bottom * em
        return ax

    def title_above(self, title: str) -> None:
        """At the corner of the last Axes' place, whatever shape that takes there."""
        box, size = self._placed[-1][1], self.style.venue.text
        corner = box.x0, box.y0 - 0.45 * size / 72
        self.figure.text(*corner, typography.literal(title), size=size, transform=self._from_top)

    def lettered(self, title: str) -> str:
        """The title behind the figure's next panel letter."""
        lap, place = divmod(len(self._letters), 26)
        self._letters.append(f"({string.ascii_lowercase[place] * (lap + 1)})")
        return f"{self._letters[-1]} {title}".strip()

    def entitle(self, title: str | None, replaces: bool) -> None:
        """The author's title `replaces` the surface's name. A long one goes on top."""
        long = typography.width_of(title or "", self.style.venue.text) > max(
            0.42 * self.width, self.width - 7 * self.style.em if self.ems < 44 else 0
        )
        self._title = "" if long and title else title
        if title and (long or not replaces):
            self.text(title, heading=True, weight="bold")

    def named(self, name: str) -> str:
        return name if self._title is None else self._title

    @contextmanager
    def sharing(self) -> Iterator[None]:
        """Several experiments are drawn in the block. One legend and one note follow them."""
        self._sheet = sheet = _Sheet([], {})
        yield
        self._sheet = None
        if sheet.entries:
            self.key([*sheet.entries.values()], [label for label, _ in sheet.entries], "names")
        if sheet.notes:
            self.note(notes.merged(sheet.notes))

    def begin_part(self, *, note: bool) -> None:
        self._noted, self._first_letter = note, len(self._letters)

    def note(self, text: str) -> None:
        """The method, in small print."""
        if self._sheet and self._noted:
            self._sheet.notes.append(("".join(self._letters[self._first_letter :][:1]), text))
        elif self.style.note and self._noted:
            self.text(text)

    @property
    def legend_kind(self) -> str:
        return self.style.legend or ("names" if self._sheet or self.style.theme.lit else "full")

    def key(self, handles: Sequence[Line2D], labels: Sequence[str], kind: str) -> None:
        """The legend of some paths. Names alone are set large, and shared by a sheet's panels."""
        if self._sheet and kind == "names":
            for handle, label in zip(handles, labels, strict=True):
                self._sheet.entries.setdefault((label, handle.get_color()), handle)
        elif kind != "none":
            large = self.style.venue.text * (1.1 if self.style.theme.lit else 1)
            self.legend(handles, labels, size=large if kind == "names" else None)

    def heading(self, title: str) -> str:
        """The title of a lone panel, which has a letter only as part of a larger figure."""
        return self.lettered(title) if self._sheet else title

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

    def legend(
        self, handles: Sequence[Artist], labels: Sequence[str], size: float | None = None
    ) -> None:
        """A legend in as many columns as fit."""
        if self.style.legend == "none":
            return
        em, indent = (size := size or self.style.venue.small) / 72, 0.5
        length = 1.5 if self.style.theme.lit else 2.6  # Dashes need room to show.
        room, handle, gap = self.width - (indent + 0.3) * em, (length + 0.6) * em, 1.2 * em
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
            fontsize=size,
            ncols=math.ceil(len(labels) / rows),
            handlelength=length,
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
        self.figure.designed = width, height
        self._shares.clear().scale(1 / width, -1 / height).translate(0, 1)
        for ax, box in self._placed:
            bottom = 1 - box.y1 / height
            ax.set_position((box.x0 / width, bottom, box.width / width, box.height / height))
        return self.figure


def fit_title(ax: Axes, title: str, width: float, style: Style) -> None:
    ax.set_title(typography.literal(typography.shortened(title, style.venue.text, width)))
