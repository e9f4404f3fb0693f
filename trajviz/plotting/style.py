"""Print sizes and colour themes. They apply inside `Style.applied` and nowhere else."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import matplotlib as mpl
from matplotlib.colors import Colormap, LinearSegmentedColormap

from trajviz.config import Appearance
from trajviz.errors import choose

DRAWING = threading.RLock()
"""matplotlib's settings, fonts and maths parser are global, so one thread draws at a time."""

_SETTINGS = tuple(
    f"{group}."
    for groups in (
        "lines patch hatch font text mathtext axes xtick ytick grid",
        "legend figure image contour path savefig pdf svg axes3d",
    )
    for group in groups.split()
)


class Venue(NamedTuple):
    column: float
    page: float
    """Widths in inches."""
    text: float
    small: float
    """Type sizes in points."""
    font: str = "times"


class Font(NamedTuple):
    families: tuple[str, ...]
    """Later ones supply what the first lacks."""
    maths: str


FONTS = {
    "times": Font(("STIXGeneral", "serif"), "stix"),
    "cm": Font(("cmr10", "STIXGeneral", "serif"), "cm"),
    "sans": Font(("DejaVu Sans", "sans-serif"), "dejavusans"),
}

# NeurIPS and ICML as in tueplots; the others measured in IEEEtran and in elsarticle's 5p layout.
VENUES = {
    "neurips": Venue(2.65, 5.5, 9, 7.5),
    "icml": Venue(3.25, 6.75, 8, 7),
    "ieee": Venue(3.485, 7.135, 8, 7),
    "elsevier": Venue(3.485, 7.22, 8, 7),
    "slide": Venue(6, 12, 16, 13, "sans"),
}


class Theme(NamedTuple):
    paper: str
    ink: str
    muted: str
    """For notes and guide lines."""
    contour: str
    heights: tuple[str, ...]
    """The ground's colours, from low to high."""
    ramp: tuple[str, ...]
    """A sequential scale, from weak to strong."""
    palette: tuple[str, ...]
    """In print, the first six are Okabe and Ito's colours."""
    dashes: tuple[tuple[float, ...], ...] = (
        (),
        (5, 1.5),
        (3.5, 1.2, 1, 1.2),
        (2.2, 1.2),
        (),
        (7, 1.4, 1.6, 1.4),
    )
    """For the first colours of the palette. The others are solid."""
    lit: bool = False
    """Whether the ground is a shaded relief, on which lines need a halo."""


HUES = (4, 5, 1, 3, 2, 11, 7, 6, 8, 10, 9)
"""Positions in a palette for telling areas apart, the most distinct first."""

_BLUES = ("#F4F7FA", "#A9CBE3", "#2F7FB5", "#0B2F57")
THEMES = {
    "light": Theme(
        *("#FFFFFF", "#1A1A1A", "#62666D", "#9AA4B3"),
        ("#FFFFFF", "#EDF1F6", "#CDD6E3"),
        _BLUES,
        (
            *("#333333", "#009E73", "#CC79A7", "#E69F00", "#0072B2", "#D55E00"),
            *("#882255", "#8F3FD1", "#999933", "#D81B60", "#117733", "#56B4E9"),
        ),
    ),
    "dark": Theme(
        *("#14171C", "#E8EAED", "#A3A9B3", "#5F6A7B"),
        ("#0C0E12", "#1F252E", "#414B5B"),
        ("#1D232C", "#28577F", "#5BA7DC", "#DDEFFB"),
        (
            *("#DDDDDD", "#2FC99B", "#E79CC6", "#FFB733", "#4DA3F5", "#FF7A33"),
            *("#EE6677", "#B3A6FF", "#DDCC77", "#FF5C9D", "#AADD66", "#9BE3F5"),
        ),
    ),
    "grey": Theme(
        *("#FFFFFF", "#000000", "#555555", "#B0B0B0"),
        ("#FFFFFF", "#F1F1F1", "#D6D6D6"),
        ("#F5F5F5", "#1A1A1A"),
        ("#8A8A8A", "#636363", "#1F1F1F", "#757575", "#000000", "#3D3D3D"),
        2 * ((), (5, 1.5), (3.5, 1.2, 1, 1.2), (2.2, 1.2), (9, 1.2), (7, 1.4, 1.6, 1.4)),
    ),
    "vivid": Theme(
        *("#FFFFFF", "#14171C", "#565B64", "#24476B"),
        ("#FFFDE8", "#F1F7C4", "#C3E7BC", "#86D0C3", "#5FB2D0", "#5487C6", "#535AA6"),
        _BLUES,
        (
            *("#14171C", "#00875A", "#F062B0", "#FFA400", "#1646E0", "#EB3B0F"),
            *("#8C1048", "#8F2FE0", "#8A7A00", "#D8104F", "#0B5A25", "#00A6D6"),
        ),
        (),
        lit=True,
    ),
}


