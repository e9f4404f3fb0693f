"""See how optimizers move: `trajviz.plot("beale", "adam", "dmadam")`."""

import importlib
from typing import TYPE_CHECKING, Any

from trajviz.api import (
    animate,
    basins,
    check,
    compare,
    explore,
    list_optimizers,
    list_surfaces,
    panels,
    paper,
    plot,
    render,
    run,
    sensitivity,
    surface,
    train,
)
from trajviz.errors import Caution, InputError

if TYPE_CHECKING:
    from trajviz.optimizers import Rule, State

__all__ = [
    "Caution",
    "InputError",
    "Rule",
    "State",
    "animate",
    "basins",
    "check",
    "compare",
    "explore",
    "list_optimizers",
    "list_surfaces",
    "panels",
    "paper",
    "plot",
    "render",
    "run",
    "sensitivity",
    "surface",
    "train",
]


def __getattr__(name: str) -> Any:
    """Load NumPy and torch only for those who ask for them."""
    if name in ("optimizers", "torch"):
        return importlib.import_module(f"trajviz.{name}")
    if name in ("Rule", "State"):
        return getattr(importlib.import_module("trajviz.optimizers"), name)
    raise AttributeError(f"module 'trajviz' has no attribute {name!r}")
