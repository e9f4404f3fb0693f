"""Any `torch.optim.Optimizer` class on a surface: in float64, with a closure, a run at a time."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch

from trajviz.engine import noise
from trajviz.engine.outcomes import ESCAPE
from trajviz.engine.reference import Batch
from trajviz.engine.step import SampledProblem
from trajviz.errors import InputError
from trajviz.progress import tracked
from trajviz.tracing import NUMPY, Array


def paths(batch: Batch) -> Array:
    """Shape (2, steps + 1, runs), NaN after a run fails. If all of them raise, so does this."""
    task = batch.task
    result = np.full((2, task.steps + 1, batch.runs), np.nan)
    errors = []
    for run in tracked(range(batch.runs), batch.optimizer.label):
        try:
            with _isolated(batch.seeds[run % len(batch.seeds)]):
                for step, point in enumerate(_follow(batch, run)):
                    result[:, step, run] = point
        except Exception as error:  # Some classes refuse a rate, or fail on what it leads to.
            errors.append(error)
    if len(errors) == batch.runs:
        cause = errors[len(errors) // 2]
        message = (
            f"{batch.optimizer.source} cannot run on one float64 parameter of shape (2,), "
            f"without a model: {type(cause).__name__}: {cause}"
        )
        raise InputError(message) from cause
    return result


@contextmanager
def _isolated(seed: int) -> Iterator[None]:
    """float64 for the optimizer's own tensors too, and seeded, with torch left as it was."""
    dtype = torch.get_default_dtype()
    torch.set_default_dtype(torch.float64)
    try:
        with torch.random.fork_rng(devices=[]), np.errstate(all="ignore"):
            torch.default_generator.manual_seed(seed)
            yield
    finally:
        torch.set_default_dtype(dtype)


def _follow(batch: Batch, run: int) -> Iterator[Array]:
    task = batch.task
    settings = {name: float(values[run]) for name, values in batch.varied.items()}
    parameter = torch.nn.Parameter(torch.tensor(batch.starts[:, run]))
    optimizer = batch.optimizer.kind(
        [{"params": [parameter]}], **{**batch.optimizer.settings, **settings}
    )
    schedule = task.schedule_for(batch.optimizer)
    rates = [group["lr"] for group in optimizer.param_groups] if schedule else []
    draws = next(noise.draws([batch.seeds[run % len(batch.seeds)]], task.steps))[..., 0]
    problem = SampledProblem(NUMPY, task)
    closure = _Closure(parameter, problem)
    yield batch.starts[:, run]
    for t, problem.sample in enumerate(draws, 1):
        for group, rate in zip(optimizer.param_groups, rates, strict=False):
            assert schedule
            group["lr"] = rate * float(schedule.factor(NUMPY, np.float64(t), task.steps))
        # Schedule-free classes hold the point to report only between eval() and train().
        _switch(optimizer, "train")
        closure()  # Some classes read the gradient before they call the closure, or never do.
        optimizer.step(closure)
        _switch(optimizer, "eval")
        point = problem.project(parameter.detach().numpy().copy())
        if task.constraint:
            parameter.data.copy_(torch.from_numpy(point))
        yield point
        domain = task.surface.domain
        if not np.abs(point - domain.centre).sum() <= ESCAPE * domain.size:
            return


def _switch(optimizer: Any, mode: str) -> None:
    if hasattr(optimizer, mode):
        getattr(optimizer, mode)()


class _Closure:
    """Sets the gradient wherever the parameter now is, and returns the loss there."""

    def __init__(self, parameter: torch.Tensor, problem: SampledProblem) -> None:
        self.parameter = parameter
        self.problem = problem
        self.point = b""

    def __call__(self) -> torch.Tensor:
        point, function = self.parameter.detach().numpy(), self.problem.task.surface.function
        if point.tobytes() != self.point:
            self.point = point.tobytes()
            self.value, *self.slopes = function.value_and_slopes(point)
            xx, xy, yy = function.hessian(point)
            self.hessian = torch.from_numpy(np.nan_to_num([[xx, xy], [xy, yy]], posinf=0, neginf=0))
        gradient = torch.from_numpy(self.problem.disturbed(np.array(self.slopes)))
        with torch.enable_grad():
            # The added term is zero, but it lets second-order methods differentiate the gradient.
            offset = self.parameter - self.parameter.detach()
            self.parameter.grad = torch.addmv(gradient, self.hessian, offset)
        return torch.scalar_tensor(self.value)
