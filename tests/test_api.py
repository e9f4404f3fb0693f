"""The Python face: what editors see, pickling, threads, and showing a figure."""

import inspect
import os
import pickle
import pydoc
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

import trajviz
from tests.support import MY_RULE, ROOT
from trajviz.config import COMMANDS

SCRIPT = """\
import numpy as np
import torch
from matplotlib.figure import Figure

import trajviz
import trajviz.torch
from trajviz.optimizers import Adam, Decay

figure = trajviz.plot("beale", "adam", Adam(beta1=0.5), steps=9, start=(1, 2), view="domain")
figure.savefig("a.pdf")
figure.show()
ax = Figure().add_subplot()
trajviz.plot({"formula": "x^2"}, ["sgd", "adam"], ax=ax, start=np.ones(2)).set_title("mine")
rate: float | None = trajviz.run("beale", torch.optim.Adam)["adam"].rate
verdict: str = trajviz.compare(on=["convex"], vary="eps", region=[0, 1, 0, 1]).verdict()
trajviz.basins("beale", grid=9).plot(ax).set_xlabel("w")
trajviz.run("beale").plot(zoom=True, width=3.5)
weights = [torch.ones(1)]
optimizer: torch.optim.Optimizer = trajviz.torch.DMAdam(weights, lr=0.1, eta=1, betas=(1, 0.9))
task = trajviz.torch.Task(torch.nn.Linear(1, 1), weights, weights)
trajviz.train(task, "adam", epochs=2).save("folder")
trajviz.plot("beale", stepz=9)  # wrong
trajviz.plot("beale", steps="many")  # wrong
trajviz.plot("beale", theme="pink")  # wrong
trajviz.run("beale", zoom=True)  # wrong
trajviz.compare(tune="smooth")  # wrong
trajviz.run("beale").plot(zom=True)  # wrong
trajviz.plot("beale").savefigg("a.pdf")  # wrong
trajviz.plott("beale")  # wrong
trajviz.torch.DMAdam(weights, etta=1)  # wrong
trajviz.torch.SuperAdam(weights, tau=2)  # wrong
trajviz.torch.DMAdamm(weights)  # wrong
"""


def test_a_type_checker_accepts_a_users_script_and_finds_each_mistake(tmp_path):
    api, _ = pytest.importorskip("mypy.api"), pytest.importorskip("torch")
    (script := tmp_path / "script.py").write_text(SCRIPT)
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(ROOT)
        found, *_ = api.run([str(script), "--follow-imports=silent"])
    wrong = {number for number, line in enumerate(SCRIPT.splitlines(), 1) if "# wrong" in line}
    assert set(map(int, re.findall(r"script.py:(\d+): error", found))) == wrong, found


@pytest.mark.parametrize("name", sorted(COMMANDS.keys() - {"rates"}))
def test_help_shows_every_option_with_its_type_default_and_description(name):
    function = getattr(trajviz, name)
    signature, shown = inspect.signature(function), " ".join(pydoc.render_doc(function).split())
    assert signature.return_annotation not in ("Any", signature.empty) and "**" not in str(
        signature
    )
    for key, field in COMMANDS[name].fields().items():
        if field.metadata.get("help") and not field.metadata.get("hidden"):
            assert signature.parameters[key].default == field.default
            assert signature.parameters[key].annotation not in ("Any", signature.empty)
            assert f"{key}: {field.metadata['help']}" in shown


RESULTS = {
    "run": lambda rule: trajviz.run("x^2+sin(y)", rule, "adam", steps=20),
    "animate": lambda rule: trajviz.animate("booth", rule, steps=20),
    "explore": lambda rule: trajviz.explore("booth", rule, steps=20),
    "compare": lambda rule: trajviz.compare(rule, "sgd", on="booth", steps=20, starts=8),
    "basins": lambda rule: trajviz.basins("booth", rule, steps=20, grid=4),
    "sensitivity": lambda rule: trajviz.sensitivity("booth", rule, steps=20, grid=4),
    "check": lambda rule: trajviz.check(rule, steps=2, device="cpu"),
    "train": lambda rule: trajviz.train("spirals", rule, epochs=1, limit=64, device="cpu"),
}


