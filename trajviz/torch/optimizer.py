"""The adapter that makes a `torch.optim.Optimizer` of any rule."""

import copy
import operator
from collections.abc import Callable, Iterable
from contextlib import nullcontext
from itertools import chain
from typing import Any, ClassVar

import torch
from torch import Tensor

from trajviz.errors import InputError
from trajviz.optimizers import Rule
from trajviz.torch import groups
from trajviz.torch.bucket import Bucket, Group, form_buckets, run
from trajviz.torch.plan import Plan
from trajviz.torch.program import Programs, programs
from trajviz.torch.replay import RandomState, buffers_kept
from trajviz.torch.trace import HELD, ITERATE, STEP

FORMAT = 1
"""The version of what `state_dict` holds."""

Closure = Callable[[], Any]


class RuleOptimizer(torch.optim.Optimizer):
    """The base of every class in `trajviz.torch`. Keywords are the rule's parameters.

    `fused=False` steps with plain torch operations instead of a compiled kernel.
    """

    rule: ClassVar[type[Rule]]
    _plan: Plan | None = None

    def __init__(
        self, params: Iterable[Any], lr: float | None = None, *, fused: bool = True, **options: Any
    ) -> None:
        rule = groups.checked(self.rule(), options if lr is None else {"lr": lr, **options})
        super().__init__(params, groups.entries(rule) | dict(fused=fused))

    @property
    def evaluations(self) -> int:
        """Gradient evaluations in each step. With more than one, `step` needs a closure."""
        return 1 + len(self._programs(self.param_groups[0]).flat.probes)

    def add_param_group(self, param_group: Group) -> None:
        known = {*self.rule.parameters, "betas", "momentum"}
        options = {k: v for k, v in param_group.items() if k in known and v is not None}
        rule = groups.checked(self._rule_of(self.defaults), options)
        own = programs(rule)
        if self.param_groups and own is not self._programs(self.param_groups[0]):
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
        loss = randomness = None
        if closure is not None:
            if self.evaluations > 1:
                randomness = RandomState(p.device for p in self._params())
            with torch.enable_grad():
                loss = closure()
        with torch.no_grad():
            plan = self._planned()
            buckets = self._prepared(plan.buckets)
            if buckets and buckets[0].program.probes:
                if closure is None or randomness is None:
                    raise InputError(
                        f"{self.rule.name} evaluates the gradient {self.evaluations} times a step; "
                        "call step(closure), with a closure that computes the loss and its backward"
                    )
                self._probe(buckets, closure, resample or closure, randomness)
            run(buckets, operator.attrgetter("finish"))
        plan.close_step()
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

    def _programs(self, group: Group) -> Programs:
        return programs(self._rule_of(group))

    def _planned(self) -> Plan:
        active = [[p for p in g["params"] if p.grad is not None] for g in self.param_groups]
        if self._plan is None or not self._plan.still_holds(self, active):
            self._check(chain.from_iterable(active))
            newcomers = [[p for p in params if not self.state[p]] for params in active]
            starting = self._prepared(self._formed(newcomers, fused=False))
            run(starting, operator.attrgetter("start"))
            for bucket in starting:
                bucket.publish(0)
            self._plan = Plan(self, active, self._formed(active, fused=True))
        return self._plan

    def _check(self, params: Iterable[Tensor]) -> None:
        for p in params:
            if p.grad is not None and p.grad.layout != torch.strided:
                raise InputError(f"{self.rule.name} needs dense gradients; set sparse=False")
            if not p.is_floating_point():
                raise InputError(f"{self.rule.name} needs real parameters, not {p.dtype}")
            if HELD in self.state[p]:
                raise InputError("the optimizer is in eval mode; call its train() before training")
            _check_shapes(p, self.state[p])

    def _formed(self, members: list[list[Tensor]], *, fused: bool) -> list[Bucket]:
        return [
            bucket
            for group, params in zip(self.param_groups, members, strict=True)
            for bucket in form_buckets(
                group,
                self._programs(group),
                [(p, self.state[p]) for p in params],
                fused=fused and group["fused"],
            )
        ]

    def _prepared(self, buckets: list[Bucket]) -> list[Bucket]:
        """The buckets, with this step's gradients and hyperparameters in place."""
        for bucket in buckets:
            for key, value in groups.current(self.rule, bucket.group).items():
                bucket.known[f"rule.{key}"] = value
            bucket.known["t"] = int(bucket.states[0].get(STEP, 0)) + 1
            bucket.columns["grad0"] = [p.grad for p in bucket.params]
        return buckets

    def _probe(
        self, buckets: list[Bucket], closure: Closure, resample: Closure, randomness: RandomState
    ) -> None:
        """Gather the gradients after the first, and leave the model as that one left it."""
        params, moving = self._params(), [p for bucket in buckets for p in bucket.params]
        places = [p.clone() for p in moving]
        # Copies, because DistributedDataParallel may reuse a gradient's memory.
        first = [None if p.grad is None else p.grad.clone() for p in params]
        first_of = dict(zip(params, first, strict=True))
        for bucket in buckets:
            bucket.columns["grad0"] = [first_of[p] for p in bucket.params]
        for index, probe in enumerate(buckets[0].program.probes):
            try:
                run(buckets, lambda program: program.probes[index].move)  # noqa: B023
                self.zero_grad()
                torch.clear_autocast_cache()  # It may hold copies of the weights before the move.
                with (
                    nullcontext() if probe.independent else randomness.replayed(),
                    buffers_kept(),
                    torch.enable_grad(),
                ):
                    (resample if probe.independent else closure)()
                if all(p.grad is None for p in moving):
                    raise InputError("the closure left no gradient; it must call backward()")
                for bucket in buckets:
                    bucket.columns[f"grad{index + 1}"] = list(map(_gradient_copy, bucket.params))
            finally:
                for p, place in zip(moving, places, strict=True):
                    p.copy_(place)
                for p, gradient in first_of.items():
                    p.grad = gradient


def _gradient_copy(p: Tensor) -> Tensor:
    return torch.zeros_like(p) if p.grad is None else torch.empty_like(p).copy_(p.grad)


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
    members = dict(rule=rule, __doc__=rule.__doc__, __module__="trajviz.torch")
    return _CLASSES.setdefault(rule, type(rule.__name__, (RuleOptimizer,), members))
