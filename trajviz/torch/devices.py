"""The device that a command runs on."""

import os
import platform

import torch

from trajviz.errors import InputError, choose


def named(name: str) -> torch.device:
    """`cpu`, `cuda`, or `auto` for the GPU if there is one."""
    name = choose("device", name, ("auto", "cpu", "cuda"))
    if name == "cpu" or (name == "auto" and not torch.cuda.is_available()):
        return torch.device("cpu")
    if not torch.cuda.is_available():
        raise InputError(f"torch {torch.__version__} finds no CUDA GPU here; use --device cpu")
    # Under torchrun, the processes of a machine take its GPUs in turn.
    index = int(os.environ.get("LOCAL_RANK", torch.cuda.current_device()))
    return torch.device("cuda", index % torch.cuda.device_count())


def describe(device: torch.device) -> str:
    if device.type == "cuda":
        return f"cuda ({torch.cuda.get_device_name(device)})"
    return f"cpu ({platform.machine()}, threads: {torch.get_num_threads()})"
