"""Experiment files, embedded recipes, exported runs and imported paths."""

import csv
import getpass
import json

import numpy as np
import pytest
from support import DATA, MY_RULE

import trajviz
from trajviz import InputError
from trajviz.config import recipes
from trajviz.io import overlays
from trajviz.studies import tuning

POINTS = [[1.0, 1.5], [0.5, -2.25], [3.0, 0.001]]


def test_exports_round_trip_exactly(cli, tmp_path):
    outputs = [word for kind in ("csv", "json", "npz") for word in ("-o", f"p.{kind}")]
    assert cli("run", "beale", "dmadam", "sgd:lr=1", "--steps", 40, *outputs).status == 0
    paths = trajviz.run("beale", "dmadam", "sgd:lr=1", steps=40)
    rows = list(csv.DictReader((tmp_path / "p.csv").open()))
    assert list(rows[0])[:5] == ["optimizer", "step", "x", "y", "f"]
    stored, arrays = json.loads((tmp_path / "p.json").read_text()), np.load(tmp_path / "p.npz")
    for index, runs in enumerate(paths):
        table = [
            [float(r[k]) for k in ("step", "x", "y", "f")]
            for r in rows
            if r["optimizer"] == runs.key
        ]
        np.testing.assert_array_equal(
            table, np.c_[range(len(runs.points)), runs.points, runs.values]
        )
        assert stored["runs"][index]["x"] == runs.points[:, 0].tolist()
        np.testing.assert_array_equal(arrays["path"][index, : len(runs.points)], runs.points)
    assert stored["runs"][1]["outcome"] == "diverged" and np.isnan(arrays["f"][1, -1])
    again = overlays.read(str(tmp_path / "p.csv"))
    assert [(o.label, len(o.points)) for o in again] == [
        (runs.key, len(runs.points)) for runs in paths
    ]


@pytest.mark.parametrize("kind", ["png", "pdf", "svg"])
@pytest.mark.parametrize(
    "command",
    [
        [
            "plot",
            "-x+x^2+y^2",
            "adam:label=é $\\alpha$ <&>",
            "sgd",
            "--noise",
            0.1,
            "--zoom",
            "--title",
            "Ü",
        ],
        ["compare", "adam", "--on", "booth", "--starts", 8],
        ["basins", "booth", "adam", "--grid", 8],
        ["sensitivity", "booth", "adam", "--vary", "beta1", "--grid", 4],
    ],
    ids=lambda command: command[0],
)
def test_a_figure_rebuilds_to_the_same_bytes_without_tuning(
    command, kind, cli, tmp_path, monkeypatch
):
    assert (
        cli(
            *command, "--steps", 30, "--dpi", 80, "-o", f"a.{kind}", "--save-experiment", "a.toml"
        ).status
        == 0
    )
    monkeypatch.setattr(tuning, "search", None)
    assert cli("render", f"a.{kind}", "-o", f"b.{kind}").status == 0
    assert cli("render", "a.toml", "-o", f"c.{kind}").status == 0
    assert len({(tmp_path / f"{name}.{kind}").read_bytes() for name in "abc"}) == 1
    assert cli("render", f"a.{kind}", "--extract").out == (tmp_path / "a.toml").read_text()


def test_an_edited_recipe_is_tuned_again_but_a_new_look_is_not(cli, tmp_path):
    cli("plot", "booth", "sgd", "--save-experiment", "a.toml")
    text = (tmp_path / "a.toml").read_text()
    (tmp_path / "b.toml").write_text(text.replace('"light"', '"dark"'))
    assert "warning" not in cli("render", "b.toml").err
    (tmp_path / "b.toml").write_text(text.replace('"booth"', '"matyas"'))
    done = cli("render", "b.toml")
    assert "tuned again" in done.err and done.out == cli("plot", "matyas", "sgd").out


def test_an_edited_rule_is_tuned_again(cli, tmp_path):
    (tmp_path / "rule.py").write_text(MY_RULE)
    cli("run", "booth", "rule.py", "--save-experiment", "a.toml")
    (tmp_path / "rule.py").write_text(MY_RULE.replace("beta = 0.8", "beta = 0.25"))
    done = cli("render", "a.toml", "--allow-code")
    assert "tuned again" in done.err and done.out == cli("run", "booth", "rule.py").out


def test_recipes_are_self_contained_anonymous_and_run_code_only_when_allowed(cli, tmp_path):
    (tmp_path / "rule.py").write_text(MY_RULE + "\nopen('ran', 'w').close()\n")
    (tmp_path / "bowl.toml").write_text("formula = 'x^2 + 2y^2'")
    np.save(tmp_path / "julia.npy", POINTS)
    cli(
        "plot",
        tmp_path / "bowl.toml",
        f"{tmp_path}/rule.py:MyRule",
        "--overlay",
        tmp_path / "julia.npy",
        "-o",
        "a.svg",
    )
    saved = (tmp_path / "a.svg").read_text()
    assert tmp_path.name not in saved and f"/{getpass.getuser()}" not in saved
    for name in ("ran", "bowl.toml", "julia.npy"):
        (tmp_path / name).unlink()
    nested = "command = 'panels'\n[[panels]]\nsurface = 'booth'\noptimizers = "
    for index, spec in enumerate(["'rule.py'", "[['rule.py:MyRule']]", "['this.Optimizer']"]):
        (tmp_path / f"{index}.toml").write_text(nested + spec)
        assert cli("render", f"{index}.toml").status == 2
    assert "--allow-code" in cli("render", "a.svg").err
    assert not (tmp_path / "ran").exists()
    assert cli("render", "a.svg", "--allow-code", "-o", "b.svg").status == 0
    assert (tmp_path / "b.svg").read_text() == saved


