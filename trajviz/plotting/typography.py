"""Text in figures: users' labels kept as text, tick labels, and how wide words are."""

import math
import re
import textwrap
import unicodedata
from functools import cache
from pathlib import Path
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.backends.backend_agg import RendererAgg
from matplotlib.font_manager import FontProperties, findfont
from matplotlib.text import Text
from matplotlib.ticker import FuncFormatter, MaxNLocator, NullLocator

from trajviz.io import latex
from trajviz.surfaces.surface import SUPERSCRIPTS

_RESOLUTION = 288
_RAISED = re.compile("[⁻⁰¹²³⁴-⁹]+")
_MISPLACED = {
    **{"·": r"$\cdot$", "°": r"$^\circ$", "±": r"$\pm$", "µ": r"$\mu$", "×": r"$\times$"},
    "<": "$<$",
    ">": "$>$",
    "|": "$|$",
    "_": r"$\_$",
    "{": r"$\{$",
    "}": r"$\}$",
    "\\": r"$\backslash$",
    '"': "”",
}
"""Where Computer Modern has other signs than Latin-1."""


def _in_cm() -> bool:
    return Path(findfont(FontProperties())).name.startswith("cm")


def literal(label: str) -> str:
    """The label with $...$ left as maths where it is valid maths, and all else as plain text."""

    def plain(text: str) -> str:
        if not _in_cm():
            return text.replace("$", r"\$")
        text = text.translate(str.maketrans({"$": r"\$", **_MISPLACED}))
        return _RAISED.sub(
            lambda run: f"$^{{{unicodedata.normalize('NFKC', run[0]).replace('−', '-')}}}$", text
        )

    return "".join(part if i % 2 else plain(part) for i, part in enumerate(latex.split(label)))


def name_axis(axis: Axis, name: str, **look: Any) -> None:
    """Symbols are slanted and words upright. Only Computer Modern needs the maths parser for it."""
    symbols = all(len(word) == 1 for word in re.findall(r"[^\W\d_]+", name)) and "$" not in name
    if symbols and _in_cm() and re.fullmatch(r"[\w −*]+", name) and not re.search("[₀-₉_]", name):
        name, symbols = f"${name.replace('−', '-').replace('*', '^*')}$", False
    axis.set_label_text(variable(name), style="italic" if symbols else "normal", **look)


def add_fallback_font(ax: Axes) -> None:
    """The caller's font may lack minus signs, superscripts or Greek, as cmr10 does."""
    families = [*mpl.rcParams["font.family"], "STIXGeneral"]
    ax.tick_params(labelfontfamily=families)
    for text in ax.findobj(Text):
        text.set_fontfamily(families)


def variable(name: str) -> str:
    """A variable's name. Few text fonts have lowered digits, so those are set as maths."""
    if match := re.fullmatch(r"(\w)([₀-₉]+)", name):
        return f"${match[1]}_{{{unicodedata.normalize('NFKC', match[2])}}}$"
    return literal(re.sub("[₀-₉]", lambda digit: unicodedata.normalize("NFKC", digit[0]), name))


def number(value: float, _: object = None) -> str:
    return re.sub(r"e\+?(-?)0*", r"e\1", f"{value + 0.0:.11g}").replace("-", "−")


def power_of_ten(value: float) -> str:
    """Written with superscript characters, which spares every figure the maths parser."""
    exponent = round(math.log10(value))
    return {0: "1", 1: "10"}.get(exponent, literal("10" + str(exponent).translate(SUPERSCRIPTS)))


def ticks(low: float, high: float, count: int, *, whole: bool = False) -> list[float]:
    """Round values within the limits, fewer where their labels are long."""
    while True:
        found = MaxNLocator(count, steps=[1, 2, 5, 10], integer=whole).tick_values(low, high)
        slack = 1e-9 * (high - low)
        values = [0.0 if abs(v) < slack else v for v in found if low - slack <= v <= high + slack]
        if count <= 2 or sum(len(number(value)) for value in values) <= 4.5 * count:
            return values
        count -= 1


def mark_linear(axis: Axis, low: float, high: float, count: int, *, whole: bool = False) -> None:
    axis.set_ticks(ticks(low, high, count, whole=whole))
    axis.set_major_formatter(FuncFormatter(number))


def mark_log(axis: Axis, low: float, high: float, count: int) -> None:
    first, last = math.ceil(math.log10(low)), math.floor(math.log10(high))
    stride = max(1, math.ceil((last - first + 1) / count))
    decades = np.array([k for k in range(first, last + 1) if k % stride == 0])
    if len(decades) > 1:
        axis.set_ticks(10.0**decades, map(power_of_ten, 10.0**decades))
    else:
        mark_linear(axis, low, high, min(count, 4))
    axis.set_minor_locator(NullLocator())


@cache
def _ruler() -> RendererAgg:
    return RendererAgg(1, 1, _RESOLUTION)


def width_of(text: str, size: float) -> float:
    """In inches, in the current style's font."""
    font, maths = FontProperties(size=size), len(latex.split(text)) > 1
    return extent(literal(text) if maths else text, font, maths)[0]


def extent(text: str, font: FontProperties, maths: Any) -> tuple[float, ...]:
    """Width, height and descent, in inches."""
    return tuple(
        size / _RESOLUTION for size in _ruler().get_text_width_height_descent(text, font, maths)
    )


def wrapped(text: str, size: float, width: float) -> str:
    """The text broken into lines of at most `width` inches, at spaces where it has them."""
    natural = width_of(text, size)
    if natural <= width:
        return text
    # Maths must not be broken, and the space that replaces its own means nothing there.
    text = "".join(p.replace(" ", "{}") if i % 2 else p for i, p in enumerate(latex.split(text)))
    characters = max(4, int(len(text) * width / natural) + 2)
    while True:
        lines = textwrap.wrap(text, characters, break_on_hyphens=False)
        if characters <= 4 or all(width_of(line, size) <= width for line in lines):
            return "\n".join(lines)
        characters -= 2


def shortened(text: str, size: float, width: float) -> str:
    """The text, cut with an ellipsis if it is wider than `width` inches."""
    name, bracket, variant = text.rpartition(" (")
    if (
        name
        and text.endswith(")")
        and (rest := width - width_of(bracket + variant, size)) > width / 3
    ):
        return shortened(name, size, rest) + bracket + variant
    while len(text) > 2 and (natural := width_of(text, size)) > width:
        text = text[: min(len(text) - 2, int(len(text) * width / natural))] + "…"
    return text
