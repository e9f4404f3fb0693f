"""A function on the plane, and what is known about it."""

import hashlib
import re
from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum

from trajviz.surfaces.function import Function
from trajviz.surfaces.rectangle import Rectangle
from trajviz.surfaces.variables import shown

Point = tuple[float, float]

SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


def point_text(point: Iterable[float]) -> str:
    return "({:.6g}, {:.6g})".format(*point)


class Lowest(Enum):
    """What f* is."""

    GLOBAL = "the global minimum"
    FOUND = "the lowest minimum found"
    LOCAL = "a local minimum"
    """The lowest in the domain, of a function that falls without bound."""
    LIMIT = "the limit that f approaches"
    NONE = "the lowest value in the domain"
    """Only a level to measure from: the function falls without bound, and has no minimum."""


@dataclass(frozen=True)
class Surface:
    name: str
    function: Function
    domain: Rectangle
    bordered: bool
    """Whether the domain was given, and so is real. A guessed one only sets the scale."""
    view: Rectangle
    """What a figure shows by default. No result depends on it."""
    start: Point
    minima: tuple[Point, ...]
    """Where the function takes the value `minimum`; nowhere, if that is only approached."""
    minimum: float
    lowest: Lowest
    relief: float
    """The domain's mean height above `minimum`."""
    provisional: bool = True
    """Whether a run that ends below `minimum` corrects it."""
    about: str = ""
    source: str = ""
    variant: tuple[str, ...] = ()
    """How it differs from the surface of that name: other constants, or a rotation."""

    @property
    def formula(self) -> str:
        return self.function.formula

    @property
    def axes(self) -> tuple[str, str]:
        """The variables, as they are printed."""
        first, second = map(shown, self.function.variables)
        return first, second

    @property
    def label(self) -> str:
        """Its name in tables."""
        return self.qualified(self.name)

    @property
    def title(self) -> str:
        """Its name in figures."""
        return self.qualified(self.equation if self.name == self.formula else self.name)

    def qualified(self, name: str) -> str:
        return f"{name} ({', '.join(self.variant)})" if self.variant else name

    @property
    def equation(self) -> str:
        """The formula with raised exponents and real minus signs."""
        if not self.function.has_formula:
            return self.formula
        raised = re.sub(r"\^(\d+)(?![\d.e])", lambda m: m[1].translate(SUPERSCRIPTS), self.formula)
        names = dict(zip(self.function.variables, self.axes, strict=True))
        raised = re.sub(r"[a-z][a-z0-9]*", lambda word: names.get(word[0], word[0]), raised)
        mean = "mean of " * (self.function.table is not None)
        return f"f = {mean}" + raised.replace("-", "−").replace("*", "·")

    @property
    def stem(self) -> str:
        """What its files are named after."""
        digest = hashlib.sha256(self.function.identity.encode()).hexdigest()[:6]
        return f"formula-{digest}" if self.name == self.formula else self.name

    @property
    def known(self) -> bool:
        return self.lowest == Lowest.GLOBAL

    @property
    def starred(self) -> tuple[Point, ...]:
        """The minima to draw. A valley floor of equal values would be a row of idle stars."""
        return self.minima if self.known or sum(map(self.domain.holds, self.minima)) <= 20 else ()

    @property
    def caveat(self) -> str:
        """A sentence for a function that has no lowest point."""
        return {
            Lowest.LOCAL: "Elsewhere f falls without bound.",
            Lowest.LIMIT: f"No minimum is attained: f only approaches {self.minimum:.6g}.",
            Lowest.NONE: "There is no minimum: f falls without bound.",
        }.get(self.lowest, "")

    @property
    def description(self) -> str:
        """The formula as understood, and f*."""
        name = self.qualified("" if self.name == self.formula else self.name).strip()
        function, goal = self.function, f"; f* is {self.lowest.value}, {self.minimum:.6g}"
        verb = "=" if function.has_formula else "is"
        stated = f"f({', '.join(function.variables)}) {verb} {self.formula}"
        text = ", ".join(filter(None, [stated, function.remark]))
        return f"{name and f'{name}: '}{text}{goal * (self.lowest != Lowest.NONE)}"
