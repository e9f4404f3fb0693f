"""Calling a closure again without leaving a mark on the model or on the random numbers."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from typing import Any

import torch
from torch import Tensor, nn
from torch.autograd.graph import register_multi_grad_hook

from trajviz.errors import InputError
from trajviz.torch.groups import MAXIMIZE, Group
from trajviz.torch.sharding import is_distributed

Closure = Callable[[], Any]


class RandomState:
    """Where torch's generators stand, on the CPU and on the given devices."""

    def __init__(self, devices: Iterable[torch.device]) -> None:
        self.on_cpu = torch.get_rng_state()
        self.on_devices = {
            device: torch.get_device_module(device).get_rng_state(device)
            for device in set(devices)
            if device.type != "cpu"
        }

    def restore(self) -> None:
        torch.set_rng_state(self.on_cpu)
        for device, state in self.on_devices.items():
            torch.get_device_module(device).set_rng_state(state, device)

    @contextmanager
    def replayed(self) -> Iterator[None]:
        """Draw the same numbers again, then carry on from where the generators were."""
        present = RandomState(self.on_devices)
        self.restore()
        try:
            yield
        finally:
            present.restore()


@contextmanager
def buffers_kept() -> Iterator[None]:
    """Undo what the modules that run inside do to their buffers, such as running statistics."""
    saved: dict[nn.Module, list[tuple[str, Tensor, Tensor]]] = {}

    # An optimizer is never told its model, so it watches which modules are called.
    def save(called: nn.Module, _: object) -> None:
        if called not in saved:
            for module in called.modules():
                if module not in saved:
                    buffers = module.named_buffers(recurse=False)
                    saved[module] = [(name, b, b.detach().clone()) for name, b in buffers]

    hook = nn.modules.module.register_module_forward_pre_hook(save)
    try:
        yield
    finally:
        hook.remove()
        with torch.no_grad():
            for module, buffers in saved.items():
                for name, buffer, before in buffers:
                    setattr(module, name, buffer.copy_(before))


@contextmanager
def accumulation_refused(name: str, params: Sequence[Tensor]) -> Iterator[None]:
    """Refuse if the backward inside adds to earlier gradients, which no later call could repeat."""
    held = [(p, p.grad) for p in params if p.grad is not None and p.requires_grad]
    found: list[bool] = []

    def look(_: object) -> None:
        found.append(any(p.grad is not None and bool(p.grad.any()) for p in local))

    # Under FSDP2 a backward does not pass these parameters, so its hook is never called.
    local = [p for p, _ in held if not is_distributed(p)]
    hook = register_multi_grad_hook(local, look, mode="any")
    try:
        yield
    finally:
        hook.remove()
    if found[:1] == [True] or any(is_distributed(p) and p.grad is old for p, old in held):
        raise InputError(
            f"{name} needs a closure that gives the whole batch's loss and gradient, but this one "
            "added to earlier gradients; call zero_grad() in it, and accumulate inside it"
        )


class Reevaluation:
    """The gradients of one step: those that the parameters have, and those at other points."""

    def __init__(
        self,
        groups: Sequence[Group],
        name: str,
        closure: Closure | None = None,
        resample: Closure | None = None,
        randomness: RandomState | None = None,
    ) -> None:
        """`randomness` is as the first call of `closure` found it, if there may be another."""
        self.groups, self.name, self.randomness = groups, name, randomness
        self.closures = closure, resample or closure
        self.kept: dict[Tensor, Any] = {}
        if randomness:  # Copies, because DistributedDataParallel may reuse a gradient's memory.
            params = (p for group in groups for p in group["params"])
            self.kept = {p: None if p.grad is None else p.grad.clone() for p in params}

    def firsts(self, group: Group) -> list[Any]:
        """For each parameter of the group, the gradient to descend along, or None."""
        params = group["params"]
        gradients = [self.kept[p] for p in params] if self.kept else [p.grad for p in params]
        return [g if g is None else -g for g in gradients] if group.get(MAXIMIZE) else gradients

    def at(
        self, moving: Sequence[Tensor], move: Callable[[], None], independent: bool
    ) -> tuple[Any, list[Tensor]]:
        """The loss and gradients after a `move`. The model is left as it was."""
        if (closure := self.closures[independent]) is None or self.randomness is None:
            raise InputError(
                f"{self.name} evaluates the gradient more than once a step; "
                "call step(closure), with a closure that computes the loss and its backward"
            )
        places = [p.clone() for p in moving]
        try:
            move()
            for p in self.kept:
                p.grad = None
            torch.clear_autocast_cache()  # It may hold copies of the weights before the move.
            with (
                nullcontext() if independent else self.randomness.replayed(),
                buffers_kept(),
                torch.enable_grad(),
            ):
                loss = closure()
            if all(p.grad is None for p in moving):
                raise InputError("the closure left no gradient; it must call backward()")
            rising = {p for group in self.groups if group.get(MAXIMIZE) for p in group["params"]}
            return loss, [
                torch.zeros_like(p)
                if p.grad is None
                else torch.empty_like(p).copy_(-p.grad if p in rising else p.grad)
                for p in moving
            ]
        finally:
            for p, place in zip(moving, places, strict=True):
                p.copy_(place)
            for p, gradient in self.kept.items():
                p.grad = gradient
