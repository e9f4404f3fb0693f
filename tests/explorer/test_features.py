"""Basins, 3D, the problem's sliders, retuning and several starts, each held to Python."""

import shlex
import shutil

import numpy as np
import pytest

import trajviz
from trajviz.engine.outcomes import Outcome
from trajviz.engine.sweep import sweep
from trajviz.engine.task import Batch
from trajviz.optimizers import RULES

from .conftest import explore


def wait_for(tab, condition):
    """The page's policy forbids the eval that Playwright's own waiting uses."""
    tab.evaluate(
        f"async () => {{ while (!({condition})) await new Promise(requestAnimationFrame) }}"
    )


def retuned(tab):
    tab.button("Retune").click()
    tab.locator("#notice", has_text="now tuned").wait_for()
    return [values[0] for values in tab.state("values")]


def test_basins_are_those_of_a_sweep_and_follow_a_slider(visit):
    report = explore("himmelblau", "adam", "sgd:lr=0.02", steps=60)
    tab, task = visit(report), report.opening.task
    tab.button("Basins").click()
    tab.get_by_role("combobox").select_option(label="SGD")
    seen = []
    for rate in (0.03, 0.008):
        tab.enter("SGD lr", str(rate))
        tab.evaluate("explorer.draw(); explorer.basins.shown = null")
        tab.evaluate("explorer.update({ values: explorer.state.values.map((own) => [...own]) })")
        wait_for(tab, "explorer.basins.shown?.columns >= 64")
        cells = tab.evaluate("explorer.basins.shown.cells.filter((_, i) => i % 7 == 0)")
        optimizer = report.opening.optimizers[1].setting(lr=rate)
        batch = Batch(task, optimizer, np.transpose([cell["start"] for cell in cells]))
        found = sweep(batch, lambda result: dict(outcome=result.outcome, final=result.final))
        assert [cell["name"] for cell in cells] == [
            Outcome(o).name.lower() for o in found["outcome"]
        ]
        for cell, final in zip(cells, found["final"].T, strict=True):
            if cell["name"] == "reached":
                assert final == pytest.approx(task.surface.minima[cell["end"]], abs=0.05)
        seen.append({(cell["name"], cell["end"]) for cell in cells})
    assert ("diverged", -1) in seen[0] - seen[1] and len(seen[0] | seen[1]) >= 6
    tab.button("Basins").click()
    assert tab.state("basins") == -1 and tab.is_hidden("#basins")


def test_in_3d_height_is_f_and_the_map_turns_plays_and_takes_a_start(visit):
    tab = visit(explore("sphere", "sgd:lr=0.1", steps=20, view=(-2, 2, -2, 2), start=(1, 1)))
    paths = tab.paths()
    tab.button("3D").click()
    assert tab.read("explorer.theme.lit") and tab.paths() == paths
    # Opposite points have their mean straight above the minimum, by their height.
    centre = np.array(tab.read("explorer.mapFrame.pixel([0, 0])"))[:2]
    rises = [
        centre - np.mean([tab.read(f"explorer.mapFrame.pixel([{x}, 0])")[:2] for x in (r, -r)], 0)
        for r in (0.8, 1.6)
    ]
    assert abs(rises[0][0]) < 0.01 and rises[1][1] / rises[0][1] == pytest.approx(4, rel=0.01)
    box = tab.locator("#map").bounding_box()
    x, y = np.add(tab.read("explorer.mapFrame.pixel([-1, 0.5])")[:2], (box["x"], box["y"]))
    tab.mouse.click(x, y)
    assert tab.state("starts[0]") == pytest.approx([-1, 0.5], abs=0.08)
    pictures = "['relief', 'map'].map((id) => document.getElementById(id).toDataURL())"
    before, camera = tab.read(pictures), tab.state("camera")
    tab.mouse.move(box["x"] + 20, box["y"] + 50)
    tab.mouse.down()
    tab.mouse.move(box["x"] + 120, box["y"] + 75, steps=3)
    tab.mouse.up()
    assert np.subtract(tab.state("camera"), camera) == pytest.approx([10, -40], abs=0.3)
    turned = tab.read(pictures)
    tab.get_by_role("slider", name="Step").fill("2")
    assert before[0] != turned[0] and turned[1] != tab.read(pictures)[1]
    assert "--3d --camera=5" in tab.copied("Copy command")


