"""What any optimizer should do, which can be checked without a reference."""

import copy
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass

import numpy as np

from trajviz.optimizers.stepper import Stepper
from trajviz.torch.choosing import OptimizerError
from trajviz.torch.parity import PATH_TOLERANCE
from trajviz.torch.trial import Trial

Trials = Callable[[Stepper, str], AbstractContextManager[Trial]]

FALL = 0.1
"""The share by which the loss must fall. Weight decay or chance alone gives less."""
RATES = (1e-2, 1e-1, 1e-3, 1.0, 1e-4, 10.0, 1e-5, 100.0)
_STEPS = 30
_STEPS_BEFORE_SAVING = 7
_LAYOUT_SHARE = 0.05
"""Of the way that the weights moved. Convolutions round differently in another layout."""


@dataclass(frozen=True)
class Descent:
    first_loss: float
    last_loss: float
    """After the steps that were asked for, at the optimizer's own rate."""
    descends: bool
    """Whether any rate lowers the loss."""
    other_rate: float | None = None
    """One that does, if its own does not."""

    @property
    def loss_fell(self) -> bool:
        return self.last_loss < self.first_loss


def descent(stepper: Stepper, trials: Trials, steps: int) -> Descent:
    def losses(tried: Stepper, count: int) -> tuple[float, float]:
        with trials(tried, "float32") as run:
            before = run.loss()
            run.run(range(count))
            return before, run.loss()

    def falls(tried: Stepper) -> bool:
        try:
            return losses(tried, _STEPS)[1] < (1 - FALL) * first
        except OptimizerError:  # A class may refuse a rate, or the NaN that it leads to.
            return False

    first, last = losses(stepper, steps)
    if last < (1 - FALL) * first or (steps != _STEPS and falls(stepper)):
        return Descent(first, last, True)
    rates = RATES if stepper.rate_name else ()
    other = next((r for r in rates if falls(stepper.setting(**{stepper.rate_name: r}))), None)
    return Descent(first, last, other is not None, other)


def findings(stepper: Stepper, trials: Trials) -> dict[str, str]:
    """For each check: "ok", "DIFFERS", or a limit of the class that misleads nobody."""
    checks: dict[str, Callable[[], str]] = {
        "resumed": lambda: _resumed(stepper, trials),
        "bfloat16": lambda: _finite(stepper, trials, "bfloat16"),
        "float16": lambda: _finite(stepper, trials, "float16"),
        "channels-last": lambda: _layout(stepper, trials),
    }
    found = {}
    for name, check in checks.items():
        try:
            found[name] = check()
        except Exception as error:  # The class is the user's, and so is the kind of error.
            found[name] = f"raises {type(error.__cause__ or error).__name__}"
    return found


def _resumed(stepper: Stepper, trials: Trials) -> str:
    first = range(_STEPS_BEFORE_SAVING)
    second = range(first.stop, 2 * first.stop)
    with trials(stepper, "float64") as run:
        run.run(first)
        saved = copy.deepcopy((run.model.state_dict(), run.optimizer.state_dict()))
        expected = run.run(second)
    with trials(stepper, "float64") as run:
        run.model.load_state_dict(saved[0])
        run.optimizer.load_state_dict(saved[1])
        same = np.allclose(run.run(second), expected, 0, PATH_TOLERANCE, equal_nan=True)
    return "ok" if same else "DIFFERS"


def _finite(stepper: Stepper, trials: Trials, form: str) -> str:
    with trials(stepper, form) as run:
        return "ok" if np.isfinite(run.run(range(5))).all() else "not finite"


def _layout(stepper: Stepper, trials: Trials) -> str:
    moves = []
    for form in ("float32", "channels-last"):
        with trials(stepper, form) as run:
            start = run.run([])
            # Only the first tensor, the convolution's, has a layout to choose.
            moves.append((run.run(range(3)) - start)[: run.params[0].numel()])
    apart, whole = np.linalg.norm(moves[0] - moves[1]), np.linalg.norm(moves[0])
    return "DIFFERS" if apart > _LAYOUT_SHARE * whole else "ok"
