"""`--vary` on paths: a ladder of an optimizer's values, or a panel for each of the problem's."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from trajviz.config import Appearance, Panels, Plot, Run
from trajviz.config.record import Constants
from trajviz.errors import InputError, simplified
from trajviz.optimizers import specs
from trajviz.optimizers.settings import number_text
from trajviz.optimizers.stepper import Stepper
from trajviz.surfaces import sources
from trajviz.surfaces.tokens import canonical
from trajviz.tuning.space import Variation

RUNGS = 5
"""The values in a ladder whose range alone is given."""

_COLUMNS = {1: 2, 2: 2, 4: 2}
"""By the number of panels. Other numbers stand three abreast."""
_OPTIONS = {"rotate": "rotate", "batchsize": "batch_size", "noise": "noise"}


def ladders(optimizers: Sequence[Stepper], vary: Sequence[str]) -> list[Stepper]:
    """In place of each optimizer that has the parameter and was not given it, one per value."""
    if len(vary) > 1:
        raise InputError("vary one parameter of the optimizers, and at most one constant")
    if not vary:
        return list(optimizers)
    variation, rungs = Variation.parse(vary[0], optimizers), []
    if not variation.numbers:
        raise InputError(
            f"give the values to draw, as in {variation.name}=0.1,0.5 or {variation.name}=0.1:0.5"
        )
    for index, optimizer in enumerate(optimizers):
        parameter = variation.parameter(optimizer)
        if not parameter or parameter.name in optimizer.settings:
            rungs.append(optimizer)
            continue
        values = variation.values(optimizer, RUNGS).tolist()
        for place, value in enumerate(values):
            label = optimizer.custom_label
            label = label and f"{label} ({parameter.name}={number_text(value)})"
            rung = index, place / max(1, len(values) - 1)
            rungs.append(
                replace(optimizer.setting(**{parameter.name: value}), custom_label=label, rung=rung)
            )
    if not any(optimizer.rung for optimizer in rungs):
        raise InputError(f"every optimizer was given its {variation.name}, so none can vary it")
    return specs.resolve(rungs)


def panels(experiment: Run) -> Panels | None:
    """The sheet that it stands for, if it varies the problem."""
    for text in experiment.vary:
        name, _, values = text.partition("=")
        if changes := _changes(experiment, name.strip(), values.split(",")):
            if not isinstance(experiment, Plot):
                raise InputError(f"each value of {name} needs its own panel, which only plot draws")
            rest: dict[str, Any] = dict(
                vary=[other for other in experiment.vary if other != text], title=None
            )
            rest["convergence"] = bool(experiment.convergence or experiment.show)
            look = {key: getattr(experiment, key) for key in Appearance.fields()}
            parts = [experiment.replace(**rest, **change) for change in changes]
            if any(map(panels, parts[:1])):
                raise InputError("vary at most one constant")
            stacked = experiment.width == "column" or rest["convergence"]
            across = 1 if stacked else _COLUMNS.get(len(parts), 3)
            return Panels(**look, panels=tuple(parts), columns=across)
    return None


def _changes(experiment: Run, name: str, values: Sequence[str]) -> list[dict[str, Any]]:
    if simplified(name) in _OPTIONS:
        return [{_OPTIONS[simplified(name)]: value} for value in values]
    if name == "lr" or not name.isidentifier():
        return []
    others = {k: v for k, v in (experiment.set or {}).items() if canonical(k) != canonical(name)}
    trial = experiment.replace(set=others | {name: 0.5})
    if (
        canonical(name)
        not in sources.function_of(sources.described(trial.surface), trial).constants
    ):
        return []
    return [{"set": others | Constants.of({name: value})} for value in values]
