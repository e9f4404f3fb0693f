"""Training a small network with a rule, while NumPy and `torch.optim` follow on its gradients."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from torch import Tensor, optim

from trajviz.optimizers import Rule, State
from trajviz.optimizers.stepper import RuleStepper
from trajviz.torch import groups
from trajviz.torch.direct import normals
from trajviz.torch.optimizer import RuleOptimizer
from trajviz.torch.pattern import ITERATE, Pattern, pattern_of, structure_of
from trajviz.torch.peers import PEERS
from trajviz.torch.reference import Call, Reference
from trajviz.torch.trial import Trial, gap, trial, vector
from trajviz.tracing import Array

PATH_TOLERANCE = 1e-10
STEP_TOLERANCE = 1e-5
"""Both are absolute: the weights are of order one."""
OTHER_FORMS = ("bfloat16", "float16", "channels-last")
_STEPS_IN_OTHER_FORMS = 6


@dataclass(frozen=True)
class Parity:
    """The largest differences in any weight, at any step. NaN means that a run was not finite."""

    path: float
    """From NumPy, over a whole float64 run."""
    step: float
    """From NumPy, over single float32 steps from the backend's own state."""
    peer: float | None
    """From `torch.optim` over the float64 run, if it has the rule."""
    forms: dict[str, float]
    """As `step`, for other ways to store the weights, beyond the rounding to their dtype."""
    ran_as: dict[str, str]
    """In each form, the path that the steps took."""

    @property
    def matches(self) -> bool:
        paths, steps = (self.path, self.peer or 0.0), (self.step, *self.forms.values())
        return all(g <= PATH_TOLERANCE for g in paths) and all(g <= STEP_TOLERANCE for g in steps)


def measure(
    rule: Rule,
    device: torch.device,
    steps: int = 30,
    seed: int = 0,
    *,
    fused: bool = True,
    forms: Iterable[str] = OTHER_FORMS,
) -> Parity:
    if "weight_decay" in rule.parameters and "weight_decay" not in rule.given:
        rule = rule.replace(weight_decay=0.01)  # At its usual default of 0 it would go unchecked.
    stepper, ran_as, gaps = RuleStepper(rule.name, type(rule), rule.given), {}, {}
    stored_as = partial(trial, stepper, device=device, seed=seed, fused=fused)
    # Fed another's losses, a line search magnifies rounding from step to step.
    loops = pattern_of(structure_of(type(rule), rule.values)).loops
    for form in ("float64", "float32", *forms):
        with stored_as(form) as run:
            follower = _Follower(rule, run)
            if form == "float64" and not loops:
                gaps[form], gaps["peer"] = follower.path(steps)
            else:
                count = min(steps, _STEPS_IN_OTHER_FORMS) if form in OTHER_FORMS else steps
                gaps[form] = follower.steps(count)
            ran_as[form] = follower.optimizer.path
    return Parity(gaps.pop("float64"), gaps.pop("float32"), gaps.pop("peer", None), gaps, ran_as)


def peer_of(rule: Rule, params: Iterable[Tensor]) -> optim.Optimizer | None:
    """The same rule from `torch.optim`, if it is there."""
    if (peer := PEERS.get(type(rule))) is None:
        return None
    own = {peer.beta2 if k == "beta2" else k: v for k, v in groups.entries(rule).items()}
    options = dict(peer.options) | {key: value for key, value in own.items() if value is not None}
    if not options.get("momentum"):
        options.pop("nesterov", None)
    return peer.kind(params, **options)


class _Follower:
    """The NumPy reference, fed the evaluations and the random numbers of a trial."""

    def __init__(self, rule: Rule, run: Trial) -> None:
        assert isinstance(run.optimizer, RuleOptimizer)
        self.rule, self.run, self.optimizer = rule, run, run.optimizer
        self.reference = Reference(rule, [p.shape for p in run.params])

    def path(self, steps: int) -> tuple[float, Array]:
        x = self._iterate()
        state = self.reference.init(x)
        twin = torch.tensor(x, device=self.run.images.device)
        peer = peer_of(self.rule, [twin])
        gaps, peer_gaps = [], []
        for t in range(1, steps + 1):
            x, state, miss = self._followed(x, state, t, calls := self.run.step())
            gaps += [gap(x, self._iterate()), miss]
            if peer:
                twin.grad = torch.tensor(calls[0].gradient, device=twin.device)
                peer.step()
                peer_gaps.append(gap(vector([twin]), self._iterate()))
        return float(np.max(gaps)), float(np.max(peer_gaps)) if peer else None

    def steps(self, steps: int) -> float:
        state, gaps = self.reference.init(self._iterate()), []
        stored = torch.finfo(self.run.params[0].dtype)
        rounding = stored.eps / 2 if stored.bits < 32 else 0
        for t in range(1, steps + 1):
            x, *_ = self._followed(self._iterate(), state, t, self.run.step())
            with np.errstate(invalid="ignore"):
                gaps.append(np.max(np.abs(x - self._iterate()) - rounding * np.abs(x), initial=0))
            state = self._state(state)
        return float(np.max(gaps))

    def _followed(
        self, x: Array, state: State, t: int, calls: list[Call]
    ) -> tuple[Array, State, float]:
        run = self.run
        return self.reference.step(
            x, state, t, calls, lambda k: vector(normals(run.params, run.seed, t, k))
        )

    def _iterate(self) -> Array:
        return vector(self.optimizer.state[p].get(ITERATE, p) for p in self.run.params)

    def _state(self, template: State) -> State:
        """The backend's, in the reference's form."""

        def read(key: str) -> Array:
            return vector(
                torch.as_tensor(self.optimizer.state[p][key], dtype=torch.float64).expand(p.shape)
                for p in self.run.params
            )

        return Pattern(template, elsewhere=False).state(read)
