"""The rules that torch has too: its keywords for them, its further options, and its state."""

import inspect
from collections.abc import Mapping
from functools import cache
from typing import Any, NamedTuple

from torch import optim

from trajviz.errors import InputError
from trajviz.optimizers import RULES, Oracle, Rule, State
from trajviz.optimizers.adam import Adam, AdamW, AMSGrad
from trajviz.optimizers.classical import SGD, SGDM, Adagrad, Nesterov, RMSprop
from trajviz.optimizers.rule import NonNegative, Step
from trajviz.tracing import Array, Namespace


class Peer(NamedTuple):
    kind: type[optim.Optimizer]
    options: Mapping[str, Any]
    """Those that it has besides the rule's parameters, at the values that make it the rule."""
    state: Mapping[str, str]
    """Its entries, with the rule's names for them."""
    beta2: str = ""
    """What it calls that parameter, if it has no `betas`."""


def _sgd(**options: Any) -> Peer:
    return Peer(optim.SGD, dict(dampening=0, nesterov=False) | options, dict(momentum_buffer="m"))


_MOMENTS = dict(exp_avg="m", exp_avg_sq="v")
_COUPLED = dict(decoupled_weight_decay=False)
_ADAM = Peer(optim.Adam, dict(_COUPLED, amsgrad=False), dict(_MOMENTS, max_exp_avg_sq="u"))
_RMSPROP_STATE = dict(square_avg="v", momentum_buffer="m", grad_avg="mean")

PEERS = {
    RULES[name]: peer
    for name, peer in dict(
        sgd=_sgd(momentum=0),
        sgdm=_sgd(),
        nesterov=_sgd(nesterov=True),
        adagrad=Peer(optim.Adagrad, dict(lr_decay=0, initial_accumulator_value=0), dict(sum="v")),
        rmsprop=Peer(optim.RMSprop, dict(centered=False), _RMSPROP_STATE, "alpha"),
        adadelta=Peer(optim.Adadelta, {}, dict(square_avg="v", acc_delta="u"), "rho"),
        adam=_ADAM,
        adamw=Peer(optim.AdamW, dict(amsgrad=False), _ADAM.state),
        amsgrad=_ADAM._replace(options=dict(_COUPLED, amsgrad=True)),
        adamax=Peer(optim.Adamax, {}, dict(exp_avg="m", exp_inf="v")),
        nadam=Peer(optim.NAdam, _COUPLED, dict(_MOMENTS, mu_product="product")),
        radam=Peer(optim.RAdam, _COUPLED, _MOMENTS),
    ).items()
}


class _Dampened(SGDM, name="sgd"):
    dampening: NonNegative = 0.0

    def step(self, xp: Namespace, x: Array, s: State, t: Array, problem: Oracle) -> Step:
        g = problem.grad(x) + self.weight_decay * x
        m = self.momentum * s.m + xp.where(t == 1, 1.0, 1 - self.dampening) * g
        return x - self.lr * m, State(m=m)


class _Centered(RMSprop, name="rmsprop"):
    def init(self, xp: Namespace, x: Array) -> State:
        return State(m=xp.zeros_like(x), v=xp.zeros_like(x), mean=xp.zeros_like(x))

    def step(self, xp: Namespace, x: Array, s: State, t: Array, problem: Oracle) -> Step:
        g = problem.grad(x) + self.weight_decay * x
        v = self.beta2 * s.v + (1 - self.beta2) * g**2
        mean = self.beta2 * s.mean + (1 - self.beta2) * g
        m = self.momentum * s.m + g / (xp.sqrt(v - mean**2) + self.eps)
        return x - self.lr * m, State(m=m, v=v, mean=mean)


class _DecayingAdagrad(Adagrad, name="adagrad"):
    lr_decay: NonNegative = 0.0
    initial_accumulator_value: NonNegative = 0.0

    def init(self, xp: Namespace, x: Array) -> State:
        return State(v=xp.zeros_like(x) + self.initial_accumulator_value)

    def step(self, xp: Namespace, x: Array, s: State, t: Array, problem: Oracle) -> Step:
        slowed = self.replace(lr=self.lr / (1 + (t - 1) * self.lr_decay))
        return Adagrad.step(slowed, xp, x, s, t, problem)


@cache
def _decoupled(kind: type[Rule]) -> type[Rule]:
    def step(rule: Any, xp: Namespace, x: Array, s: State, t: Array, problem: Oracle) -> Step:
        after, s = kind.step(rule.replace(weight_decay=0.0), xp, x, s, t, problem)
        return after - rule.lr * rule.weight_decay * x, s

    return AdamW if kind is Adam else type(kind.__name__, (kind,), dict(step=step), name=kind.name)


def variant(kind: Any, group: Mapping[str, Any]) -> type[Rule]:
    """The rule that a group follows, given those of torch's options that it holds."""
    if (peer := PEERS.get(kind)) is None:
        return kind
    on = {name for name, usual in peer.options.items() if group.get(name, usual)}
    if peer.kind is optim.SGD:
        if on >= {"nesterov", "dampening"}:
            raise InputError("as in torch, Nesterov's momentum takes no dampening")
        moving = Nesterov if "nesterov" in on else _Dampened if "dampening" in on else SGDM
        return SGD if kind is SGD and "momentum" not in on else moving
    if peer.kind in (optim.Adam, optim.AdamW):
        on |= {"decoupled_weight_decay"} if kind is AdamW else set()
        kind = AMSGrad if "amsgrad" in on else Adam
    if "decoupled_weight_decay" in on:
        return _decoupled(kind)
    return {RMSprop: _Centered, Adagrad: _DecayingAdagrad}.get(kind, kind) if on else kind


def named(kind: type[Rule], arguments: tuple[Any, ...]) -> dict[str, Any]:
    """Positional arguments after the parameters, in the order of torch's class."""
    names = ["lr"]
    if kind in PEERS:
        listed = [*inspect.signature(PEERS[kind].kind).parameters.values()][1:]
        names = [p.name for p in listed if p.kind == p.POSITIONAL_OR_KEYWORD]
    if len(arguments) > len(names):
        raise TypeError(f"{kind.__name__} takes only {', '.join(names)} by position")
    return dict(zip(names, arguments, strict=False))
