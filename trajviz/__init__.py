"""See how optimizers move: `trajviz.plot("beale", "adam", "dmadam")`."""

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
    from trajviz import optimizers as optimizers
    from trajviz import torch as torch
    from trajviz.optimizers import Rule, State, Wrapper

__all__ = [
    "Caution",
    "InputError",
    "Rule",
    "State",
    "Wrapper",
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


if not TYPE_CHECKING:  # A type checker would take it to allow any name.

    def __getattr__(name: str) -> Any:
        """Load NumPy and torch only for those who ask for them."""
        if name == "torch":
            import trajviz.torch as backend

            return backend
        if name in ("optimizers", "Rule", "State", "Wrapper"):
            import trajviz.optimizers as rules

            return getattr(rules, name, rules)
        raise AttributeError(f"module 'trajviz' has no attribute {name!r}")
