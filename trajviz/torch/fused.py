"""Sweeps as compiled kernels: one launch covers all tensors, found through tables of addresses."""

import math
from collections.abc import Callable, Sequence
from importlib.util import find_spec
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from trajviz.torch.plain import Columns, upload
from trajviz.torch.program import Sweep

BLOCK = 2048
"""The elements in a kernel's unit of work. A tensor's last block may be shorter."""


class AddressTable(NamedTuple):
    """Where the tensors of one column are."""

    addresses: list[int]
    on_device: Tensor
    dtype: torch.dtype
    aligned: bool


Launch = Callable[[Sweep, Tensor, Tensor, Tensor, Sequence[AddressTable]], None]


def launcher(device: torch.device, dtype: torch.dtype) -> Launch | None:
    """What runs kernels on such tensors, if anything does."""
    if device.type == "cuda" and find_spec("triton"):
        from trajviz.torch import triton_kernel

        return triton_kernel.launch
    if device.type == "cpu" and dtype in (torch.float32, torch.float64):
        from trajviz.torch import numba_kernel

        return numba_kernel.launch
    return None


class FusedSweeper:
    """For dense tensors of one device and dtype, whose gradients and state share their layout."""

    def __init__(self, params: Sequence[Tensor], launch: Launch) -> None:
        self.device, self.launch = params[0].device, launch
        blocks = []
        for index, p in enumerate(params):
            starts = np.arange(0, p.numel(), BLOCK)
            counts = np.minimum(p.numel() - starts, BLOCK)
            blocks.append(np.column_stack([np.full_like(starts, index), starts, counts]))
        self.blocks = upload(np.concatenate(blocks), torch.int64, self.device)
        self.tables: dict[str, AddressTable] = {}

    def __call__(self, sweep: Sweep, columns: Columns, scalars: Tensor) -> Tensor | None:
        """Write the sweep's results, or return their float64 sums."""
        tables = [self._table(name, columns[name]) for name in sweep.tensors]
        sums = scalars.new_empty(len(self.blocks), len(sweep.results)) if sweep.summed else scalars
        self.launch(sweep, self.blocks, scalars, sums, tables)
        if sweep.summed:
            return sums.sum(0, dtype=torch.float64)
        torch.autograd.graph.increment_version(columns["p"])
        return None

    def _table(self, name: str, tensors: Sequence[Tensor]) -> AddressTable:
        table = self.tables.get(name)
        # The plan vouches for parameters and state. Gradients move between steps.
        if table is None or name.startswith("grad"):
            addresses = list(map(Tensor.data_ptr, tensors))
            if table is None or addresses != table.addresses:
                on_device = upload(addresses, torch.int64, self.device)
                aligned = math.gcd(16, *addresses) == 16
                table = self.tables[name] = AddressTable(
                    addresses, on_device, tensors[0].dtype, aligned
                )
        return table
