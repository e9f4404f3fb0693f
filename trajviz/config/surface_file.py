"""The description of a surface, as in the files of `functions/`."""

from dataclasses import field
from typing import Annotated, Any, Literal, get_args

from trajviz.config.record import Bounds, Constants, Number, Pair, Record, check_bounds, whole
from trajviz.errors import InputError

Property = Literal["convex", "ill-conditioned", "multimodal", "nonsmooth"]

GROUPS = (*get_args(Property), "all")
"""The names that stand for a part of the catalogue."""


class SurfaceFile(Record):
    """Only a formula or a function is needed. What is left out is found by searching."""

    version: Annotated[int, whole(1, 1)] = 1
    name: str = ""
    formula: str | None = None
    function: Any = field(default=None, hash=False)
    """A Python function, or its place, as in `loss.py:f`."""
    constants: Constants | None = None
    data: Any = field(default=None, hash=False)
    """The columns that the formula names, or a file of them."""
    domain: Bounds | None = None
    view: Bounds | None = None
    start: Pair | None = None
    minima: tuple[Pair, ...] = ()
    minimum: Number | None = None
    properties: tuple[Property, ...] = ()
    about: str = ""
    source: str = ""

    def check(self) -> None:
        if self.formula is None and self.function is None:
            raise InputError("the key 'formula' is missing")
        if self.formula is not None and self.function is not None:
            raise InputError("give a formula or a function, not both")
        check_bounds("domain", self.domain)
        check_bounds("view", self.view)
        if self.minimum is not None and not self.minima:
            raise InputError("minimum needs minima, the points where it is reached")
