"""Reference data and small helpers that several test files share."""

import json
from pathlib import Path

import numpy as np

import trajviz
from trajviz.analyses.setup import make_task
from trajviz.config import Conditions

ROOT = Path(__file__).parents[1]
DATA = Path(__file__).parent / "data"

MY_RULE = """\
from trajviz import Rule, State


class MyRule(Rule):
    lr = 0.01
    beta = 0.8

    def init(self, xp, x):
        return State(m=xp.zeros_like(x))

    def step(self, xp, x, s, t, problem):
        m = self.beta * s.m + problem.grad(x)
        return x - self.lr * m, State(m=m)
"""


def reference(name):
    return json.loads((DATA / name).read_text(encoding="utf-8"))


def task_on(surface, start=None, **conditions):
    return make_task(surface, Conditions(**conditions), start)


def path_of(surface, optimizer, **options):
    return trajviz.run(surface, optimizer, **{"tune": "off"} | options)[0].points


def object_code(source, triple):
    """LLVM IR compiled for another machine."""
    import llvmlite.binding as binding

    binding.initialize_all_targets()
    binding.initialize_all_asmprinters()
    module = binding.parse_assembly(source)
    module.verify()
    return binding.Target.from_triple(triple).create_target_machine().emit_object(module)


def lines_by_label(ax):
    return {line.get_label(): line for line in ax.lines if line.get_label()[:1] not in ("", "_")}


def pixel_at(figure, ax, point):
    """The colour that is drawn at a point of the data, as RGB from 0 to 1."""
    figure.canvas.draw()
    x, y = ax.transData.transform(point)
    return np.asarray(figure.canvas.buffer_rgba())[-1 - int(y), int(x), :3] / 255
