"""All that the page knows: its surfaces, its optimizers and their noise."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from trajviz.analyses.listings import NOTATION
from trajviz.config.explorer import Explore
from trajviz.engine import noise
from trajviz.engine.outcomes import FOLDS, Outcome
from trajviz.explorer import appearance, command, javascript, samples
from trajviz.explorer.tab import SurfaceTab
from trajviz.optimizers import RULES, specs
from trajviz.optimizers.rule import DECAY, Interval
from trajviz.optimizers.stepper import Stepper
from trajviz.tuning import one_start, space

_RETUNED_BATCH = 8


def describe(
    experiment: Explore, tabs: Sequence[SurfaceTab], opening: SurfaceTab
) -> dict[str, Any]:
    task, optimizers = opening.task, opening.optimizers
    described = [tab.describe() for tab in tabs]
    printed = [variant["code"] for tab in described for variant in tab["variants"] if variant]
    places = [(functions, name) for functions in printed for name in functions]
    makers, calls = javascript.shared([functions[name] for functions, name in places])
    for (functions, name), call in zip(places, calls, strict=True):
        functions[name] = call
    return {
        "steps": task.steps,
        "noise": experiment.noise,
        "outcomes": [{"name": outcome.name.lower(), "words": str(outcome)} for outcome in Outcome],
        "records": {k: javascript.number(FOLDS[how]) for k, how in javascript.RECORDS.items()},
        "appearance": appearance.describe(experiment.theme),
        "opening": tabs.index(opening),
        "tabs": described,
        "makers": makers,
        "optimizers": [
            {
                **names,
                **command.of_optimizer(optimizer),
                "on": index in opening.switched_on,
                "ink": appearance.ink(optimizer.source),
                "look": appearance.pen(optimizer),
                "parameters": [_parameter(optimizer, name) for name in optimizer.rule.numbers],
                **javascript.rule(task, optimizer, experiment.noise_kind),
            }
            for index, (optimizer, names) in enumerate(
                zip(optimizers, _names(optimizers), strict=True)
            )
        ],
        "samples": _normals(experiment, opening, [experiment.seed]),
        "tuning": {
            "smooth": experiment.tune != "best",
            "mantissas": space.decade(0, 2).tolist(),
            "few": one_start.FEW_RATES,
            "slower": one_start.SLOWER,
            "moreSteps": one_start.MORE_STEPS,
            "nearly": one_start.NEARLY,
        },
    }


def held_out(experiment: Explore, opening: SurfaceTab) -> Iterator[dict[str, Any]]:
    """What retuning needs where runs are random: rows, then noise. Either may not fit in a page."""
    seeds, task = noise.held_out(experiment.seed, one_start.SEEDS), opening.task
    if count := opening.row_count:
        size = task.batch_size or min(count, _RETUNED_BATCH)
        yield {"order": samples.rows(seeds, task.steps, count, size)}
    yield {"samples": _normals(experiment, opening, seeds)}


def _normals(experiment: Explore, opening: SurfaceTab, seeds: Sequence[int]) -> dict[str, Any]:
    own = max(optimizer.draws for optimizer in opening.optimizers)
    return samples.normals(seeds, experiment.steps, experiment.noise_kind, own)


def _names(optimizers: Sequence[Stepper]) -> list[dict[str, Any]]:
    """The key and the fixed settings leave out the numbers, which sliders change."""
    bare = specs.resolve(
        replace(
            o, settings={k: v for k, v in o.settings.items() if o.kind.parameters[k].structural}
        )
        for o in optimizers
    )
    return [
        {
            "key": plain.key,
            "label": optimizer.label,
            "ownLabel": bool(optimizer.custom_label),
            "source": optimizer.source,
            "fixed": plain.settings_text,
            "manual": _manual(optimizer.kind),
        }
        for optimizer, plain in zip(optimizers, bare, strict=True)
    ]


def _manual(kind: Any) -> str:
    """With the equations of the rules that it refers to, and the symbols that all share."""
    kinds, parts = [kind], [kind.manual()]
    for text in parts:
        equations = "\n".join(re.findall(r"^ +\S.*", text, re.MULTILINE))
        for name in re.findall(r"(?:as in|as) ([a-z-]+)|([a-z-]+)'s", equations):
            if (other := RULES.get("".join(name))) and other not in kinds:
                kinds.append(other)
                own = re.findall(r"^ +\S.*|^Bias correction.*", other.manual(), re.MULTILINE)
                parts.append(f"In {other.name}:\n\n" + "\n".join(own).replace("\nBias", "\n\nBias"))
    # Prose is left for the browser to wrap. Equations are indented, and keep their lines.
    return re.sub(r"(?<=\S)\n(?=\S)", " ", "\n\n".join([*filter(None, parts), NOTATION]))


def _parameter(optimizer: Stepper, name: str) -> dict[str, Any]:
    parameter = optimizer.rule.parameters[name]
    allowed = parameter.allowed
    if parameter.decays and allowed == Interval() and optimizer.value(name) in DECAY:
        allowed = DECAY
    assert isinstance(allowed, Interval)
    return {
        "name": name,
        "default": parameter.default,
        "tuned": name == optimizer.rate_name,
        "low": javascript.number(allowed.low),
        "high": javascript.number(allowed.high),
        "brackets": allowed.brackets,
        "whole": allowed.whole,
        "expected": str(allowed),
    }