@dataclass(frozen=True)
class Style:
    venue: Venue
    theme: Theme
    width: float
    dpi: int
    font: Font
    legend: str | None
    note: bool
    cmap: str | None = None

    @classmethod
    def of(cls, look: Appearance) -> "Style":
        venue, cmap = VENUES[look.preset], getattr(look, "cmap", None)
        width = getattr(venue, look.width) if isinstance(look.width, str) else look.width
        if cmap and cmap not in mpl.colormaps:
            cmap = choose("colour map", cmap, mpl.colormaps)
        theme, font = THEMES[look.theme or "light"], FONTS[look.font or venue.font]
        return cls(venue, theme, width, look.dpi, font, look.legend, look.note, cmap)

    @cached_property
    def ground(self) -> Colormap:
        """The colours of heights."""
        return (
            mpl.colormaps[self.cmap]
            if self.cmap
            else LinearSegmentedColormap.from_list("ground", self.theme.heights)
        )

    @property
    def halo(self) -> bool:
        return self.theme.lit or self.cmap is not None

    @property
    def em(self) -> float:
        """The small type size in inches, the unit of all margins."""
        return self.venue.small / 72

    @property
    def scale(self) -> float:
        """How much heavier lines and markers are than in print."""
        return max(1.0, self.venue.small / 7.5)

    @contextmanager
    def applied(self) -> Iterator[None]:
        with DRAWING, mpl.rc_context(self._settings()):
            yield

    def _settings(self) -> dict[Any, Any]:
        venue, theme, hairline = self.venue, self.theme, 0.6 * self.scale
        settings: dict[Any, Any] = {
            "font.family": list(self.font.families),
            "font.serif": ["Times New Roman", "Times", "DejaVu Serif"],
            "mathtext.fontset": self.font.maths,
            "axes.formatter.use_mathtext": self.font.maths == "cm",  # Or matplotlib warns.
            "font.size": venue.small,
            "text.color": theme.ink,
            "text.hinting": "no_hinting",
            "axes.facecolor": theme.paper,
            "axes.edgecolor": theme.muted,
            "axes.linewidth": hairline,
            "axes.labelcolor": theme.ink,
            "axes.labelsize": venue.text,
            "axes.labelpad": 1.5,
            "axes.titlesize": venue.text,
            "axes.titlepad": 0.45 * venue.text,
            "axes.titlelocation": "left",
            "axes.titley": 1.0,
            "legend.fontsize": venue.small,
            "legend.frameon": False,
            "savefig.dpi": self.dpi,
            "pdf.fonttype": 42,
            "svg.fonttype": "none",
            "svg.hashsalt": "trajviz",
            "agg.path.chunksize": 5000,
        }
        for axis in ("xtick", "ytick"):
            settings |= {
                f"{axis}.color": theme.muted,
                f"{axis}.labelcolor": theme.ink,
                f"{axis}.labelsize": venue.small,
                f"{axis}.major.width": hairline,
                f"{axis}.major.size": 2.2 * self.scale,
                f"{axis}.major.pad": 1.8 * self.scale,
            }
        # The caller's own settings must not leak in, or a recipe would not give the same bytes.
        defaults = {
            key: value
            for key, value in mpl.rcParamsDefault.items()
            if key.startswith(_SETTINGS) and mpl.rcParams[key] != value
        }
        return defaults | settings
