"""Update rules. Each built-in one is here under its class name, as in `optimizers.DMAdam`."""

from trajviz.optimizers.registry import GROUPS, RULES
from trajviz.optimizers.rule import (
    Count,
    Decay,
    NonNegative,
    Positive,
    Problem,
    Rule,
    Share,
    State,
)

globals().update({rule.__name__: rule for rule in RULES.values()})

__all__ = [
    "GROUPS",
    "RULES",
    "Count",
    "Decay",
    "NonNegative",
    "Positive",
    "Problem",
    "Rule",
    "Share",
    "State",
]
