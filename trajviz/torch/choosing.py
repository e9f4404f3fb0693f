"""The optimizers that a command on networks was asked for."""

from collections.abc import Sequence
from typing import Any

import torch

from trajviz.errors import InputError
from trajviz.optimizers import RULES, specs
from trajviz.optimizers.foreign.torch_stepper import TorchStepper
from trajviz.optimizers.stepper import RuleStepper, Stepper
from trajviz.torch.optimizer import optimizer_class


def built(optimizer: Stepper, params: list[Any], seed: int = 0) -> torch.optim.Optimizer:
    try:
        if isinstance(optimizer, TorchStepper):
            return optimizer.built(params, optimizer.settings)
        if not isinstance(optimizer, RuleStepper):
            raise InputError(f"{optimizer.source} runs on surfaces only")
        kind = optimizer_class(optimizer.kind)
        seeded: dict[str, Any] = {"seed": seed} if kind.draws() else {}
        return kind(params, **optimizer.settings, **seeded)
    except InputError:
        raise
    except (TypeError, ValueError) as error:
        raise InputError(f"{optimizer.source}: {error}") from error


def runnable(given: Sequence[Any]) -> tuple[list[Stepper], list[str]]:
    """The optimizers, and a sentence for each member of a group that cannot run on tensors."""
    grouped = specs.names_group(given)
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
