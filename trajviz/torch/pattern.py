"""Where and how often a rule wants its gradients, found by rehearsing a step."""

from collections.abc import Mapping
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import torch

from trajviz.errors import InputError
from trajviz.optimizers import Oracle, Rule, State
from trajviz.torch.replay import RandomState
from trajviz.torch.tensors import Tensors, Weights, parts_of
from trajviz.tracing import Array, Namespace

STEP, ITERATE, HELD = "step", "iterate", "held"
"""The backend's own entries in a parameter's state."""


def state_key(entry: str) -> str:
    """The key of a rule's state entry in `optimizer.state[p]`."""
    return f"{entry}_" if entry in (STEP, ITERATE, HELD) else entry


class Pattern(NamedTuple):
    entries: tuple[str, ...]
    """The names in the rule's state."""
    elsewhere: bool
    """Whether the parameters hold the first point of evaluation, and the state the iterate."""
    evaluations: int = 1
    wide: tuple[str, ...] = ()
    """The entries that are tensors like their parameter, from the start or after one step."""

    def is_given(self, oracle: Oracle, at_iterate: bool) -> bool:
        """Whether the gradient now asked for is the one that the user's own backward left."""
        return not oracle.evaluations if self.elsewhere else at_iterate


class _Asked(Exception):
    pass


def first_point(rule: Rule, xp: Namespace, x: Array, state: State, t: Array) -> Array:
    """Where step `t` first asks for a gradient."""

    def interrupt(point: Array, _: bool) -> Array:
        raise _Asked(point)

    try:
        rule.step(xp, x, state, t, Oracle(interrupt))
    except _Asked as asked:
        return asked.args[0]
    return x


Structure = tuple[Any, tuple[tuple[str, Any], ...]]


def structure_of(kind: type[Rule], values: Mapping[str, Any]) -> Structure:
    """What a rule's code may branch on: its structural options, and which values are derived."""

    def typical(name: str) -> Any:
        parameter, value = kind.parameters[name], values[name]
        if parameter.structural or value is None:
            return value
        return 0.5 if parameter.default is None else parameter.default

    return kind, tuple((name, typical(name)) for name in kind.parameters)


def rule_of(structure: Structure) -> Rule:
    rule = structure[0]().replace(**dict(structure[1]))
    return rule.replace(**rule.numbers)


@cache
@np.errstate(all="ignore")
def pattern_of(structure: Structure) -> Pattern:
    rule, t = rule_of(structure), np.float64(1)
    weights = torch.tensor([0.3, -0.7, 1.1], dtype=torch.float64, device="cpu")
    xp, x, further = Weights([weights]), Tensors([weights]), []

    def gradient(point: Array, independent: bool) -> Array:
        further.append(not pattern.is_given(oracle, point is x and not independent))
        return Tensors([2 * weights])

    try:
        with RandomState([]).replayed():
            state = rule.init(xp, x)
            point = first_point(rule, xp, x, state, t)
            # The user's first backward is at the initial weights, so step 1 must begin there.
            elsewhere = point is not x and bool(xp.norm(point - x) < 1e-12)
            pattern, oracle = Pattern(tuple(vars(state)), elsewhere), Oracle(gradient)
            after = vars(rule.step(xp, x, state, t, oracle)[1])
            if after.keys() != vars(state).keys():
                raise TypeError("step must return the same state entries as init")
    except (TypeError, IndexError, AttributeError) as error:
        raise InputError(f"{rule.name} cannot run on tensors: {error}") from error
    values = [*vars(state).items(), *after.items()]
    wide = tuple(entry for entry, value in values if np.ndim(parts_of(value, 1)[0]))
    return pattern._replace(evaluations=1 + sum(further), wide=wide)
