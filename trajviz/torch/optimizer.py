"""The adapter that makes a `torch.optim.Optimizer` of any rule."""

import copyreg
import inspect
from collections.abc import Iterable
from contextlib import AbstractContextManager, nullcontext
from itertools import chain
from typing import Any, ClassVar

import torch
from torch import Tensor

from trajviz.errors import InputError
from trajviz.optimizers import Rule, loading
from trajviz.torch import groups, peers, saved, sharding
from trajviz.torch.edits import Edits
from trajviz.torch.groups import MAXIMIZE, Group
from trajviz.torch.pattern import HELD, ITERATE, Structure, pattern_of, structure_of
from trajviz.torch.proving import proven
from trajviz.torch.replay import Closure, RandomState, Reevaluation, accumulation_refused
from trajviz.torch.section import SEED, Section, Valued, check_shapes


class RuleOptimizer(torch.optim.Optimizer):
    """The base of every class in `trajviz.torch`. Keywords are the rule's parameters.

    Where torch has the rule too, its arguments work as well. A rule that can be traced steps as a
    compiled kernel. Otherwise, or with `fused=False`, its `step` is called on the tensors.
    """

    rule: ClassVar[type[Rule]]

    def __init__(self, params: Iterable[Any], *arguments: Any, **options: Any) -> None:
        options = dict(**peers.named(self.rule, arguments), **options)
        own = {SEED: int(options.pop(SEED, 0))} if self.draws() else {}
        own["fused"] = options.pop("fused", None) is not False
        if options.get("lr") is None:
            options.pop("lr", None)
        self._sections: dict[Structure, Section] = {}
        self._edits = Edits()
        super().__init__(params, groups.checked(self.rule, {}, options) | own)
        if sharder := sharding.blind_sharder(self._params()):
            self._refuse_a_share(sharder)

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        self._sections, self._edits = {}, Edits()

    @classmethod
    def draws(cls) -> bool:
        """Whether the rule draws random numbers. It then takes `seed`, which is 0 by default."""
        return pattern_of(structure_of(cls.rule, cls.rule().values)).random

    @property
    def evaluations(self) -> int:
        """Those in a step, or in a typical one. With more than one, `step` needs a closure."""
        return next(iter(self._sectioned())).pattern.evaluations

    @property
    def path(self) -> str:
        """How the last step ran: "Triton kernel", "CPU kernel" or "direct"."""
        if any(section.buckets is None for section in self._sectioned()):
            return "direct"
        return "Triton kernel" if self._params()[0].is_cuda else "CPU kernel"

    def add_param_group(self, param_group: Group) -> None:
        keys = groups.given(self.rule, param_group)
        options = {key: param_group[key] for key in keys if param_group[key] is not None}
        own = groups.checked(self.rule, self.defaults, options)
        self._sectioned([*self.param_groups, own])
        for key in keys:
            del param_group[key]
        param_group.update(own, rule=self.rule.name, format=saved.FORMAT)
        super().add_param_group(param_group)
        if len(set(params := param_group["params"])) < len(params):
            self.param_groups.pop()
            raise InputError("a parameter is listed twice; list tied weights once")

    @torch.compiler.disable
    def step(self, closure: Closure | None = None, *, resample: Closure | None = None) -> Any:
        """Take one step, and return what `closure` returned at the first evaluation.

        A rule that evaluates twice calls `closure` again elsewhere, with the same random
        numbers. One that wants an independent sample calls `resample`, a closure on another
        batch, or else `closure` with new random numbers.
        """
        if torch.cuda.is_initialized() and torch.cuda.is_current_stream_capturing():
            raise InputError("a CUDA graph cannot capture this step; call it outside the graph")
        sections, name, loss, randomness = self._sectioned(), self.rule.name, None, None
        first = next(iter(sections))
        needy = first.pattern.needs_closure
        if closure is not None:
            if first.pattern.needs_loss:
                closure = sharding.with_mean_loss(closure, self._params()[0])
            if needy or first.program is None:
                randomness = RandomState(p.device for p in self._params())
            guard = accumulation_refused(name, self._params()) if needy else nullcontext()
            with guard, torch.enable_grad():
                loss = closure()
            sections = self._sectioned()  # The closure may have set a rate.
        with torch.no_grad(), self._keeping_edits(first.pattern.elsewhere):
            again = Reevaluation(self.param_groups, name, closure, resample, randomness)
            for section, valued in sections.items():
                if needy and closure is None and self._is_blank():
                    section.prepare(valued, self.state, again)
                else:
                    section.step(valued, self.state, loss, again)
        return loss

    @torch.no_grad()
    def eval(self) -> None:
        """Put the iterate into the parameters, for rules that take their gradient elsewhere."""
        moving = {p: own for p, own in self.state.items() if ITERATE in own and HELD not in own}
        with self._keeping_edits(bool(moving and self._edits.left)):
            for p, state in moving.items():
                state[HELD] = p.clone()
                p.copy_(state[ITERATE])
                self._sections = {}  # So that a step looks at the state, and refuses.

    @torch.no_grad()
    def train(self) -> None:
        """Undo `eval`, to the bit."""
        moving = {p: own for p, own in self.state.items() if HELD in own}
        with self._keeping_edits(bool(moving and self._edits.left)):
            for p, state in moving.items():
                p.copy_(state.pop(HELD))

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        restored: dict[Tensor, dict[str, Any]] = {}

        # torch would round the state to each parameter's dtype, so it is carried around that.
        def take_out(_: object, given: dict[str, Any]) -> dict[str, Any]:
            own = saved.converted(self.rule, given, self.defaults["fused"])
            indices = chain.from_iterable(group["params"] for group in own["param_groups"])
            for p, index in zip(self._params(), indices, strict=False):
                if index in own["state"]:
                    restored[p] = own["state"][index]
                    check_shapes(p, restored[p])
            return own | {"state": {}}

        with (
            self.register_load_state_dict_pre_hook(take_out),
            self.register_load_state_dict_post_hook(
                lambda _: self.state.update(restored), prepend=True
            ),
        ):
            super().load_state_dict(state_dict)

    def _keeping_edits(self, needed: bool) -> AbstractContextManager[None]:
        """Only a step begins to watch: after a checkpoint, the weights may yet be loaded."""
        if not needed:
            return nullcontext()
        return self._edits.kept(self.state, next(iter(self._sectioned())).pattern.points)

    def _params(self) -> list[Tensor]:
        return [p for group in self.param_groups for p in group["params"]]

    def _sectioned(self, among: list[Group] | None = None) -> dict[Section, list[Valued]]:
        """The groups as they now stand, by the form of the rule that they follow."""
        sections: dict[Section, list[Valued]] = {}
        for group in among or self.param_groups:
            groups.respell(self.rule, group)
            values = groups.current(kind := peers.variant(self.rule, group), group)
            if (section := self._sections.get(structure := structure_of(kind, values))) is None:
                section = self._sections[structure] = Section(structure, proven)
            if section.pattern.needs_loss and group.get(MAXIMIZE):
                raise InputError(f"{kind.name} cannot maximize; negate the loss instead")
            sections.setdefault(section, []).append((group, values))
        if len(sections) > 1 and not all(section.separable for section in sections):
            raise InputError(
                f"{self.rule.name}: groups may differ in numbers, but not in structural options "
                "or in which parameters are derived"
            )
        return sections

    def _is_blank(self) -> bool:
        """As torch.distributed.checkpoint steps a new optimizer, to see the form of its state."""
        gradients = (p.grad for p in self._params() if p.grad is not None)
        return not any(self.state.values()) and not any(sharding.whole(g).any() for g in gradients)

    def _refuse_a_share(self, sharder: str) -> None:
        keeps_tensors = sharder == "ZeroRedundancyOptimizer"
        for section in self._sectioned():
            program = section.program
            if not (program and program.separable and (keeps_tensors or program.fusable)):
                raise InputError(
                    f"{self.rule.name} needs all the weights at once, and {sharder} gives each "
                    "process a share; use DistributedDataParallel or fully_shard"
                )


