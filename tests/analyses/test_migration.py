"""Files of format version 1 give what they gave when they were written."""

import json
import shutil

import numpy as np
import pytest

import trajviz
from tests.support import DATA, reference
from trajviz import Caution

FOLDER = DATA / "version-1"
RESULTS = reference("version-1/results.json")

pytestmark = pytest.mark.filterwarnings("error")


def results_of(report):
    match report.experiment.command:
        case "compare":
            return [[record["settings"], record["success"]] for record in report.records()]
        case "basins":
            return pytest.approx(report.final[0, 2], abs=1e-9)
        case "sensitivity":
            return pytest.approx([record["gap"] for record in report.records()], abs=1e-9)
        case "panels":
            return results_of(report.parts[0])
    return pytest.approx(np.array([runs.points[-1] for runs in report]), abs=1e-9)


@pytest.mark.parametrize("name", RESULTS)
def test_stored_values_and_starts_are_kept_through_two_generations(name, tmp_path):
    shutil.copy(FOLDER / "rule.py", tmp_path)
    report = trajviz.render(FOLDER / f"{name}.toml", tmp_path / "new.toml", allow_code=True)
    again = trajviz.render(tmp_path / "new.toml", allow_code=True)
    expected = RESULTS[name] if name == "compare" else np.array(RESULTS[name])
    assert expected == results_of(report) and expected == results_of(again)
    assert "version = 2" in again.recipe and "by trajviz 0.1" in again.caption()


def test_a_figure_keeps_its_rates_and_look():
    report = trajviz.render(FOLDER / "figure.svg")
    assert [runs.rate for runs in report] == [0.14, 0.5] and report.experiment.theme == "grey"


@pytest.mark.parametrize(
    ("name", "edited", "old", "new"),
    [("beale", "beale.toml", "steps = 60", "steps = 61"), ("own-rule", "rule.py", "0.8", "0.5")],
)
def test_one_that_was_edited_is_tuned_again(name, edited, old, new, tmp_path):
    shutil.copytree(FOLDER, tmp_path, dirs_exist_ok=True)
    (tmp_path / edited).write_text((FOLDER / edited).read_text().replace(old, new))
    with pytest.warns(Caution, match="tuned again"):
        assert "0.1)" not in trajviz.render(tmp_path / f"{name}.toml", allow_code=True).method()


@pytest.mark.parametrize("kind", ["png", "pdf"])
def test_figures_give_the_paths_that_were_exported_with_them(kind):
    paths = np.array([runs.points for runs in trajviz.render(FOLDER / f"figure.{kind}")])
    assert paths == pytest.approx(np.load(FOLDER / "run.npz")["path"], abs=1e-12)


def test_exported_runs_open_as_overlays_and_todays_exports_hold_all_that_they_did(tmp_path):
    old, arrays = reference("version-1/run.json"), np.load(FOLDER / "run.npz")
    overlaid = trajviz.run("booth", "sgd:lr=0.01", steps=6, overlay=FOLDER / "run.csv")
    assert np.array([runs.points for runs in overlaid][1:]).tolist() == arrays["path"].tolist()
    (tmp_path / "run.toml").write_text(str(arrays["experiment"]))
    for kind in ("json", "npz"):
        trajviz.render(tmp_path / "run.toml", tmp_path / f"run.{kind}")
    new = json.loads((tmp_path / "run.json").read_text())
    assert old.keys() <= new.keys() and {*arrays} <= {*np.load(tmp_path / "run.npz")}
    for then, now in zip(old["runs"], new["runs"], strict=True):
        assert then.pop("parameters") == now["parameters"]
        assert all(now[key] == pytest.approx(value) for key, value in then.items())
