"""The optimizers that a command on networks was asked for."""

import inspect
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any, Literal

import torch

from trajviz.errors import InputError
from trajviz.optimizers import RULES, loading, specs
from trajviz.optimizers.foreign.torch_stepper import TorchStepper
from trajviz.optimizers.stepper import RuleStepper, Stepper
from trajviz.torch.optimizer import RuleOptimizer, optimizer_class
from trajviz.torch.replay import Closure, RandomState


class OptimizerError(InputError):
    """A class has refused its settings, or failed in a step."""


def built(
    optimizer: Stepper, params: list[Any], seed: int = 0, fused: bool = True
) -> torch.optim.Optimizer:
    try:
        if isinstance(optimizer, TorchStepper):
            return optimizer.built(params, optimizer.settings)
        if not isinstance(optimizer, RuleStepper):
            raise InputError(f"{optimizer.source} runs on surfaces only")
        kind = optimizer_class(optimizer.kind)
        seeded: dict[str, Any] = {"seed": seed} if kind.draws() else {}
        return kind(params, fused=fused, **optimizer.settings, **seeded)
    except InputError:
        raise
    except (TypeError, ValueError) as error:
        raise OptimizerError(f"{optimizer.source}: {error}") from error


def stepping(optimizer: Stepper, instance: Any) -> Callable[[Closure, Closure], Any]:
    """A step in the way that the class expects, given closures on a batch and on another."""
    if isinstance(instance, RuleOptimizer):
        return lambda closure, other: instance.step(closure, resample=other)
    takes_closure = bool(inspect.signature(instance.step).parameters)
    begins_with_it = takes_closure and _begins_with_closure(optimizer)

    def step(closure: Closure, _: Closure) -> Any:
        losses = [] if begins_with_it else [closure()]

        def noted() -> Any:
            with torch.enable_grad():
                losses.append(closure())
            return losses[-1]

        try:
            instance.step(*[noted] * takes_closure)
        except Exception as error:
            cause = loading.described(error, loading.files_of(optimizer.kind))
            raise OptimizerError(f"{optimizer.source} failed in a step: {cause}") from error
        return losses[0]

    return step


def switch(instance: torch.optim.Optimizer, mode: Literal["train", "eval"]) -> None:
    """Schedule-free classes hold other weights for testing than for training."""
    getattr(instance, mode, tuple)()


@lru_cache(maxsize=64)
def _begins_with_closure(optimizer: Stepper) -> bool:
    """Whether it evaluates at the present weights itself. SAM classes expect that to be done."""
    p, places = torch.ones(2, 2, requires_grad=True), []
    p.grad = torch.ones(2, 2)

    def closure() -> torch.Tensor:
        places.append(p.tolist())
        p.grad = torch.ones(2, 2)
        return torch.ones(())

    with suppress(Exception), RandomState([]).replayed():  # Errors show when it runs.
        instance: Any = built(optimizer, [p])
        switch(instance, "train")
        instance.step(closure)
    return places[:1] == [[[1, 1], [1, 1]]]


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
