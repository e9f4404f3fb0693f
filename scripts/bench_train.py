"""Compare the throughput of `train` with a plain DataLoader loop, on Fashion-MNIST's small CNN.

    python scripts/bench_train.py --data /usr/share/datasets/fashion-mnist --device cuda

The loops take turns, and each reports its best epoch. The exit status is 1 if the target is missed.
"""

import argparse
import sys
import time
from pathlib import Path

import torch
from PIL import Image
from tabulate import tabulate
from torch.utils.data import DataLoader, Dataset, TensorDataset
from torchvision import transforms

from trajviz.optimizers import specs
from trajviz.torch import devices
from trajviz.training import presets, tasks
from trajviz.training.loop import Job, Trainer

TARGETS = {"cpu": 1, "cuda": 2}


class Pictures(Dataset):
    """What torchvision's FashionMNIST does for each sample, with the usual transforms."""

    transform = transforms.Compose([transforms.ToTensor(), transforms.Normalize(0.286, 0.353)])

    def __init__(self, split):
        self.images, self.labels = split.inputs[:, 0].numpy(), split.targets.tolist()

    def __len__(self):
        return len(self.labels)

    def __getitem__(self, index):
        return self.transform(Image.fromarray(self.images[index])), self.labels[index]


def plain_loop(task, dataset, device, memory_format):
    model = tasks.network(task, 0).to(device, memory_format=memory_format)
    optimizer = torch.optim.Adam(model.parameters())
    loader = DataLoader(dataset, task.batch_size, shuffle=True)

    def epoch():
        began = time.perf_counter()
        for inputs, targets in loader:
            optimizer.zero_grad()
            task.loss(model(inputs.to(device)), targets.to(device)).backward()
            optimizer.step()
        torch.get_device_module(device).synchronize()
        return time.perf_counter() - began

    return epoch


def our_loop(task, device):
    trainer = Trainer(tasks.ready(task, device), Job(*specs.resolve(["adam"])), device)

    def epoch():
        before = trainer.history.seconds
        trainer.epoch()
        return trainer.history.seconds - before

    return epoch


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path)
    parser.add_argument("--device", default="auto")
    parser.add_argument("--threads", type=int, default=torch.get_num_threads())
    parser.add_argument("--limit", type=int, default=10_000)
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    device = devices.named(options.device)
    torch.set_num_threads(options.threads)
    loaded = presets.load("fashion-mnist", options.data)
    task = tasks.ready(loaded, torch.device("cpu"), options.limit)
    tensors = TensorDataset(task.train.prepare(task.train.inputs), task.train.targets)
    loops = {
        "trajviz train": our_loop(task, device),
        "plain loop": plain_loop(task, Pictures(task.train), device, torch.contiguous_format),
        "plain loop, tensors, channels-last": plain_loop(
            task, tensors, device, torch.channels_last
        ),
    }
    rounds = [[epoch() for epoch in loops.values()] for _ in range(options.rounds)]
    ours, plain, tuned = (len(task.train) / min(times) for times in zip(*rounds, strict=True))
    print(f"{devices.describe(device)}, torch {torch.__version__}\n")
    rows = zip(loops, map(round, (ours, plain, tuned)), strict=True)
    print(tabulate(rows, ["loop", "samples per second"], "github"))
    print(f"\n{ours / plain:.2f} times the plain loop; the target is {TARGETS[device.type]}.")
    return ours < TARGETS[device.type] * plain


if __name__ == "__main__":
    sys.exit(main())
