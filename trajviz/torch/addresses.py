"""Where tensors lie in memory, so that one launch of a kernel can cover them all."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

BLOCK = 2048
"""The elements in a kernel's unit of work. A tensor's last block may be shorter."""


def upload(values: ArrayLike, dtype: torch.dtype, device: torch.device) -> Tensor:
    """Numbers on `device`. From pinned memory the copy never makes the host wait."""
    staged = torch.tensor(values, dtype=dtype, device="cpu")
    return staged.pin_memory().to(device, non_blocking=True) if device.type == "cuda" else staged


def blocks_of(params: Sequence[Tensor]) -> Tensor:
    """A row for each block: its tensor, its first element and its length."""
    blocks = []
    for index, p in enumerate(params):
        starts = np.arange(0, p.numel(), BLOCK)
        counts = np.minimum(p.numel() - starts, BLOCK)
        blocks.append(np.column_stack([np.full_like(starts, index), starts, counts]))
    return upload(np.concatenate(blocks), torch.int64, params[0].device)


class AddressTable(NamedTuple):
    """Where one tensor of each parameter is, such as its gradient."""

    addresses: list[int]
    on_device: Tensor
    dtype: torch.dtype
    aligned: bool

    @classmethod
    def of(cls, tensors: Sequence[Tensor], last: "AddressTable | None" = None) -> "AddressTable":
        addresses = list(map(Tensor.data_ptr, tensors))
        if last and addresses == last.addresses:
            return last
        on_device = upload(addresses, torch.int64, tensors[0].device)
        return cls(addresses, on_device, tensors[0].dtype, math.gcd(16, *addresses) == 16)


def is_flat(p: Tensor, gradient: Tensor) -> bool:
    """Whether `p` fills one stretch of memory, and its gradient another in the same order."""
    plain = all(type(tensor) in (Tensor, torch.nn.Parameter) for tensor in (p, gradient))
    if not plain or gradient.dtype != p.dtype:
        return False
    return not p.numel() or order(p) == order(gradient) == _dense_order(p)


def order(tensor: Tensor) -> list[int]:
    return [step for step, size in zip(tensor.stride(), tensor.shape, strict=True) if size > 1]


def _dense_order(p: Tensor) -> list[int]:
    axes = sorted(range(p.ndim), key=p.stride)
    steps = {axis: math.prod(p.shape[a] for a in axes[:place]) for place, axis in enumerate(axes)}
    return [steps[axis] for axis, size in enumerate(p.shape) if size > 1]
