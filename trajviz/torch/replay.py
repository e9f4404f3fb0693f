"""Calling a closure again without leaving a mark on the model or on the random numbers."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import torch
from torch import Tensor, nn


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
