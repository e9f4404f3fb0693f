"""Finding out, by running it, how an optimizer must be called and which runs it can take at once.

The points and gradients of a trial are prescribed, whatever the optimizer does. So rounding cannot
grow from step to step, and a stack of runs must make the moves of single runs almost to the bit.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple, TypeVar

import numpy as np

from trajviz.errors import InputError
from trajviz.optimizers.oracle import Oracle, Source
from trajviz.optimizers.stepper import Stacking, StepInput, Stepper
from trajviz.tracing import NUMPY, Array

Kind = TypeVar("Kind", bound=Stepper)

_SHORT = 12
_RATES = np.array([1.0, 1e-4, 1e3, 1e-2])
_SIZES = np.array([1e-3, 1e4, 0.0, 1e150])
"""The first gradients of four runs. The last two are company: one rests, and one blows up."""
_COMPARED = (0, 1)


class Findings(NamedTuple):
    stacking: Stacking = Stacking.NONE
    random: bool = False
    steps: int = 0
    varied: frozenset[str] = frozenset()
    """How far they were tested."""


def first_working(forms: Sequence[Kind]) -> Kind:
    """The first form that takes two steps down a bowl, or else the first that raises no error."""
    source = Source(
        gradient=lambda point, _: point * [1.0, 3.0],
        value=lambda point: point**2 @ [0.5, 1.5],
        hessian=lambda _: (1.0, 0.0, 3.0),
    )
    start, still, errors = np.array([1.0, -0.7]), [], []
    for form in forms:
        steps = (StepInput(t, None, Oracle(NUMPY, source)) for t in (1.0, 2.0))
        try:
            with np.errstate(all="ignore"):
                points = list(form.path(start, {"lr": 0.01} if form.lacks_rate else {}, [0], steps))
        except InputError as error:
            errors.append(error)
            continue
        if (points[-1] != start).any():
            return form
        still.append(form)
    if not still:
        # An error that only says "wrong form" comes early, and goes away in another form.
        raise max(
            errors,
            key=lambda error: (
                "fails at step 2" in str(error),
                [*map(str, errors)].count(str(error)),
            ),
        )
    return still[0]


def findings(optimizer: Any, steps: int, varied: frozenset[str]) -> Findings:
    """`optimizer` is a `Foreign`. A momentum of 0 could hide a norm, so the trial has none at 0."""
    names = [n for n, p in optimizer.parameters.items() if p.decays and n not in optimizer.settings]
    names += (varied & optimizer.parameters.keys()) - {"lr"}
    settings = {name: np.full(len(_RATES), optimizer.value(name) or 0.5) for name in names}
    horizon, own = _SHORT, settings
    for stacking in list(Stacking)[optimizer.most_stacking : 0 : -1]:
        rates = (
            _RATES if stacking >= Stacking.RATES else np.full(len(_RATES), optimizer.rate or 0.01)
        )
        own = settings | ({"lr": rates} if optimizer.rate_name else {})
        stacked = replace(optimizer, found=Findings(stacking))
        if _agrees(stacked, own, _SHORT):
            horizon = steps
            if _agrees(stacked, own, steps):
                # Draws into one flat array would not have agreed, but keys for each run do.
                random = stacking == Stacking.SETTINGS and _is_random(stacked, own, _SHORT)
                return Findings(stacking, random, steps, varied)
    return Findings(Stacking.NONE, _is_random(optimizer, own, horizon), steps, varied)


def _agrees(optimizer: Stepper, varied: Mapping[str, Array], steps: int) -> bool:
    with suppress(InputError):
        together = _moves(optimizer, varied, steps, slice(None))
        return all(
            np.allclose(together[..., run], _moves(optimizer, varied, steps, run), 1e-8, 1e-13)
            for run in _COMPARED
        )
    return False


def _is_random(optimizer: Stepper, varied: Mapping[str, Array], steps: int) -> bool:
    with suppress(InputError):
        first, second = (_moves(optimizer, varied, steps, 1, seed) for seed in (0, 1))
        return not np.array_equal(first, second, equal_nan=True)
    return False


@np.errstate(all="ignore")
def _moves(
    optimizer: Stepper, varied: Mapping[str, Array], steps: int, runs: int | slice, seed: int = 0
) -> Array:
    """Each step's displacement, while the gradients shrink by six decades."""
    rng = np.random.default_rng(0)
    points = rng.uniform(-2, 2, (steps + 1, 2, len(_SIZES)))[..., runs]
    sizes = _SIZES * np.geomspace(1, 1e-6, steps)[:, None, None]
    sizes[2:, :, -1] = np.inf
    gradients = (sizes * rng.normal(0.5, 1, (steps, 2, len(_SIZES))))[..., runs]
    moves = []

    def inputs() -> Iterator[StepInput]:
        def prescribed(moved: Array, _: Array) -> Array:
            moves.append(moved - points[step])
            return points[step + 1]

        source = Source(
            gradient=lambda point, _: gradients[step] * (1 + np.tanh(point) / 2),
            value=lambda point: NUMPY.sum(np.abs(gradients[step]) * (3 + np.tanh(point))),
            hessian=lambda point: (
                np.abs(gradients[step][0]),
                0 * point[0],
                np.abs(gradients[step][1]),
            ),
            project=prescribed,
        )
        for step in range(steps):
            yield StepInput(step + 1.0, None, Oracle(NUMPY, source))

    own = {name: values[runs] for name, values in varied.items()}
    list(optimizer.path(points[0], own, [seed], inputs()))
    return np.array(moves)
