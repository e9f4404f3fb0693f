"""The file and the command. None of this needs a browser."""

import subprocess
import sys
import webbrowser

import numpy as np
import pytest

import trajviz
from trajviz.api import build
from trajviz.cli import main
from trajviz.config import recipes
from trajviz.config.explorer import MAX_STEPS
from trajviz.errors import InputError
from trajviz.tuning import one_start

from .conftest import explore
from .test_sharing import RULE


@pytest.fixture
def opened(tmp_path, monkeypatch):
    """The addresses that were sent to the browser."""
    addresses = []
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("DISPLAY", ":0")
    monkeypatch.setattr(webbrowser, "open", addresses.append)
    return addresses


def test_the_largest_default_page_is_under_a_megabyte():
    assert len(explore(steps=MAX_STEPS, tune="off").to_html().encode()) < 1_000_000


def test_the_same_command_writes_the_same_bytes_and_no_path(tmp_path):
    (tmp_path / "rule.py").write_text(RULE)
    (tmp_path / "bowl.toml").write_text('formula = "x^2 + 3*y^2"')
    given = [tmp_path / "bowl.toml", "adam", f"{tmp_path / 'rule.py'}:Creep", "--steps", "20"]
    for name in ("a.html", "b.html"):
        command = [sys.executable, "-m", "trajviz", "explore", *given, "-o", tmp_path / name]
        subprocess.run(command, check=True, capture_output=True)
    page = (tmp_path / "a.html").read_bytes()
    assert page == (tmp_path / "b.html").read_bytes()
    assert b"rule.py:Creep" in page
    assert tmp_path.name.encode() not in page


@pytest.mark.parametrize("given", [(), ("booth",), ("booth", "adam", "sgd:lr=0.01")])
def test_a_saved_experiment_gives_the_same_page(given):
    report = explore(*given, steps=3, tune="smooth" if given else "off")
    assert build(recipes.loads(report.recipe)[0]).to_html() == report.to_html()


def test_the_browser_opens_only_when_no_output_is_named(opened, tmp_path):
    assert main(["explore", "booth", "adam", "--steps", "5", "-o", "page.html"]) == 0
    assert not opened
    assert main(["explore", "booth", "adam", "--steps", "5"]) == 0
    assert opened == [(tmp_path / "booth-explore.html").as_uri()]


def test_a_torch_class_is_refused_by_name_before_tuning(opened, capsys, monkeypatch):
    pytest.importorskip("torch")
    monkeypatch.setattr(one_start, "tune", lambda *_: pytest.fail("tuning began"))
    assert main(["explore", "beale", "adam", "torch.optim.LBFGS"]) == 2
    assert "torch.optim.LBFGS is not a trajviz rule" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [(["--start", "1,1"], "one surface"), (["beale", "--steps", "5001"], "5,000")],
)
def test_bad_input_is_refused(opened, capsys, arguments, cause):
    assert main(["explore", *arguments]) == 2
    assert cause in capsys.readouterr().err


def test_the_page_states_its_method(tmp_path):
    trajviz.explore("beale", "adam", clip=5, output=tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text(encoding="utf-8")
    assert "Opens with 500 steps from (1, 1.5), gradients clipped to norm 5." in page


def test_a_page_on_much_data_is_under_a_megabyte_or_refused():
    rows = dict(zip("uv", np.random.default_rng(0).random((2, 10_000)), strict=True))
    options = dict(data=rows, batch_size=12, tune="off")
    assert len(explore("(w*u + b - v)^2", "sgd", **options).to_html().encode()) < 1_000_000
    with pytest.raises(InputError, match="over 1 MB"):
        explore("(w*u + b - v)^2", "sgd", steps=5000, noise_kind="minibatch", **options).to_html()
