"""The one training loop."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from itertools import islice, pairwise
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from trajviz.engine.schedules import Schedule
from trajviz.optimizers.stepper import Stepper
from trajviz.torch import devices
from trajviz.torch.choosing import built, stepping, switch
from trajviz.torch.recorder import Recorder
from trajviz.torch.task import TrainingTask
from trajviz.tracing import NUMPY
from trajviz.training import tasks
from trajviz.training.splits import Minibatch, Split

REMOVED = (1, 10, 20, 30)
"""How many samples a stability study leaves out, as in the DMAdam paper's Figure 8."""

_STEPS_BETWEEN_CHECKS = 100
"""Reading a loss makes the host wait for the device, so divergence is looked for only so often."""


@dataclass(frozen=True)
class Job:
    """All that tells one run of a task from another."""

    optimizer: Stepper
    seed: int = 0
    removed: int = 0
    """How many training samples are left out."""
    snapshots: int = 0
    """How many copies of the weights are kept for a landscape."""
    steps: int | None = None
    """For a short run: the batches of each epoch that it takes. It is tested only at its end."""
    fused: bool = True


@dataclass
class History:
    device: str
    epochs: list[dict[str, float]] = field(default_factory=list)
    """The measurements after each finished epoch."""
    seconds: float = 0.0
    """Spent in training steps, without evaluating or saving."""
    evaluations: int = 0
    diverged_at: int | None = None

    @property
    def outcome(self) -> str:
        return f"diverged at step {self.diverged_at}" if self.diverged_at else "finished"


class Trainer:
    """One run. Each epoch seeds itself, so a run that is resumed is the same run."""

    def __init__(self, task: TrainingTask, job: Job, device: torch.device) -> None:
        self.task, self.job, self.device = task, job, device
        self.history = History(devices.describe(device))
        self.model = tasks.network(task, job.seed).to(device)
        self.optimizer = built(job.optimizer, list(self.model.parameters()), job.seed, job.fused)
        self.step = stepping(job.optimizer, self.optimizer)
        self.rates = [group.get("lr") for group in self.optimizer.param_groups]
        self.schedule = Schedule.parse(job.optimizer.schedule) if job.optimizer.schedule else None
        self.recorder = Recorder(self.model, job.snapshots) if job.snapshots else None
        self.steps = job.steps or task.train.steps(task.batch_size)

    @property
    def finished(self) -> bool:
        return self.history.diverged_at is not None or len(self.history.epochs) == self.task.epochs

    def epoch(self, after_step: Callable[[], object] = lambda: None) -> None:
        history, done = self.history, len(self.history.epochs) * self.steps
        began = time.perf_counter()
        losses = self.losses(after_step)
        history.seconds += time.perf_counter() - began
        finite = np.isfinite(losses)
        if not finite.all():
            history.diverged_at = done + 1 + int(finite.argmin())
            return
        measured = self._measured()
        if not math.isfinite(measured.get("test_loss", 0)):
            history.diverged_at = done + self.steps
            return
        history.epochs.append(
            dict(epoch=len(history.epochs) + 1, train_loss=float(np.mean(losses)), **measured)
            | dict(seconds=history.seconds, gradient_evaluations=history.evaluations)
        )

    def losses(self, after_step: Callable[[], object]) -> list[float]:
        """Take the steps of the next epoch."""
        task, job, done = self.task, self.job, len(self.history.epochs) * self.steps
        seeds = np.random.SeedSequence([job.seed, len(self.history.epochs)]).generate_state(3)
        noise, order, other_order = seeds.tolist()
        torch.manual_seed(noise)
        self._set_mode(training=True)
        others = task.train.batches(task.batch_size, other_order, job.removed)
        losses: list[Tensor] = []
        batches = task.train.batches(task.batch_size, order, job.removed)
        for t, batch in enumerate(islice(batches, job.steps), done + 1):
            factor = self._rate_factor(t)
            for group, rate in zip(self.optimizer.param_groups, self.rates, strict=True):
                if rate is not None:
                    group["lr"] = rate * factor
            loss = self.step(partial(self._backward, batch), lambda: self._backward(next(others)))
            losses.append(loss.detach())
            if self.recorder:
                self.recorder.record()
            after_step()
            if t % _STEPS_BETWEEN_CHECKS == 0 and not losses[-1].isfinite():
                break
        return torch.stack(losses).tolist()

    def _backward(self, batch: Minibatch) -> Any:
        self.history.evaluations += 1
        self.optimizer.zero_grad()
        loss = self.task.loss(self.model(batch[0]), batch[1])
        loss.backward()
        if self.task.clip:
            nn.utils.clip_grad_norm_(self.model.parameters(), self.task.clip)
        return loss

    def _rate_factor(self, t: int) -> float:
        task, epochs = self.task, self.history.epochs
        if self.schedule:
            return float(self.schedule.factor(NUMPY, t, self.steps * task.epochs))
        decays = sum(len(epochs) >= max(1, round(share * task.epochs)) for share in task.decay_at)
        losses = [epoch["validation_loss"] for epoch in epochs] if task.validation else []
        return 0.1**decays * 0.25 ** sum(after > before for before, after in pairwise(losses))

    def _measured(self) -> dict[str, float]:
        self._set_mode(training=False)
        tested = not self.job.steps or len(self.history.epochs) + 1 == self.task.epochs
        splits = {"test": tested and self.task.test, "validation": self.task.validation}
        return {
            f"{name}_{measure}": value
            for name, split in splits.items()
            if split
            for measure, value in evaluate(self.task, self.model, split).items()
        }

    def _set_mode(self, *, training: bool) -> None:
        self.model.train(training)
        switch(self.optimizer, "train" if training else "eval")


@torch.no_grad()
def evaluate(task: TrainingTask, model: nn.Module, split: Split) -> dict[str, float]:
    """The mean loss; and the perplexity of text, or the accuracy where targets are classes."""
    losses, hits, count = [], [], 0
    for inputs, targets in split.batches(task.batch_size):
        outputs = model(inputs)
        losses.append(task.loss(outputs, targets).double() * len(targets))
        if targets.ndim == 1 and outputs.ndim == 2 and not targets.is_floating_point():
            hits.append((outputs.argmax(1) == targets).sum())
        count += len(targets)
    loss = torch.stack(losses).sum() / count
    if task.train.is_text:
        return dict(loss=loss.item(), perplexity=loss.exp().item())
    accuracy = dict(accuracy=torch.stack(hits).sum().item() / count) if hits else {}
    return dict(loss=loss.item(), **accuracy)
