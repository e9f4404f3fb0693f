"""Experiments on real networks."""

from typing import Annotated, Any, ClassVar, Literal

from trajviz.config.base import TABLES, Appearance, Experiment, optimizers_field
from trajviz.config.record import REQUIRED, between, option, whole


class OnDevice(Experiment):
    extra: ClassVar[str]
    """The extra that installs what the command needs."""

    device: Literal["auto", "cpu", "cuda"] = option("auto", "auto is the GPU if there is one.")
    seed: Annotated[int, whole(0, 2**32)] = option(0, "Seed of all random numbers.", "N")
    fused: bool = option(True, "Step rules as compiled kernels, or else on torch's operations.")


class Check(OnDevice):
    """Check a torch class against its rule, or rules against NumPy and torch.optim.

    It trains a small network with every rule, or with the rules and torch classes named. The exit
    status is 1 if any differs from its reference, or cannot lower the loss at any rate.
    """

    command = "check"
    formats = TABLES
    extra = "torch"

    optimizers: tuple[Any, ...] = optimizers_field()
    against: Any = option(
        None, "A torch class, or another rule, that should take the same steps.", "OPTIMIZER"
    )
    steps: Annotated[int, whole(1, 1000)] = option(30, "Steps per run.", "N")


class Train(OnDevice, Appearance):
    """Train a network with each optimizer, from the same weights and on the same batches.

    TASK is spirals, fashion-mnist, or a paper's set-up: MODEL-cifar10 or MODEL-cifar100 (vgg13,
    vgg19, resnet18, resnet34), mobilenet-tiny-imagenet, resnet34-imagenet, lstm1-ptb, lstm2-ptb,
    lstm3-ptb, lstm2-wikitext2 or transformer-wikitext2. Run the same command again to resume.
    """

    command = "train"
    formats = ()
    saved_by_default = True
    extra = "train"

    task: Any = option(REQUIRED, "", "TASK", argument=True)
    optimizers: tuple[Any, ...] = optimizers_field()
    tune: Literal["best", "off"] = option(
        "best", "How a missing lr is chosen: by short runs on held-out data, or the rule's default."
    )
    data: str | None = option(None, "The folder that holds the task's data.", "DIR")
    epochs: Annotated[int, whole(1, 10_000)] | None = option(None, "Instead of the task's.", "N")
    batch_size: Annotated[int, whole(2, 2**20)] | None = option(None, "Instead of the task's.", "N")
    limit: Annotated[int, whole(2, 10**9)] | None = option(
        None, "Use at most this many samples, or tokens, of each split.", "N"
    )
    seeds: Annotated[int, whole(1, 100)] = option(1, "Repeat with this many seeds.", "N")
    schedule: str | None = option(
        None, "Scale lr over the steps as in `plot`, instead of by the task's decay.", "NAME"
    )
    clip: Annotated[float, between(1e-100)] | None = option(
        None, "Clip gradients to this norm.", "NORM"
    )
    stability: bool = option(False, "Retrain without 1, 10, 20 and 30 samples, and compare.")
    landscape: bool = option(False, "Draw each path on the plane of its principal directions.")
    snapshots: Annotated[int, whole(4, 500)] = option(
        40, "The most copies of the weights that a landscape keeps.", "N"
    )
