"""The measures of progress that the papers' theorems bound, averaged over noise seeds."""

from collections.abc import Sequence

import numpy as np

from trajviz.engine.reference import Batch, blocks
from trajviz.engine.step import SampledProblem, Task
from trajviz.optimizers.specs import Optimizer
from trajviz.tracing import NUMPY, Array


class _MetricRecorder(SampledProblem):
    """Keeps the matrix H that a rule projects with at each step."""

    def __init__(self, task: Task) -> None:
        super().__init__(NUMPY, task)
        self.metrics: list[Array] = []

    def project(self, point: Array, metric: Array = None) -> Array:
        if metric is not None:
            self.metrics.append(np.broadcast_to(metric, point.shape))
        return super().project(point, metric)


@np.errstate(all="ignore")
def measure(task: Task, optimizer: Optimizer, seeds: Sequence[int], kind: str) -> Array:
    """The measure after T = 1, 2, ... steps.

    "squared-gradient" is the least E||grad f||^2 so far. "gradient-mapping" is the mean so far of
    E||x - z|| / lr, where z is the projected step along the true gradient in the rule's metric.
    """
    recorder, plain = _MetricRecorder(task), SampledProblem(NUMPY, task)
    paths = blocks(Batch.from_start(task, optimizer, seeds), recorder)
    last, means = next(paths), []
    for block in paths:
        x, last = np.concatenate([last, block[:, :-1]], axis=1), block[:, -1:]
        gradient = task.surface.function.gradient(x)
        if kind == "squared-gradient":
            sizes = NUMPY.dot(gradient, gradient)
        else:
            metric = np.stack(recorder.metrics, axis=1) if recorder.metrics else np.ones_like(x)
            z = plain.project(x - optimizer.rate * gradient / metric, metric)
            sizes = NUMPY.norm(x - z) / optimizer.rate
        recorder.metrics.clear()
        means.append(sizes.mean(axis=1))
    series = np.concatenate(means)
    if kind == "squared-gradient":
        return np.minimum.accumulate(series)
    return np.cumsum(series) / np.arange(1, len(series) + 1)


@np.errstate(all="ignore")
def slope(series: Array) -> float:
    """The exponent of T over the last decade of steps, by least squares on log-spaced points."""
    steps = np.unique(np.geomspace(max(1, len(series) / 10), len(series), 50).round().astype(int))
    x, y = np.log(steps), np.log(series[steps - 1])
    return float(np.sum((x - x.mean()) * y) / np.sum((x - x.mean()) ** 2))


BOUNDS = {
    "log-square-root": ("ln T / T^(1/2)", lambda t: np.log(np.maximum(t, np.e)) / np.sqrt(t)),
    "cube-root": ("T^(-1/3)", lambda t: t ** (-1 / 3)),
    "fourth-root": ("T^(-1/4)", lambda t: t ** (-1 / 4)),
}
"""The shapes of the theorems' upper bounds, with their names."""
