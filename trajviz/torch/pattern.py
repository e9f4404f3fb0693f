"""Where and how often a rule wants its gradients, found by rehearsing a step."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import torch

from trajviz.errors import InputError
from trajviz.optimizers import Oracle, Rule, State
from trajviz.optimizers.oracle import Source
from trajviz.optimizers.rule import Parameter
from trajviz.optimizers.state import flattened, rebuilt
from trajviz.torch.replay import RandomState
from trajviz.torch.tensors import Tensors, Weights, parts_of
from trajviz.tracing import Array, Namespace

STEP, ITERATE, HELD = "step", "iterate", "held"
"""The backend's own entries in a parameter's state."""


def state_key(entry: str) -> str:
    """The key of a rule's state entry in `optimizer.state[p]`."""
    return f"{entry}_" if entry in (STEP, ITERATE, HELD) else entry


def counter(count: Any) -> torch.Tensor:
    """A step count as torch's optimizers keep it: a tensor, on the CPU."""
    return torch.tensor(int(count), device="cpu")


def keyed(state: State) -> dict[str, Array]:
    return {state_key(entry): value for entry, value in flattened(state).items()}


class Answer(NamedTuple):
    """What one call of the closure gives."""

    gradient: Array
    value: Callable[[], Array]


class Pattern(NamedTuple):
    template: State
    """A state, for its names and nesting."""
    elsewhere: bool
    """Whether the parameters hold the first point of evaluation, and the state the iterate."""
    evaluations: int = 1
    wide: tuple[str, ...] = ()
    """The keys that hold tensors like their parameter, from the start or after one step."""
    points: tuple[str, ...] = ()
    """Those that begin as the weights themselves, and so are places."""
    random: bool = False
    loops: bool = False
    needs_loss: bool = False

    @property
    def needs_closure(self) -> bool:
        return self.evaluations > 1 or self.needs_loss

    def state(self, read: Callable[[str], Array]) -> State:
        """The rule's state, from what `read` gives for each key."""
        entries = flattened(self.template)
        return rebuilt(self.template, {entry: read(state_key(entry)) for entry in entries})

    def source(
        self, x: Array, given: Callable[[], Answer], probe: Callable[[Array, bool], Answer]
    ) -> Source:
        """One answer is `given` by the user's own backward. Each other needs a `probe`."""
        answers: list[tuple[Array, bool, Answer]] = []

        def answer(point: Array, independent: bool) -> Answer:
            for earlier, other_sample, known in answers:
                if earlier is point and not (independent or other_sample):
                    return known
            free = not answers if self.elsewhere else point is x and not independent
            # A line search's trials are not kept, since each is as large as the model.
            answers[3:] = [(point, independent, given() if free else probe(point, independent))]
            return answers[-1][2]

        return Source(
            lambda p, other: answer(p, other).gradient, lambda p: answer(p, False).value()
        )


class _Asked(Exception):
    pass


def first_point(rule: Rule, xp: Namespace, x: Array, state: State, t: Array) -> Array:
    """Where step `t` first evaluates."""

    def interrupt(point: Array, *_: bool) -> Array:
        raise _Asked(point)

    try:
        rule.step(xp, x, state, t, Oracle(xp, Source(interrupt, interrupt, lambda _: x * np.nan)))
    except _Asked as asked:
        return asked.args[0]
    return x


Structure = tuple[Any, tuple[tuple[str, Any], ...]]


def structure_of(kind: Any, values: Mapping[str, Any]) -> Structure:
    """What a rule's code may branch on: its structural options, and which values are derived."""

    return kind, tuple(
        (name, values[name] if parameter.structural or values[name] is None else 0.5)
        for name, parameter in _open_parameters(kind)
    )


@cache
def _open_parameters(kind: Any) -> list[tuple[str, Parameter]]:
    return [(name, p) for name, p in kind.parameters.items() if p.structural or p.default is None]


def rule_of(structure: Structure) -> Rule:
    rule = structure[0]().replace(**dict(structure[1]))
    return rule.replace(**rule.numbers)


@cache
@np.errstate(all="ignore")
def pattern_of(structure: Structure) -> Pattern:
    rule, t = rule_of(structure), np.float64(1)
    weights = torch.tensor([0.3, -0.7, 1.1], dtype=torch.float64, device="cpu")
    xp, x, further, valued = Weights([weights]), Tensors([weights]), [], []

    def value(point: Array) -> Array:
        valued.append(point)
        return xp.dot(point, point)

    def answer(point: Array) -> Answer:
        return Answer(Tensors([2 * weights]), lambda: value(point))

    def probe(point: Array, _: bool) -> Answer:
        further.append(point)
        return answer(point)

    try:
        with RandomState([]).replayed():
            state = rule.init(xp, x)
            point = first_point(rule, xp, x, state, t)
            # The user's first backward is at the initial weights, so step 1 must begin there.
            pattern = Pattern(state, point is not x and bool(xp.norm(point - x) < 1e-12))
            source = replace(pattern.source(x, lambda: answer(x), probe), normal=lambda _: x)
            # As in a later step, a point that the state keeps is another than x.
            later = rule.init(xp, Tensors([weights]))
            after = keyed(rule.step(xp, x, later, t, oracle := Oracle(xp, source))[1])
            if after.keys() != keyed(state).keys():
                raise TypeError("step must return the same state entries as init")
    except (TypeError, IndexError, AttributeError) as error:
        raise InputError(f"{rule.name} cannot run on tensors: {error}") from error
    values = [*keyed(state).items(), *after.items()]
    return pattern._replace(
        evaluations=1 + len(further),
        wide=tuple(key for key, entry in values if np.ndim(parts_of(entry, 1)[0])),
        points=tuple(key for key, entry in keyed(state).items() if entry is x),
        random=oracle.draws > 0,
        loops=not isinstance(oracle.cost, int),
        needs_loss=bool(valued),
    )