class _MadeFromRule(type):
    """The type of such classes. No import finds a user's, so they pickle as their rule."""


_CLASSES: dict[type[Rule], type[RuleOptimizer]] = {}


def optimizer_class(rule: type[Rule]) -> type[RuleOptimizer]:
    """The `torch.optim.Optimizer` subclass that steps with `rule`, which may be your own."""
    if rule not in _CLASSES:
        members = dict(rule=rule, __doc__=rule.__doc__, __module__="trajviz.torch")
        made: Any = _MadeFromRule(
            rule.__name__, (RuleOptimizer,), members | {"__signature__": _signature(rule)}
        )
        _CLASSES[rule] = made
    return _CLASSES[rule]


def _reduced(kind: Any) -> Any:
    made = _CLASSES.get(kind.rule) is kind  # Otherwise it is a user's subclass.
    return (optimizer_class, (loading.picklable(kind.rule),)) if made else kind.__qualname__


copyreg.pickle(_MadeFromRule, _reduced)


def _signature(rule: type[Rule]) -> inspect.Signature:
    """The rule's parameters as keywords, for `help`."""
    parameter = inspect.Parameter
    listed = [parameter("params", parameter.POSITIONAL_OR_KEYWORD, annotation="ParamsT")]
    for name, own in rule.parameters.items():
        kind = parameter.POSITIONAL_OR_KEYWORD if name == "lr" else parameter.KEYWORD_ONLY
        listed.append(parameter(name, kind, default=own.default, annotation=own.annotation))
    listed.append(parameter("fused", parameter.KEYWORD_ONLY, default=True, annotation="bool"))
    return inspect.Signature([*listed, parameter("options", parameter.VAR_KEYWORD)])
