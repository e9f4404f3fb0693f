"""The adapter that makes a `torch.optim.Optimizer` of any rule."""

import copy
import inspect
from collections.abc import Iterable
from functools import partial
from itertools import chain
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor

from trajviz.errors import InputError
from trajviz.optimizers import Rule
from trajviz.torch import bucket, groups
from trajviz.torch.addresses import is_flat
from trajviz.torch.bucket import Group
from trajviz.torch.direct import DirectStep
from trajviz.torch.pattern import HELD, ITERATE, STEP, Structure, pattern_of, rule_of, structure_of
from trajviz.torch.plan import Plan
from trajviz.torch.program import Program, program_of
from trajviz.torch.replay import Closure, RandomState, Reevaluation

FORMAT = 1
"""The version of what `state_dict` holds."""
SEED = "seed"


class RuleOptimizer(torch.optim.Optimizer):
    """The base of every class in `trajviz.torch`. Keywords are the rule's parameters.

    A rule that can be traced steps as a compiled kernel. Otherwise, or with `fused=False`, its
    `step` is called directly on the tensors.
    """

    rule: ClassVar[type[Rule]]
    _plan: Plan | None = None

    def __init__(
        self, params: Iterable[Any], lr: float | None = None, *, fused: bool = True, **options: Any
    ) -> None:
        seed = {SEED: int(options.pop(SEED, 0))} if self.draws() else {}
        rule = groups.checked(self.rule(), options if lr is None else {"lr": lr, **options})
        super().__init__(params, groups.entries(rule) | dict(fused=fused, **seed))

    @classmethod
    def draws(cls) -> bool:
        """Whether the rule draws random numbers. It then takes `seed`, which is 0 by default."""
        return pattern_of(structure_of(cls.rule, cls.rule().values)).random

    @property
    def evaluations(self) -> int:
        """Those in a step, or in a typical one. With more than one, `step` needs a closure."""
        return pattern_of(self._structure()).evaluations

    def add_param_group(self, param_group: Group) -> None:
        known = {*self.rule.parameters, "betas", "momentum"}
        options = {k: v for k, v in param_group.items() if k in known and v is not None}
        rule = groups.checked(self._rule_of(self.defaults), options)
        pattern_of(own := structure_of(self.rule, rule.values))
        if self.param_groups and own != self._structure():
            raise InputError(
                f"{rule.name}: groups may differ in numbers, but not in structural options "
                "or in which parameters are derived"
            )
        for key in options:
            del param_group[key]
        param_group.update(groups.entries(rule), rule=rule.name, format=FORMAT)
        super().add_param_group(param_group)

    def step(self, closure: Closure | None = None, *, resample: Closure | None = None) -> Any:
        """Take one step, and return what `closure` returned at the first evaluation.

        A rule that evaluates twice calls `closure` again elsewhere, with the same random
        numbers. One that wants an independent sample calls `resample`, a closure on another
        batch, or else `closure` with new random numbers.
        """
        structure, loss, randomness = self._structure(), None, None
        program = program_of(structure)
        if closure is not None:
            if program is None or program.probes:
                randomness = RandomState(p.device for p in self._params())
            with torch.enable_grad():
                loss = closure()
        with torch.no_grad():
            active = [[p for p in g["params"] if p.grad is not None] for g in self.param_groups]
            if self._plan is None or not self._plan.still_holds(self, active):
                self._plan = self._planned(active, structure)
            again = Reevaluation(self, self.rule.name, closure, resample, randomness)
            if self._plan and program:
                self._step_fused(self._plan, program, again)
            else:
                for step in self._direct_steps(active, structure):
                    seed = self.param_groups[0].get(SEED, 0)
                    step.take(loss, again.firsts(step.params), partial(again.at, step.params), seed)
        return loss

    @torch.no_grad()
    def eval(self) -> None:
        """Put the iterate into the parameters, for rules that take their gradient elsewhere."""
        for p, state in self.state.items():
            if ITERATE in state and HELD not in state:
                state[HELD] = p.clone()
                p.copy_(state[ITERATE])

    @torch.no_grad()
    def train(self) -> None:
        """Undo `eval`, to the bit."""
        for p, state in self.state.items():
            if HELD in state:
                p.copy_(state.pop(HELD))

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        restored: dict[Tensor, dict[str, Any]] = {}

        # torch would round the state to each parameter's dtype, so it is carried around that.
        def take_out(_: object, saved: dict[str, Any]) -> dict[str, Any]:
            restored.update(self._saved_state(saved))
            return saved | {"state": {}}

        with (
            self.register_load_state_dict_pre_hook(take_out),
            self.register_load_state_dict_post_hook(
                lambda _: self.state.update(restored), prepend=True
            ),
        ):
            super().load_state_dict(state_dict)

    def _saved_state(self, saved: dict[str, Any]) -> dict[Tensor, dict[str, Any]]:
        for group in saved["param_groups"]:
            if group.get("rule") != self.rule.name:
                owner = group.get("rule", "an optimizer outside trajviz")
                raise InputError(f"this state was saved by {owner}, not by {self.rule.name}")
            if group.get("format") != FORMAT:
                raise InputError(f"this state has format {group.get('format')}, not {FORMAT}")
        indices = chain.from_iterable(group["params"] for group in saved["param_groups"])
        pairs = zip(self._params(), indices, strict=False)
        states = copy.deepcopy(saved["state"])
        restored = {p: states[index] for p, index in pairs if index in states}
        for p, state in restored.items():
            _check_shapes(p, state)
        return restored

    def _params(self) -> list[Tensor]:
        return [p for group in self.param_groups for p in group["params"]]

    def _rule_of(self, group: Group) -> Rule:
        return self.rule().replace(**groups.current(self.rule, group))

    def _structure(self) -> Structure:
        return structure_of(self.rule, groups.current(self.rule, self.param_groups[0]))

    def _planned(self, active: list[list[Tensor]], structure: Structure) -> Plan | None:
        """Give new parameters their state. There is a plan only if kernels can take them all."""
        self._check(chain.from_iterable(active))
        newcomers = [[p for p in params if not self.state[p]] for params in active]
        for step in self._direct_steps(newcomers, structure):
            step.start()
        program, pairs = program_of(structure), list(zip(self.param_groups, active, strict=True))
        if not (program and program.fusable) or not all(
            group["fused"] and is_flat(p) and bucket.launcher(p.device, p.dtype)
            for group, params in pairs
            for p in params
        ):
            return None
        members = ((group, [(p, self.state[p]) for p in params]) for group, params in pairs)
        buckets = [b for group, own in members for b in bucket.form_buckets(group, program, own)]
        return Plan(self, active, buckets)

    def _check(self, params: Iterable[Tensor]) -> None:
        for p in params:
            if p.grad is not None and p.grad.layout != torch.strided:
                raise InputError(f"{self.rule.name} needs dense gradients; set sparse=False")
            if not p.is_floating_point():
                raise InputError(f"{self.rule.name} needs real parameters, not {p.dtype}")
            if HELD in self.state[p]:
                raise InputError("the optimizer is in eval mode; call its train() before training")
            _check_shapes(p, self.state[p])

    def _direct_steps(self, members: list[list[Tensor]], structure: Structure) -> list[DirectStep]:
        """One for all the parameters or, where that gives the same, one each, to spare memory."""
        rule, pattern, program = rule_of(structure), pattern_of(structure), program_of(structure)
        rows = [
            (p, self.state[p], values)
            for group, params in zip(self.param_groups, members, strict=True)
            for values in [groups.current(self.rule, group)]
            for p in params
        ]
        parts = [[row] for row in rows] if program and program.separable else filter(None, [rows])
        return [DirectStep(rule, pattern, *zip(*part, strict=True)) for part in parts]

    def _step_fused(self, plan: Plan, program: Program, again: Reevaluation) -> None:
        buckets = plan.buckets
        for each in buckets:
            for key, value in groups.current(self.rule, each.group).items():
                each.known[f"rule.{key}"] = (
                    np.float64(value) if isinstance(value, int | float | Tensor) else value
                )
            each.known["t"] = np.float64(each.states[0][STEP] + 1)
            each.columns["grad0"] = again.firsts(each.params)
        for number, probe in enumerate(program.probes if buckets else (), 1):
            moving = [p for each in buckets for p in each.params]
            move = partial(bucket.run, buckets, probe.move)
            gradients = iter(again.at(moving, move, probe.independent)[1])
            for each in buckets:
                each.columns[f"grad{number}"] = [next(gradients) for _ in each.params]
        if buckets:
            bucket.run(buckets, program.finish)
        plan.close_step()