@pytest.mark.parametrize(
    ("surface", "options", "moves"),
    [
        ("ravine", {}, {"k": "5", "rotate": "30"}),
        ("a*(x - 1)^2 + (y - b)^2 + b", dict(set="a=2,b=-1", rotate=10), {"b": "-2"}),
        ("linear-regression", {}, {"Batch size": "3", "rotate": "90"}),
        ("linear-regression", dict(batch_size=4, seed=3), {"Batch size": "11"}),
    ],
)
def test_the_problems_sliders_give_what_the_command_line_gives(visit, cli, surface, options, moves):
    tab = visit(explore(surface, "sgdm", "adam", "storm", steps=150, **options))
    before = tab.paths()
    for name, value in moves.items():
        tab.enter(f"{name}, as a number", value)
    tab.button("Add a start").click()
    assert cli(*shlex.split(tab.copied("Copy command"))[1:], "-o", "a.toml").status == 0
    expected = trajviz.render("a.toml")
    assert tab.paths()[0] != before[0]
    assert tab.outcomes() == [runs.outcome_text for runs in expected]
    paths = [trajectory.points for runs in expected for trajectory in runs.trajectories]
    for path, points in zip(tab.paths(), paths, strict=True):
        np.testing.assert_allclose(path[:20], points[:20], rtol=1e-9, atol=1e-9)


SMOOTH_RULES = ["sgd", "sgdm", "adagrad", "nesterov", "sam", "adagrad-norm", "armijo"]


@pytest.mark.parametrize(
    ("surface", "options", "starts"),
    [
        ("beale", {}, [(2, -1)]),
        ("booth", dict(tune="best"), [(-7, 4)]),
        ("rosenbrock", dict(steps=60), [(0.3, -1)]),
        ("three-hump-camel", {}, [(1.9, 1), (0.3, 0.4), (-1, -2)]),
        ("x^3 + y^3 - 3xy", {}, [(1.4, 0.5)]),
        ("booth", dict(noise=0.5, steps=80, seed=2), [(3, -3)]),
        ("linear-regression", dict(batch_size=3, steps=80), [(2, 4)]),
    ],
)
def test_retuning_chooses_the_rates_that_the_command_line_does(visit, surface, options, starts):
    options = dict(steps=200) | options
    tab = visit(explore(surface, *SMOOTH_RULES, **options))
    before = [values[0] for values in tab.state("values")]
    tab.enter("start", "; ".join(f"{x}, {y}" for x, y in starts))
    expected = [runs.rate for runs in trajviz.run(surface, *SMOOTH_RULES, start=starts, **options)]
    assert retuned(tab) == expected != before
    assert tab.state("tuned") == tab.state("values")


def test_retuning_says_so_where_its_random_numbers_do_not_fit(visit):
    report = explore("booth", "sgd", steps=5000, tune="off")
    tab = visit(report, "noise=1")
    tab.button("Retune").click()
    assert "more random numbers than fit" in tab.notice()


def test_each_of_several_starts_can_be_dragged_and_removed(visit):
    tab = visit(explore("himmelblau", "sgd:lr=0.01", start=[(1, 1), (-1, -1)], steps=100))
    tab.mouse.move(*tab.pixel((1, 1)))
    tab.mouse.down()
    tab.mouse.move(*tab.pixel((-1, 2)), steps=2)
    tab.mouse.up()
    ends = [path[-1] for path in tab.paths()]
    np.testing.assert_allclose(ends, [(-2.805, 3.131), (-3.779, -3.283)], atol=0.01)
    assert tab.outcomes() == ["2/2 reached"]
    tab.button("Remove the last start").click()
    assert len(tab.paths()) == 1


def test_firefox_computes_and_draws_the_same(tmp_path):
    marionette = pytest.importorskip("marionette_driver.marionette")
    if not (path := shutil.which("firefox-esr") or shutil.which("firefox")):
        pytest.skip("firefox is not on PATH")
    report = explore("booth", "default", "all", steps=20, tune="off")
    report.save(tmp_path / "page.html")
    script = """
        const done = arguments[0];
        const inked = (id) => {
            const canvas = document.getElementById(id);
            const image = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
            return new Set(new Uint32Array(image.data.buffer)).size;
        };
        const paths = explorer.runs.map((run) => run.rows.map((row) => row.slice(0, 2)));
        explorer.update({ on: explorer.state.on.map((_, i) => !i), basins: 0, camera: [40, 30] });
        document.getElementById("retune").click();
        const timer = setInterval(() => {
            const { state, basins } = explorer;
            if (state.tuned === state.surface.values || !basins.shown) return;
            clearInterval(timer);
            done([paths, explorer.state.values[0][0], ["contours", "relief", "map"].map(inked)]);
        }, 50);
    """
    firefox = marionette.Marionette(
        bin=path, headless=True, port=0, gecko_log=str(tmp_path / "log")
    )
    try:
        firefox.start_session()
        firefox.navigate((tmp_path / "page.html").as_uri())
        paths, rate, shades = firefox.execute_async_script(script, sandbox=None)
    finally:
        firefox.quit(in_app=False)
        firefox.cleanup()
    assert len(paths) > len(RULES) and min(shades) > 50
    for path, runs in zip(paths, report.opening.runs, strict=True):
        np.testing.assert_allclose(path, runs.points, rtol=1e-9, atol=1e-9)
    assert rate == trajviz.run("booth", "sgd", steps=20)[0].rate
