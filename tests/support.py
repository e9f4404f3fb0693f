"""Reference data and small helpers that several test files share."""

import json
from pathlib import Path

import trajviz
from trajviz.config import Conditions
from trajviz.studies.setup import make_task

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
