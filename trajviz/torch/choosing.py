"""The optimizers that a command on networks was asked for."""

from collections.abc import Sequence
from typing import Any

import torch

from trajviz.errors import InputError, simplified
from trajviz.optimizers import GROUPS, RULES, Rule, specs
from trajviz.optimizers.stepper import Stepper
from trajviz.torch.optimizer import optimizer_class


def built(optimizer: Stepper, params: list[Any]) -> torch.optim.Optimizer:
    kind = optimizer_class(optimizer.kind) if issubclass(optimizer.kind, Rule) else optimizer.kind
    try:
        return kind(params, **optimizer.settings)
    except InputError:
        raise
    except (TypeError, ValueError) as error:
        raise InputError(f"{optimizer.source}: {error}") from error


def runnable(given: Sequence[Any]) -> tuple[list[Stepper], list[str]]:
    """The optimizers, and a sentence for each member of a group that cannot run on tensors."""
    names = {simplified(spec.partition(":")[0]) for spec in given if isinstance(spec, str)}
    grouped = not names.isdisjoint(map(simplified, GROUPS))
    optimizers, notes = [], []
    for optimizer in specs.resolve(given):
        try:
            built(optimizer, [torch.zeros(2, 2)])
        except InputError as refusal:
            if not grouped or optimizer.source not in RULES:
                raise
            notes.append(f"{refusal}.")
        else:
            optimizers.append(optimizer)
    return optimizers, notes