@pytest.mark.parametrize("name", RESULTS)
def test_results_pickle_even_with_a_rule_from_a_file(name, tmp_path):
    if name in ("check", "train"):
        pytest.importorskip("torch")
    (tmp_path / "rule.py").write_text(MY_RULE)
    result = RESULTS[name](f"{tmp_path}/rule.py:MyRule")
    table = repr(result)
    copy = pickle.loads(pickle.dumps(result))
    assert (repr(copy), copy.recipe, copy.caption()) == (table, result.recipe, result.caption())


@pytest.mark.parametrize("look", [dict(zoom=True), dict(three_d=True), dict(split="each")])
def test_a_pickled_figure_saves_the_same_bytes_in_another_process(look, tmp_path):
    (tmp_path / "rule.py").write_text(MY_RULE)
    figure = trajviz.plot("beale", f"{tmp_path}/rule.py", "adam", steps=50, dpi=60, **look)
    (tmp_path / "figure").write_bytes(pickle.dumps(figure))
    figure.savefig(tmp_path / "a.png")
    script = "import pickle; pickle.load(open('figure', 'rb')).savefig('b.png')"
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    assert (tmp_path / "a.png").read_bytes() == (tmp_path / "b.png").read_bytes()


def test_plots_made_on_several_threads_equal_serial_ones():
    def png(index):
        label, theme = rf"adam:label=$\alpha_{{{index}}}^2$", ("light", "dark")[index % 2]
        preset = ("neurips", "slide")[index // 2 % 2]
        return trajviz.plot(
            "beale", label, steps=30, theme=theme, preset=preset, width=4
        )._repr_png_()

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(png, range(16))) == list(map(png, range(16)))


SCREEN = """\
from matplotlib.backend_bases import FigureManagerBase
from matplotlib.backends.backend_agg import FigureCanvasAgg


class FigureManager(FigureManagerBase):
    def show(self):
        self.canvas.draw()
        print(*[ax.get_title("left") for ax in self.canvas.figure.axes][:1])


class FigureCanvas(FigureCanvasAgg):
    manager_class = FigureManager
"""
PLOT = "trajviz.plot('booth', 'sgd:lr=0.01', steps=5, convergence=False)"


@pytest.mark.parametrize(
    ("backend", "code", "shown"),
    [
        ("module://screen", f"import matplotlib.pyplot as plt; {PLOT}; plt.show()", "Booth\n"),
        ("module://screen", f"{PLOT}.show()", "Booth\n"),
        ("module://screen", f"{PLOT}; print('matplotlib.pyplot' in sys.modules)", "False\n"),
        (
            "module://screen",
            f"import matplotlib.pyplot as plt; mine = plt.figure(); [{PLOT} for _ in range(12)];"
            "print(plt.gcf() is mine, len(plt.get_fignums()))",
            "True 11\n",
        ),
        ("agg", f"import matplotlib.pyplot as plt; {PLOT}; print(plt.get_fignums())", "[]\n"),
        ("agg", f"{PLOT}.show()", 'use figure.savefig("figure.png")\n'),
    ],
)
def test_showing_a_figure(backend, code, shown, tmp_path):
    (tmp_path / "screen.py").write_text(SCREEN)
    done = subprocess.run(
        [sys.executable, "-c", f"import sys, trajviz; {code}"],
        cwd=tmp_path,
        env=os.environ | {"MPLBACKEND": backend},
        capture_output=True,
        text=True,
    )
    assert done.stdout == shown or done.stderr.endswith(shown), done


@pytest.mark.parametrize(
    ("optimizer", "options", "advice"),
    [
        ("adam", dict(learning_rate=0.1), "'adam:lr=0.1'"),
        ("adam", dict(xlim=(0, 1)), "did you mean 'view'"),
        ("adam", dict(x0=(0, 1)), "did you mean 'start'"),
        ("Momentum", {}, "did you mean 'sgdm'"),
    ],
)
def test_what_other_tools_call_things_leads_to_our_names(optimizer, options, advice):
    with pytest.raises(trajviz.InputError, match=advice):
        trajviz.plot("booth", optimizer, **options)


def test_a_rate_as_a_flag_is_shown_its_place(cli):
    done = cli("plot", "booth", "adam", "--lr", "0.1")
    assert done.status == 2 and "'adam:lr=0.1'" in done.err
