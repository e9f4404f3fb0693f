"""Readying a task: its data as splits on a device, its network, and its optimizers' settings."""

import copy
from dataclasses import replace
from typing import Any

import torch
from torch import nn

from trajviz.errors import InputError
from trajviz.optimizers.specs import resolve
from trajviz.optimizers.stepper import Stepper
from trajviz.torch.task import TrainingTask
from trajviz.training.splits import split_of


def ready(task: TrainingTask, device: torch.device, limit: int | None = None) -> TrainingTask:
    """The task with its data on `device`, and at most `limit` samples in each split."""
    splits: dict[str, Any] = {}
    for name in ("train", "test", *(() if task.validation is None else ["validation"])):
        if not len(split := split_of(getattr(task, name))):
            raise InputError(f"the {name} data is empty")
        splits[name] = split.ready(device, limit)
    return replace(task, **splits)


def network(task: TrainingTask, seed: int) -> nn.Module:
    torch.manual_seed(seed)
    # Always a copy: a function such as `lambda: net` would carry one run into the next.
    return copy.deepcopy(task.model if isinstance(task.model, nn.Module) else task.model())


def configured(task: TrainingTask, optimizer: Stepper) -> Stepper:
    """The optimizer with the task's settings wherever the user gave none."""
    values = optimizer.values
    shared = task.weight_decay is not None and "weight_decay" in values
    settings: dict[str, Any] = {"weight_decay": task.weight_decay} if shared else {}
    for preset in resolve(task.settings) if task.settings else ():
        structure = [
            k for k, p in preset.parameters.items() if p.structural and k in preset.settings
        ]
        if preset.kind is optimizer.kind and all(
            values[k] == preset.settings[k] for k in structure
        ):
            settings |= preset.settings
    return optimizer.setting(**settings | dict(optimizer.settings))