def test_files_are_found_beside_the_experiment(cli, tmp_path):
    (tmp_path / "paper").mkdir()
    (tmp_path / "paper/rule.py").write_text(MY_RULE)
    (tmp_path / "paper/bowl.toml").write_text("formula = 'x^2 + 2y^2'")
    (tmp_path / "paper/a.toml").write_text("surface = 'bowl.toml'\noptimizers = ['rule.py:MyRule']")
    (tmp_path / "paper/b.toml").write_text(f"command = 'run'\nsurface = '{'0.5x^2 + ' * 50}y^2'")
    assert "MyRule" in cli("render", "paper/a.toml", "--allow-code").out
    assert cli("render", "paper/b.toml").status == 0


def test_panels_are_lettered_and_rebuild(tmp_path):
    parts = (
        trajviz.plot("booth", "adam"),
        dict(surface="beale", optimizers=["sgd"], convergence=False),
    )
    figure = trajviz.panels(*parts, output=tmp_path / "a.pdf")
    assert [ax.get_title("left") for ax in figure.axes] == [
        "(a) Booth",
        "(b) Convergence",
        "(c) Beale",
    ]
    trajviz.render(tmp_path / "a.pdf", tmp_path / "b.pdf")
    assert (tmp_path / "a.pdf").read_bytes() == (tmp_path / "b.pdf").read_bytes()


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ("surface = 'booth'\nstepz = 3", "unknown key 'stepz'; did you mean 'steps'"),
        ("surface = 'booth'\nsteps = 2.5", "steps must be a whole number"),
        ("surface = 'booth'\nsteps = true", "steps must be a whole number"),
        ("surface = 'booth'\nnoise = nan", "noise must be a number"),
        ("surface = 'booth'\nzoom = 'no'", "zoom must be true or false"),
        ("surface = 'booth'\nsteps = 3\nSteps = 4", "twice"),
        ("surface = 'booth'\ntitle = \"$\\theta$\"", "single quotes"),
        ("command = 'polt'", "did you mean 'plot'"),
        ("version = 2", "version 2"),
        ("command = 'panels'\n[[panels]]\nsurfac = 'x'", "panel 1: unknown key 'surfac'"),
    ],
)
def test_mistakes_in_an_experiment_name_the_key(text, says):
    with pytest.raises(InputError, match=says):
        recipes.loads(text)


def test_version_1_files_keep_opening():
    assert recipes.loads("Surface = 'Booth'\nsteps = 1e2\nnoise-kind = 'Minibatch'").steps == 100
    report = trajviz.render(DATA / "version-1.svg")
    assert [runs.rate for runs in report] == [0.14, 0.5]
    assert report[0].choice is None and report.experiment.theme == "grey"


@pytest.mark.parametrize(
    "text",
    [
        "x,y\n1,1.5\n0.5,-2.25\n3,0.001\n",
        "1,1.5\n0.5,-2.25\n3,1e-3",
        "\ufeffX;Y\r\n1;1,5\r\n;\r\n0,5;-2,25\r\n\r\n3;1,0E-03\r\n",
        "1\t1,5\n0,5\t−2,25\n3\t0,001\n",
        "My run, 2 March\n\nIter,Loss,Y,X\n0,9,1.5,1\n2,7,0.001,3\n1,8,-2.25,0.5\n",
        '"x_1","x_2"\n"1","1,5"\n"0,5","-2,25"\n"3","0,001"\n',
        "# x y\n   1.0e+00   1.5e+00\n   5.0e-01  -2.25e+00\n   3.0e+00   1.0e-03\n",
        ",0,1\n0,1,1.5\n1,0.5,-2.25\n2,3,0.001\n",
        "Var1,Var2\n1,1.5\n0.5,-2.25\n3,0.001\n",
        ",,\n,1,1.5\n,0.5,-2.25\n,3,0.001\n",
        "1,0.5,3\n1.5,-2.25,0.001\n",
        "x, y,\r1, 1.5,\r0.5, -2.25,\r3, .001,\r",
    ],
)
def test_paths_read_as_people_save_them(text, tmp_path):
    (tmp_path / "run.csv").write_bytes(text.encode())
    (overlay,) = overlays.read(str(tmp_path / "run.csv"))
    assert (overlay.label, np.array(overlay.points).tolist()) == ("run", POINTS)


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ("0,1,1.5\n1,0.5,2\n2,3,4\n", "which of its 3 columns"),
        ("x,y\n1,5,1,5\n0,5,2,0\n", "decimal mark"),
        ("x,y\n1,2\n3,oops\n4,5\n", "line 3.*'oops'"),
        ("x,y\n1,\n3,4\n4,5\n", "line 2"),
        ("x,y\nNA,NA\n3,4\n4,5\n", "line 2"),
        ("x,y\n1,2\nnan,3\n", "step 1 is not finite"),
        ("x;y\n1.234,5;2\n3;4\n", "line 2"),
        ('x,y\n"1,234",2.5\n3,4\n', "both"),
        ("step,loss\n0,5\n1,4\n", "which of its 2 columns"),
        ('x,y\n"1,234",2\n3,4\n', "thousands"),
        ("", "no rows"),
    ],
)
def test_doubtful_paths_name_the_cause(text, says, tmp_path):
    (tmp_path / "run.csv").write_text(text)
    with pytest.raises(InputError, match=says):
        overlays.read(str(tmp_path / "run.csv"))


def test_an_overlay_is_judged_and_drawn_like_any_run(tmp_path):
    np.save(tmp_path / "scipy.npy", np.transpose([*POINTS, (3, 0.5)]))
    figure = trajviz.plot("beale", "adam:lr=0.1", overlay=tmp_path / "scipy.npy")
    assert figure.legends[0].get_texts()[1].get_text() == "scipy: reached at step 3"