def _check_shapes(p: Tensor, state: dict[str, Any]) -> None:
    for key, value in state.items():
        if isinstance(value, Tensor) and value.shape not in ((), p.shape):
            raise InputError(
                f"the state {key!r} has shape {tuple(value.shape)}, "
                f"but its parameter has shape {tuple(p.shape)}"
            )


_CLASSES: dict[type[Rule], type[RuleOptimizer]] = {}


def optimizer_class(rule: type[Rule]) -> type[RuleOptimizer]:
    """The `torch.optim.Optimizer` subclass that steps with `rule`, which may be your own."""
    if rule not in _CLASSES:
        members = dict(rule=rule, __doc__=rule.__doc__, __module__="trajviz.torch")
        _CLASSES[rule] = type(
            rule.__name__, (RuleOptimizer,), members | {"__signature__": _signature(rule)}
        )
    return _CLASSES[rule]


def _signature(rule: type[Rule]) -> inspect.Signature:
    """The rule's parameters as keywords, for `help`."""
    parameter = inspect.Parameter
    listed = [parameter("params", parameter.POSITIONAL_OR_KEYWORD, annotation="ParamsT")]
    for name, own in rule.parameters.items():
        kind = parameter.POSITIONAL_OR_KEYWORD if name == "lr" else parameter.KEYWORD_ONLY
        listed.append(parameter(name, kind, default=own.default, annotation=own.annotation))
    listed.append(parameter("fused", parameter.KEYWORD_ONLY, default=True, annotation="bool"))
    return inspect.Signature([*listed, parameter("options", parameter.VAR_KEYWORD)])
