"""Print sizes and colour themes. They apply inside `Style.applied` and nowhere else."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple

import matplotlib as mpl

from trajviz.config import Appearance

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
    fonts: tuple[str, ...] = ("STIXGeneral", "serif")


# NeurIPS and ICML as in tueplots; the others measured in IEEEtran and in elsarticle's 5p layout.
VENUES = {
    "neurips": Venue(2.65, 5.5, 9, 7.5),
    "icml": Venue(3.25, 6.75, 8, 7),
    "ieee": Venue(3.485, 7.135, 8, 7),
    "elsevier": Venue(3.485, 7.22, 8, 7),
    "slide": Venue(6, 12, 16, 13, ("DejaVu Sans", "sans-serif")),
}


class Theme(NamedTuple):
    paper: str
    ink: str
    muted: str
    """For notes and guide lines."""
    valley: str
    peak: str
    contour: str
    ramp: tuple[str, ...]
    """A sequential scale, from weak to strong."""
    palette: tuple[str, ...]
    """The first six are Okabe and Ito's colours, and the rest come from Paul Tol's."""


_OKABE_ITO = ("#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#0072B2", "#D55E00")
THEMES = {
    "light": Theme(
        *("#FFFFFF", "#1A1A1A", "#62666D", "#FFFFFF", "#E0E5EC", "#A9B1BD"),
        ("#F4F7FA", "#A9CBE3", "#2F7FB5", "#0B2F57"),
        (*_OKABE_ITO, "#332288", "#882255", "#999933", "#117733", "#AA4499", "#555555"),
    ),
    "dark": Theme(
        *("#14171C", "#E8EAED", "#A3A9B3", "#14171C", "#333B48", "#525C6B"),
        ("#1D232C", "#28577F", "#5BA7DC", "#DDEFFB"),
        (
            *("#FFB733", "#2FC99B", "#E79CC6", "#8AD1FA", "#3D95E8", "#FF7A33"),
            *("#B3A6FF", "#EE6677", "#DDCC77", "#AADD66", "#CC66CC", "#BBBBBB"),
        ),
    ),
    "grey": Theme(
        *("#FFFFFF", "#000000", "#555555", "#FFFFFF", "#E6E6E6", "#BDBDBD"),
        ("#F5F5F5", "#1A1A1A"),
        ("#969696", "#636363", "#1F1F1F", "#A0A0A0", "#5A5A5A", "#000000"),
    ),
}


@dataclass(frozen=True)
class Style:
    venue: Venue
    theme: Theme
    width: float
    dpi: int

    @classmethod
    def of(cls, look: Appearance) -> "Style":
        venue = VENUES[look.preset]
        width = getattr(venue, look.width) if isinstance(look.width, str) else look.width
        return cls(venue, THEMES[look.theme], width, look.dpi)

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
            "font.family": list(venue.fonts),
            "font.serif": ["Times New Roman", "Times", "DejaVu Serif"],
            "mathtext.fontset": "stix" if "serif" in venue.fonts else "dejavusans",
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
