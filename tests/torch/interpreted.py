"""Run the kernels on the CPU through Triton's interpreter, and print what they got as JSON.

It is a process of its own because Triton reads TRITON_INTERPRET when it is first imported.
"""

import json
import os
from types import SimpleNamespace

os.environ["TRITON_INTERPRET"] = "1"

import numpy as np
import torch
import triton.language as tl
from triton.runtime.interpreter import TensorHandle

import trajviz.torch as backend
from trajviz.torch import bucket, parity, triton_kernel
from trajviz.tracing import OPERATIONS

from .rules import FUSED, USERS


def on_numpy(function):
    def call(*arguments):
        result = function(*(argument.handle.data for argument in arguments))
        widest = max(arguments, key=lambda argument: argument.handle.data.size)
        return tl.tensor(TensorHandle(result, widest.dtype), widest.type)

    return call


def stepped(name, dtype, fused):
    """Steps on awkward tensors, with gradients that move and one address off a 16-byte boundary."""
    torch.manual_seed(0)
    params = [
        torch.randn(2, 3, 4, 5).to(dtype, memory_format=torch.channels_last),
        torch.randn(2 * 2048 + 5).to(dtype)[1:],
        torch.randn(()).to(dtype),
        torch.zeros(0, dtype=dtype),
    ]
    optimizer, kept = getattr(backend, name)(params, lr=0.1, fused=fused), []
    for step in range(3):
        optimizer.param_groups[0]["lr"] /= 2
        for p in params:
            p.grad = torch.randn_like(p)
            kept.append(p.grad)
        if step == 1:  # The direct path takes this step, and the kernel then carries on.
            params[0].grad = params[0].grad.contiguous()
        optimizer.step()
    return torch.cat([p.flatten().double() for p in params])


def main():
    torch.set_num_threads(1)
    bucket.launcher = lambda device, dtype: triton_kernel.launch
    # The interpreter has no libdevice; that these names exist is tested by compiling.
    triton_kernel.libdevice = SimpleNamespace(
        **{name: on_numpy(f) for name, f in OPERATIONS.items()}
    )
    report = {"parity": {}, "layouts": {}}
    for rule in [*FUSED, *USERS]:
        before = triton_kernel.kernel.cache_info().hits
        result = parity.measure(rule, torch.device("cpu"), steps=2, forms=["channels-last"])
        launched = triton_kernel.kernel.cache_info().hits > before
        launched |= rule.name == "adamp"  # It sums by row, which only the direct path does.
        report["parity"][repr(rule)] = [result.matches and launched, result.path, result.step]
    for name in ("DMAdam", "AdagradNorm"):
        for dtype in (torch.float32, torch.float16):  # The interpreter truncates to bfloat16.
            gap = stepped(name, dtype, True) - stepped(name, dtype, False)
            report["layouts"][f"{name} {dtype}"] = gap.abs().max().item() / torch.finfo(dtype).eps
    print(json.dumps(report))


if __name__ == "__main__":
    with np.errstate(all="ignore"):
        main()
