"""All that the page knows: its surfaces, its optimizers and their noise."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, islice
from typing import Any

from trajviz.config import Conditions
from trajviz.config.explorer import Explore
from trajviz.engine import noise
from trajviz.engine.outcomes import Outcome
from trajviz.explorer import appearance, javascript
from trajviz.explorer.tab import SurfaceTab
from trajviz.optimizers import specs
from trajviz.optimizers.rule import DECAY, Interval
from trajviz.optimizers.settings import joined
from trajviz.optimizers.stepper import Stepper


def describe(
    experiment: Explore, tabs: Sequence[SurfaceTab], opening: SurfaceTab
) -> dict[str, Any]:
    task, optimizers = opening.task, opening.optimizers
    draws = noise.draws([experiment.seed], max(optimizer.draws for optimizer in optimizers))
    samples = [*islice(chain.from_iterable(draws), task.steps)]
    return {
        "steps": task.steps,
        "noise": experiment.noise,
        "options": _options(experiment),
        "outcomes": [{"name": outcome.name.lower(), "words": str(outcome)} for outcome in Outcome],
        "appearance": appearance.describe(experiment.theme),
        "opening": tabs.index(opening),
        "surfaces": [tab.describe() for tab in tabs],
        "optimizers": [
            {
                **names,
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
        "samples": javascript.packed(samples, "<f8"),
    }


def _options(experiment: Explore) -> list[str]:
    """The options of `trajviz plot` that were given and that the page has no control for."""
    words = []
    for name, field in Conditions.fields().items():
        value = getattr(experiment, name)
        if name not in ("noise", "candidates") and value != field.default:
            parts = (
                value if isinstance(value, tuple) else [joined(value) if name == "set" else value]
            )
            words.append(f"--{name.replace('_', '-')}={','.join(map(str, parts))}")
    return words + ["--theme=vivid"] * (experiment.theme == "vivid")


def _names(optimizers: Sequence[Stepper]) -> list[dict[str, str]]:
    """Names and settings without the numbers, which a slider would make untrue."""
    bare = specs.resolve(
        replace(
            o, settings={k: v for k, v in o.settings.items() if o.kind.parameters[k].structural}
        )
        for o in optimizers
    )
    return [
        {
            "key": optimizer.key,
            "label": optimizer.label,
            "source": optimizer.source,
            "fixed": optimizer.settings_text,
            # Prose is left for the browser to wrap. Equations are indented, and keep their lines.
            "manual": re.sub(r"(?<=\S)\n(?=\S)", " ", optimizer.kind.manual()),
        }
        for optimizer in bare
    ]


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
