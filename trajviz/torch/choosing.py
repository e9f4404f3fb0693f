"""The optimizers that a command on networks was asked for."""

from collections.abc import Sequence
from typing import Any

from trajviz.errors import InputError, simplified
from trajviz.optimizers import GROUPS, RULES, specs
from trajviz.torch.program import programs


def runnable(given: Sequence[Any]) -> tuple[list[specs.Optimizer], list[str]]:
    """The optimizers, and a sentence for each member of a group that cannot run on tensors."""
    names = {simplified(spec.partition(":")[0]) for spec in given if isinstance(spec, str)}
    grouped = not names.isdisjoint(map(simplified, GROUPS))
    optimizers, notes = [], []
    for optimizer in specs.resolve(given):
        try:
            if not optimizer.foreign:
                programs(optimizer.rule)
        except InputError as refusal:
            if not grouped or optimizer.source not in RULES:
                raise
            notes.append(f"{refusal}.")
        else:
            optimizers.append(optimizer)
    return optimizers, notes
