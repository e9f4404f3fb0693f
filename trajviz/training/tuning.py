"""Choosing rates by successive halving, in short runs that are scored on held-out training data."""

import math
from dataclasses import replace
from typing import NamedTuple

from trajviz.errors import InputError
from trajviz.optimizers.stepper import Stepper
from trajviz.torch.task import TrainingTask
from trajviz.training.loop import Job
from trajviz.training.runs import JobRunner, TrainedRun

RATES = tuple(float(f"{digit}e{power}") for power in range(-5, 3) for digit in (1, 3))
"""Every optimizer tries the same ones, whatever its default."""
ROUNDS = (16, 8, 4, 2)
"""How many rates each round tries. Between them they take as many steps as one full run."""
_LEAST_STEPS = 30
"""A shorter run tells more of the first step's length than of the rate."""


class ShortRun(NamedTuple):
    run: TrainedRun
    steps: int

    @property
    def loss(self) -> float:
        history = self.run.history
        return math.inf if history.diverged_at else history.epochs[-1]["test_loss"]


class RateSearch:
    """A short run keeps the task's epochs and decay, and takes fewer batches in each epoch."""

    def __init__(self, task: TrainingTask) -> None:
        held = max(len(task.train) // 10, 2 * task.batch_size if task.train.is_text else 1)
        if len(task.train) < max(2 * held, 4):
            raise InputError("there is too little training data to hold some out; give each lr")
        train, held_out = task.train.parted(held)
        self.task = replace(task, train=train, test=held_out)
        whole, least = train.steps(task.batch_size), math.ceil(_LEAST_STEPS / task.epochs)
        self.rounds: dict[int, int] = {}
        """By the batches in an epoch, how many rates. No round repeats the length of another."""
        for count in ROUNDS:
            self.rounds.setdefault(min(whole, max(least, math.ceil(whole / count))), count)
        self.trials: list[ShortRun] = []

    @property
    def steps(self) -> int:
        """The budget of each optimizer."""
        return self.task.epochs * sum(map(math.prod, self.rounds.items()))

    def best(self, jobs: list[Job], runner: JobRunner) -> list[Stepper]:
        """The optimizer of each job, with its rate."""
        fields = [_candidates(job.optimizer) for job in jobs]
        for length, count in self.rounds.items():
            short = [
                replace(job, optimizer=optimizer, steps=length)
                for job, field in zip(jobs, fields, strict=True)
                for optimizer in field[:count]
            ]
            trials = [
                ShortRun(r, length * self.task.epochs) for r in runner.completed(self.task, short)
            ]
            self.trials += trials
            ranked = [t.run.job.optimizer for t in sorted(trials, key=lambda trial: trial.loss)]
            fields = [[o for o in ranked if o.key == job.optimizer.key] for job in jobs]
        return [field[0] for field in fields]

    def __str__(self) -> str:
        return (
            f"Each tuned rate is the best of {len(RATES)} from {RATES[0]:g} to {RATES[-1]:g}, by "
            f"successive halving in {self.steps:,} steps, for the loss on {len(self.task.test):,} "
            f"training {'tokens' if self.task.train.is_text else 'samples'} that were held out."
        )


def _candidates(optimizer: Stepper) -> list[Stepper]:
    allowed = optimizer.parameters[optimizer.rate_name].allowed
    return [optimizer.setting(**{optimizer.rate_name: rate}) for rate in RATES if rate in allowed]
