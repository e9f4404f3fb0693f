"""Time whole `step()` calls against torch's own optimizers, on the tensor shapes of real models.

    python scripts/bench_torch.py --device cuda
    python scripts/bench_torch.py --device cpu --threads 1

Contestants take turns, and each reports its best round. The exit status is 1 if a target is missed.
"""

import argparse
import gc
import os
import sys
import tempfile
import time
from functools import partial

import torch
import torchvision
from tabulate import tabulate

import trajviz.torch as ours
from trajviz.torch.devices import describe, named


def shapes_of(build):
    with torch.device("meta"):
        return [p.shape for p in build().parameters()]


def gpt2_small():
    layers = (torch.nn.TransformerEncoderLayer(768, 12, 3072) for _ in range(12))
    tables = (torch.nn.Embedding(rows, 768) for rows in (50257, 1024))
    return torch.nn.ModuleList([*tables, *layers, torch.nn.LayerNorm(768)])


MODELS = {
    "cpu": {"ResNet-18": torchvision.models.resnet18},
    "cuda": {
        "ResNet-34": torchvision.models.resnet34,
        "MobileNet-V3-L": torchvision.models.mobilenet_v3_large,
        "GPT-2 small": gpt2_small,
    },
}
MAIN = ("DMAdam", "AdamW", "SuperAdam")


def contestants():
    theirs = {
        "torch AdamW": torch.optim.AdamW,
        "torch AdamW, fused": partial(torch.optim.AdamW, fused=True),
        "torch NAdam": torch.optim.NAdam,
        "torch RAdam": torch.optim.RAdam,
    }
    return theirs | {name: getattr(ours, name) for name in (*MAIN, "NAdam", "RAdam", "Prodigy")}


def seconds(action, device, repeats=1):
    synchronize = torch.get_device_module(device).synchronize
    gc.collect()  # With torchvision imported, a full collection takes as long as 20 steps.
    synchronize()
    began = time.perf_counter()
    for _ in range(repeats):
        action()
    synchronize()
    return (time.perf_counter() - began) / repeats


def measure(shapes, device, rounds):
    """For each contestant, the seconds of its first step and of a later one."""
    params = [torch.randn(shape, device=device) for shape in shapes]
    gradients = [[torch.randn_like(p) for p in params] for _ in range(2)]

    def use(turn):
        for p, gradient in zip(params, gradients[turn % 2], strict=True):
            p.grad = gradient

    use(0)
    optimizers = {name: build(params, lr=1e-3) for name, build in contestants().items()}
    first = {name: seconds(optimizer.step, device) for name, optimizer in optimizers.items()}
    best = dict.fromkeys(optimizers, float("inf"))
    for turn in range(rounds):
        for name, optimizer in optimizers.items():
            use(turn)  # Between rounds the gradients move and the rate changes.
            optimizer.param_groups[0]["lr"] *= 0.99
            repeats = 50 if device.type == "cuda" else 3
            best[name] = min(best[name], seconds(optimizer.step, device, repeats))
    return first, best


def memory_floor(shapes, device):
    """Seconds to move the 28 bytes a parameter of Adam's step, at the speed of a large copy."""
    source = torch.empty(2**28, device=device)
    copy = partial(torch.empty_like(source).copy_, source)
    per_byte = min(seconds(copy, device, 10) for _ in range(3)) / (2 * source.nbytes)
    return 28 * sum(shape.numel() for shape in shapes) * per_byte


def bookkeeping(rounds):
    """Seconds that the host spends on MobileNet's step, with a kernel that does nothing."""
    params = [torch.zeros(shape) for shape in shapes_of(torchvision.models.mobilenet_v3_large)]
    for p in params:
        p.grad = torch.zeros_like(p)
    optimizer = ours.AdamW(params)
    optimizer.step()
    for section in optimizer._sections.values():
        for bucket in section.buckets[0]:
            bucket.launch = lambda work, blocks, scalars, tables: scalars
    return min(seconds(optimizer.step, params[0].device, 200) for _ in range(rounds))


def limits(model, best, device):
    """The targets, as (contestant, description, seconds)."""
    peer = "torch AdamW, fused" if device.type == "cuda" else "torch AdamW"
    for name in MAIN:
        yield name, peer, best[peer]
        if model == "MobileNet-V3-L":
            yield name, f"half of {peer}", best[peer] / 2
        if model == "GPT-2 small":
            yield name, "1.25 memory floors", 1.25 * best["memory floor"]
    if device.type == "cuda":
        for name in ("NAdam", "RAdam"):
            yield name, f"a third of torch {name}", best[f"torch {name}"] / 3


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="auto")
    parser.add_argument("--threads", type=int, default=torch.get_num_threads())
    parser.add_argument("--rounds", type=int, default=7)
    options = parser.parse_args()
    device = named(options.device)
    torch.set_num_threads(options.threads)
    columns, misses = {}, []
    small = torch.ones(1000, device=device)
    small.grad = torch.ones_like(small)
    # Apart from the memory that any optimizer's state needs: importing and running the compiler.
    compiling = seconds(ours.Adam([small]).step, device)
    for model, build in MODELS[device.type].items():
        shapes = shapes_of(build)
        first, best = measure(shapes, device, options.rounds)
        if device.type == "cuda":
            best["memory floor"] = memory_floor(shapes, device)
        for name, target, limit in limits(model, best, device):
            if best[name] > limit:
                misses.append(f"{name} on {model} is slower than {target}")
        best["slowest first step"] = max(v for k, v in first.items() if not k.startswith("torch"))
        if best["slowest first step"] > 2:
            misses.append(f"a first step on {model} took over 2 s")
        columns |= {"ms per step": list(best), model: [1e3 * value for value in best.values()]}
    print(f"{describe(device)}, torch {torch.__version__}, float32\n")
    print(tabulate(columns, headers="keys", tablefmt="github", floatfmt=".3f"))
    print(f"\nThe first step of a process, on 1,000 weights, takes {compiling:.3f} s.")
    print(
        f"The host's part of a step on MobileNet takes {1e3 * bookkeeping(options.rounds):.3f} ms."
    )
    print("", *(misses or ["Every target is met."]), sep="\n")
    return bool(misses)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as empty:
        os.environ["TRITON_CACHE_DIR"] = empty  # So that a first step includes compiling.
        sys.exit(main())
