"""The description of a surface, as in the files of `functions/`."""

from typing import Annotated, Literal, get_args

from trajviz.config.record import Bounds, Number, Pair, Record, check_bounds, whole
from trajviz.errors import InputError

Property = Literal["convex", "ill-conditioned", "multimodal", "nonsmooth"]

GROUPS = (*get_args(Property), "all")
"""The names that stand for a part of the catalogue."""


class SurfaceFile(Record):
    """Only the formula is needed. What is left out is found by searching."""

    version: Annotated[int, whole(1, 1)] = 1
    name: str = ""
    formula: str
    domain: Bounds | None = None
    view: Bounds | None = None
    start: Pair | None = None
    minima: tuple[Pair, ...] = ()
    minimum: Number | None = None
    properties: tuple[Property, ...] = ()
    about: str = ""
    source: str = ""

    def check(self) -> None:
        check_bounds("domain", self.domain)
        check_bounds("view", self.view)
        if self.minimum is not None and not self.minima:
            raise InputError("minimum needs minima, the points where it is reached")
