"""The link and the copied command."""

import json
import shlex
import shutil
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image, ImageColor

import trajviz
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
    tab.button("Booth").click()
    tab.get_by_role("switch", name="SGDM").uncheck()
    tab.get_by_role("switch", name="Adam+").check()
    tab.enter("Adam+ lr", "0.25")
    tab.enter("start", "-1.5, 2")
    tab.get_by_role("slider", name="Noise").press("ArrowRight")
    tab.get_by_role("button", name="Zoom in").click()
    tab.get_by_role("slider", name="Step").fill("7")
    tab.get_by_role("slider", name="rotate").press("ArrowRight")
    for name in ("Add a start", "Basins", "3D", "Pick out the path of Adam"):
        tab.button(name).click()
    link = tab.copied("Copy link")
    tab.wait_for_url(lambda url: url == link)
    reopened = visit(everything, link.partition("#")[2])
    assert reopened.read(STATE) == tab.read(STATE)
    assert reopened.paths() == tab.paths()
    assert reopened.state("noise") > 0


def test_a_malformed_fragment_is_named_and_passed_over(visit, beale):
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
        assert "not understood" in tab.notice()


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


def outcomes_of(command, folder):
    """What a shell gets from the copied line."""
    line = command.replace("trajviz plot", f"{shlex.quote(sys.executable)} -m trajviz run")
    subprocess.run(["sh", "-c", f"{line} -o paths.csv -o again.toml"], cwd=folder, check=True)
    return [runs.outcome_text for runs in trajviz.render(folder / "again.toml")]


def test_panning_changes_no_outcome_of_the_copied_command(visit, tmp_path):
    tab = visit(explore("mccormick", "adam", "sgd"))
    for key in ("Shift+ArrowLeft", "-", "-"):
        tab.press("#map", key)
    assert outcomes_of(tab.copied("Copy command"), tmp_path) == tab.outcomes()


def test_the_command_of_a_saved_experiment_keeps_its_surface_files_domain(visit, tmp_path):
    file = tmp_path / "it's.toml"
    file.write_text('name = "it\'s $x"\nformula = "x^3 - 3x + y^2"\ndomain = [-1.5, 2, -1, 1]')
    explore(file, "sgd:lr=0.05", start=(0.5, 0.5), steps=80).save(tmp_path / "saved.toml")
    file.unlink()
    tab = visit(trajviz.render(tmp_path / "saved.toml"))
    assert outcomes_of(tab.copied("Copy command"), tmp_path) == tab.outcomes()
    assert "domain = [" in (tmp_path / "again.toml").read_text()


def test_a_command_says_what_it_needs_or_why_there_is_none(visit, tmp_path):
    (tmp_path / "rule.py").write_text(RULE)
    exec(RULE, cell := {"__name__": "a cell"})
    cell["Creep"].__module__ = "__main__"
    with pytest.MonkeyPatch.context() as patch:
        patch.delattr(sys.modules["__main__"], "__file__", raising=False)
        tab = visit(explore("booth", cell["Creep"], f"{tmp_path}/rule.py:Creep:label=B", steps=5))
    tab.button("Copy command").click()
    assert "No command can name Creep" in tab.notice() and tab.is_hidden("#copied")
    tab.get_by_role("switch").first.uncheck()
    tab.copied("Copy command")
    assert "in the folder that has rule.py" in tab.text_content("#copied p")


def test_a_link_may_spell_names_as_the_page_shows_them(visit, everything):
    tab = visit(everything, "surface=Goldstein Price&on=Lion&OFF=SGD&Adam.LR=0.5")
    assert tab.text_content("h1") == "Goldstein-Price" and not tab.notice()
    shown = tab.read("explorer.runs.map((run) => run.optimizer.source)")
    assert "lion" in shown and "sgd" not in shown
    assert (
        tab.get_by_role("textbox", name="Adam lr, as a number", exact=True).input_value() == "0.5"
    )
    assert "on=Tiger" in visit(everything, "on=Tiger").notice()


def test_a_change_during_playback_survives_a_reload(visit, beale):
    tab = visit(beale)
    tab.button("Play").click()
    tab.enter("SGD lr", "0.004")
    tab.wait_for_url("**sgd.lr=0.004*")
    assert tab.read("document.querySelector('#play').ariaLabel") == "Pause"
    tab.reload()
    assert tab.state("values")[0][0] == 0.004


@pytest.mark.parametrize("fragment", ["", "camera=40,30"])
def test_the_picture_is_the_view_with_a_legend(visit, beale, fragment):
    tab = visit(beale, fragment)
    with tab.expect_download() as download:
        tab.button("Save as PNG").click()
    image, box = (
        np.asarray(Image.open(download.value.path()).convert("RGB")),
        tab.locator("#map").bounding_box(),
    )
    height = 2 * round(box["height"])
    assert download.value.suggested_filename == "beale.png"
    assert image.shape[1] == pytest.approx(2 * box["width"], abs=2)
    for colour in tab.read("explorer.pens.map((pen) => pen.colour)"):
        inked = np.abs(image.astype(int) - ImageColor.getrgb(colour)).max(axis=2) < 12
        assert inked[:height].sum() > 50 and inked[height:].sum() > 50
