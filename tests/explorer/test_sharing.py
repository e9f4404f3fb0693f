"""The link and the copied command."""

import json
import shutil
import subprocess

import numpy as np
import pytest

from trajviz.cli import main

from .conftest import explore

STATE = "({ ...explorer.state, surface: explorer.state.surface.word })"

RULE = """
from trajviz.optimizers import Rule, State

class Creep(Rule):
    '''A docstring with </script><b>markup</b> and <!--<script>.'''
    lr = 0.05
    pull = -0.5

    def init(self, xp, x):
        return State(last=x)

    def step(self, xp, x, s, t, problem):
        return x - self.lr * xp.tanh(problem.grad(x)) + self.pull * (s.last - x), State(last=x)
"""


def words_of(command):
    """The arguments that a real shell makes of a line."""
    if not shutil.which("sh"):
        pytest.skip("there is no POSIX shell")
    printed = subprocess.check_output(["sh", "-c", f"printf '%s\\0' {command}"], encoding="utf-8")
    return printed.split("\0")[:-1]


def test_a_link_restores_the_state(visit, everything):
    tab = visit(everything)
    tab.get_by_role("button", name="Booth").click()
    tab.get_by_role("switch", name="SGDM").uncheck()
    tab.get_by_role("switch", name="Adam+").check()
    tab.enter("Adam+ lr", "0.25")
    tab.enter("start", "-1.5, 2")
    tab.get_by_role("slider", name="Noise").press("ArrowRight")
    tab.get_by_role("button", name="Zoom in").click()
    tab.get_by_role("slider", name="Step").fill("7")
    link = tab.copied("Copy link")
    tab.wait_for_url(lambda url: url == link)
    reopened = visit(everything, link.partition("#")[2])
    assert reopened.read(STATE) == tab.read(STATE)
    assert reopened.paths() == tab.paths()
    assert reopened.state("noise") > 0


def test_a_malformed_fragment_is_ignored(visit, beale):
    tab = visit(beale, "%E0%A4%A&&==&start=NaN,1&surface=__proto__&on=constructor")
    opening = visit(beale).read(STATE)
    assert tab.read(STATE) == opening
    for fragment in (
        "start=1&noise=-1&step=1.5&view=1,0,0,1&adam.beta1=1",
        "start=,&noise=Infinity&step=201&view=0,1e-300,0,1&adam.lr=0&off=<b>",
        "start=1e999,0&noise=&step=-1&view=-1e99,1e99,0,1&adam.lr=0.1,0.2",
    ):
        tab.evaluate("(fragment) => { location.hash = fragment; }", f"{fragment}&sgd.lr=0.5")
        tab.wait_for_url("**#sgd.lr=0.5")
        assert tab.read(STATE) == opening | {"values": [[0.5, 0], *opening["values"][1:]]}


def test_the_copied_command_draws_the_same_paths(visit, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "my rule.py").write_text(RULE)
    label = "it's $HOME, `pwd`; * & more"
    optimizers = [
        f'adam:beta1=0.5,label="{label}"',
        "storm",
        "super-adam:tau=1",
        "my rule.py:Creep",
    ]
    options = dict(steps=25, seed=3, schedule="warmup(4)+cosine", box=(-2, 2, -1, 2))
    report = explore("-cos(x) + (y - x^2)^2", *optimizers, "sgd", **options)
    tab = visit(report, permissions=["clipboard-read", "clipboard-write"])
    tab.get_by_role("switch", name="SGD").uncheck()
    tab.enter("start", "-1.2, 0.3")
    tab.enter("Noise", "0.4")
    tab.get_by_role("slider", name="STORM lr").press("ArrowLeft")
    tab.get_by_role("button", name="More about Creep").click()
    tab.get_by_role("slider", name="Creep pull").press("ArrowRight")
    tab.get_by_role("button", name="Zoom in").click()
    command = tab.copied("Copy command")
    assert tab.evaluate("navigator.clipboard.readText()") == command
    program, verb, *arguments = words_of(command)
    assert (program, verb) == ("trajviz", "plot")
    assert main(["plot", *arguments, "-o", "figure.svg"]) == 0
    assert main(["run", *arguments, "-o", "paths.json"]) == 0
    runs = json.loads((tmp_path / "paths.json").read_text())["runs"]
    assert runs[0]["label"] == label
    for path, run in zip(tab.paths(), runs, strict=True):
        np.testing.assert_allclose(path, np.transpose([run["x"], run["y"]]), rtol=1e-9, atol=1e-9)


def test_users_text_stays_text(visit, tmp_path):
    label, name = "</script><b>bold</b><!-- script -->", "<!--<script></title><img src=x>"
    (tmp_path / "rule.py").write_text(RULE)
    (tmp_path / "bowl.toml").write_text(f'name = "{name}"\nformula = "x^2 + y^2"')
    rule = f"{tmp_path / 'rule.py'}:Creep:label={label}"
    tab = visit(explore(tmp_path / "bowl.toml", rule, steps=5))
    tab.hover("#chart")
    assert tab.text_content("h1") == name
    for place in (".name", "#readout tbody th", "#tooltip span"):
        assert tab.locator(place).first.text_content() == label
    assert "</script><b>markup</b>" in tab.text_content(".rest pre")
    assert tab.locator("img, main b").count() == 0
    surface, optimizer = words_of(tab.copied("Copy command"))[2:4]
    assert surface == "bowl.toml"
    assert optimizer.endswith(f'label="{label}"')
