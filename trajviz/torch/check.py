"""`check`: optimizers against their references, as a table."""

import math
from dataclasses import asdict, dataclass
from functools import partial
from typing import Any

import torch

from trajviz.analyses.report import Report
from trajviz.config import Check
from trajviz.errors import InputError
from trajviz.io.tables import Table, short
from trajviz.optimizers.specs import Spec
from trajviz.optimizers.stepper import RuleStepper, Stepper
from trajviz.progress import tracked
from trajviz.torch import conduct, devices, parity, twins
from trajviz.torch.choosing import runnable
from trajviz.torch.parity import Parity
from trajviz.torch.trial import trial

EVERY_RULE = ("all", "super-adam:tau=1", *(f"super-adam:case={case}" for case in (2, 3, 4)))


@dataclass(frozen=True)
class Examination:
    """A rule has a `parity`, and a torch class has `findings`."""

    descent: conduct.Descent
    parity: Parity | None
    findings: dict[str, str]
    parting: twins.Parting | None
    """From the optimizer that it was checked against."""

    @property
    def matches(self) -> bool:
        parted = self.parting and self.parting.first_step
        own = self.parity.matches if self.parity else "DIFFERS" not in self.findings.values()
        return own and not parted

    @property
    def verdict(self) -> str:
        return "MISMATCH" if not self.matches else "ok" if self.descent.descends else "NO DESCENT"

    def record(self) -> dict[str, Any]:
        own: dict[str, Any] = dict.fromkeys(["path", "step", "peer"])
        own |= asdict(self.descent) | dict(loss_fell=self.descent.loss_fell, matches=self.matches)
        own |= dict.fromkeys([*parity.OTHER_FORMS, "resumed", "ran_as"]) | self.findings
        if found := self.parity:
            own |= dict(path=found.path, step=found.step, peer=found.peer, **found.forms)
            usual = found.ran_as["float32"]
            others = ", ".join(form for form, path in found.ran_as.items() if path != usual)
            others = others.replace("bfloat16, float16", "16 bits")
            own["ran_as"] = f"{usual}; direct in {others}" if others else usual
        return own | (asdict(self.parting) if self.parting else {}) | dict(result=self.verdict)


class Checked(Report[Check]):
    def __init__(self, experiment: Check) -> None:
        device = devices.named(experiment.device)
        self.device = devices.describe(device)
        self.trials = partial(trial, device=device, seed=experiment.seed, fused=experiment.fused)
        self.optimizers, self.notes = runnable(experiment.optimizers or EVERY_RULE)
        self.against = _reference(experiment)
        for optimizer in filter(None, [*self.optimizers, self.against]):
            if optimizer.batch_size:
                raise InputError("check has its own batches; drop batch_size=")
            if optimizer.schedule:
                raise InputError("check runs at a constant rate; drop schedule=")
        named = list(map(Spec.of, self.optimizers))
        against = self.against and Spec.of(self.against)
        super().__init__(experiment.replace(optimizers=named, against=against))
        self.results = [self._result(o, device) for o in tracked(self.optimizers, "checking")]

    def _result(self, optimizer: Stepper, device: torch.device) -> Examination:
        steps, seed, fused = self.experiment.steps, self.experiment.seed, self.experiment.fused
        is_rule, parting = isinstance(optimizer, RuleStepper), None
        if self.against:
            first, second, shared = twins.matched(optimizer, self.against)
            with self.trials(first, "float64") as leader:
                parting = twins.parting(leader, second, steps, fused)
            self.notes += [_story(first, second, parting, steps), _mapping(first, second, shared)]
        return Examination(
            conduct.descent(optimizer, self.trials, steps),
            parity.measure(optimizer.rule, device, steps, seed, fused=fused) if is_rule else None,
            {} if is_rule else conduct.findings(optimizer, self.trials),
            parting,
        )

    @property
    def failure(self) -> str | None:
        faults = {"MISMATCH": f"mismatch on {self.device}", "NO DESCENT": "no rate lowers the loss"}
        pairs = list(zip(self.optimizers, self.results, strict=True))
        named = {fault: [o.key for o, r in pairs if r.verdict == v] for v, fault in faults.items()}
        return "; ".join(f"{fault}: {', '.join(k)}" for fault, k in named.items() if k) or None

    def records(self) -> list[dict[str, Any]]:
        return [
            dict(optimizer=optimizer.key, device=self.device, **result.record())
            for optimizer, result in zip(self.optimizers, self.results, strict=True)
        ]

    def table(self) -> Table:
        rows = [_row(o, r) for o, r in zip(self.optimizers, self.results, strict=True)]
        headers = [name for name in rows[0] if any(row[name] for row in rows)]
        title = f"{self.experiment.steps} steps on {self.device}, torch {torch.__version__}"
        meaning = (
            "A number is the largest difference in any weight from NumPy or from torch.optim, fed "
            f"the same gradients. The limits are {parity.PATH_TOLERANCE:g} in float64, and "
            f"otherwise {parity.STEP_TOLERANCE:g} beyond the weights' own rounding; nan means that "
            "the run diverged."
        )
        note = " ".join([*self.notes, *[meaning] * any(r.parity for r in self.results)])
        return Table(headers, [[row[name] for name in headers] for row in rows], title, note)


def _reference(experiment: Check) -> Stepper | None:
    if experiment.against is None:
        return None
    found = runnable([experiment.against])[0]
    if len(found) != 1 or not experiment.optimizers:
        raise InputError("--against takes one optimizer, as in: check adam --against my.py:MyAdam")
    return found[0]


def _row(optimizer: Stepper, result: Examination) -> dict[str, str]:
    def cell(value: Any) -> str:
        if isinstance(value, float) and value < math.inf:
            return short(value, ".1e") if value else "0"
        return "" if value is None else str(value)

    record, descent, parting = result.record(), result.descent, result.parting
    columns = dict(path="float64", step="float32", peer="torch.optim", resumed="resumed")
    columns |= dict(zip(parity.OTHER_FORMS, parity.OTHER_FORMS, strict=True), ran_as="ran as")
    other = f"; falls at {optimizer.rate_name} {descent.other_rate:g}" if descent.other_rate else ""
    parts = f"parts at step {parting.first_step}" if parting and parting.first_step else "the same"
    return {
        "optimizer": optimizer.label,
        "against": parts if parting else "",
        **{header: cell(record[key]) for key, header in columns.items()},
        "loss": f"{descent.first_loss:.2f} -> {descent.last_loss:.2f}{other}",
        "result": result.verdict,
    }


def _story(first: Stepper, second: Stepper, parting: twins.Parting, steps: int) -> str:
    names = f"{first.source} and {second.source}"
    if parting.first_step is None:
        return (
            f"{names} agree for {steps} steps, to {parting.difference:.1e} in any weight; "
            f"the limit is {parting.limit:g}."
        )
    return (
        f"{names} part at step {parting.first_step}: a weight differs by {parting.difference:.1e}, "
        f"in a step that moves the weights by up to {parting.movement:.1e}."
    )


def _mapping(first: Stepper, second: Stepper, shared: dict[str, str]) -> str:
    values = [
        f"{own}={first.value(own)}" + f" (as {other})" * (own != other)
        for own, other in shared.items()
        if first.value(own) == second.value(other)
    ]
    sentences = [f"Both have {', '.join(values)}."] if values else []
    for stepper, paired in ((first, shared.keys()), (second, shared.values())):
        if own := [name for name in stepper.parameters if name not in paired]:
            sentences.append(f"Only {stepper.source} has {', '.join(own)}.")
    return " ".join(sentences)
