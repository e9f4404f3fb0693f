"""Every built-in rule by name. A public `Rule` class in one of the families is all it takes."""

from trajviz.optimizers import (
    adam,
    averaging,
    classical,
    geometry,
    matrices,
    moments,
    normalised,
    papers,
    step_sizes,
    wrappers,
)
from trajviz.optimizers.rule import Rule

FAMILIES = (
    classical,
    papers,
    adam,
    moments,
    geometry,
    normalised,
    averaging,
    wrappers,
    step_sizes,
    matrices,
)

RULES: dict[str, type[Rule]] = {
    member.name: member
    for family in FAMILIES
    for key, member in vars(family).items()
    if key[0] != "_" and getattr(member, "__module__", None) == family.__name__
}

GROUPS: dict[str, tuple[str, ...]] = {
    "default": ("sgd", "adagrad", "rmsprop", "sgdm", "adam", "dmadam"),
    "dmadam-paper": (
        *("sgd", "adagrad", "sgdm", "adam", "nadam", "amsgrad", "msvag", "adamw", "radam"),
        *("adabelief", "adamp", "adan", "lion", "dmadam"),
    ),
    "super-adam-paper": (
        *("adam", "amsgrad", "adagrad-norm", "adam-plus", "storm", "adabelief"),
        *("super-adam:tau=0", "super-adam:tau=1"),
    ),
    "all": tuple(RULES),
}
"""Names that stand for a list: the methods in each paper's experiments, and every rule."""
