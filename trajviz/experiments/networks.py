"""Experiments on real networks."""

from typing import Any

from trajviz.experiments.base import TABLES, Experiment, optimizers_field


class Check(Experiment):
    """Check each rule's torch backend against NumPy and torch.optim."""

    command = "check"
    builder = "trajviz.torch.check:Checked"
    formats = TABLES

    optimizers: tuple[Any, ...] = optimizers_field()


class Train(Experiment):
    """Train a network with each optimizer."""

    command = "train"
    builder = "trajviz.torch.training:Training"
    formats = ()

    optimizers: tuple[Any, ...] = optimizers_field()
