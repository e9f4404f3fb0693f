"""The manual's examples run, its generated pages are current, and the gallery builds."""

import inspect
import re

import numpy as np
import pytest
from PIL import Image

import trajviz
from scripts.build_pictures import EXAMPLE, pictures_of, run_examples
from tests.support import ROOT
from trajviz.tuning.one_start import Trials, chosen

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def text_of(page):
    return page.read_text(encoding="utf-8")


@pytest.fixture
def scripts(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "scripts")


@pytest.mark.parametrize(
    "page", [p for p in PAGES if EXAMPLE.search(text_of(p))], ids=lambda p: p.name
)
def test_examples_run_in_order_and_give_what_is_shown(page, tmp_path, monkeypatch, capsys):
    for library in re.findall("^import (torch|optax)", text_of(page), re.MULTILINE):
        pytest.importorskip(library)
    monkeypatch.chdir(tmp_path)
    run_examples(page)
    given = capsys.readouterr().out + "".join(map(text_of, tmp_path.glob("*.csv")))
    for output in re.findall(r"^```text\n(.*?)^```", text_of(page), re.DOTALL | re.MULTILINE):
        assert " ".join(output.split()) in " ".join(given.split())
    for files in pictures_of(page).items():
        drawn, shown = map(Image.open, files)
        assert drawn.height / drawn.width == pytest.approx(shown.height / shown.width, rel=0.05)


@pytest.mark.parametrize("page", [*PAGES, ROOT / "gallery/README.md"], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\(([\w./-]+\.\w+)", EXAMPLE.sub("", text_of(page)))
    assert [target for target in targets if not (page.parent / target).exists()] == []
    for target, anchor in re.findall(r"\]\(([\w./-]*)#([\w-]+)\)", text_of(page)):
        headings = re.findall(
            r"^#+ (.*)", text_of(page.parent / (target or page.name)), re.MULTILINE
        )
        assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def test_generated_pages_are_current(scripts):
    from build_reference import pages

    for path, text in pages().items():
        assert text_of(path).split() == text.split(), "run scripts/build_reference.py"


def test_generated_types_are_current(scripts):
    pytest.importorskip("ruff")
    from build_types import sources

    for path, text in sources().items():
        assert text_of(path) == text, "run scripts/build_reference.py"


@pytest.mark.parametrize("path", sorted((ROOT / "gallery").glob("*.toml")), ids=lambda p: p.stem)
def test_the_gallery_builds(path, scripts, tmp_path):
    from build_gallery import build

    assert build(path, tmp_path) in text_of(ROOT / "gallery/README.md")
    (picture,) = tmp_path.iterdir()
    assert 20_000 < picture.stat().st_size < 2_000_000


@pytest.mark.parametrize(
    "path", sorted((ROOT / "gallery/training").glob("*.toml")), ids=lambda p: p.stem
)
def test_the_training_gallery_is_valid(path):
    from trajviz.analyses.saved import opened

    assert opened(path).task == "fashion-mnist"


def test_the_gallery_is_small():
    assert sum(path.stat().st_size for path in (ROOT / "gallery").rglob("*.*")) < 12_000_000


def test_the_python_reference_names_every_call_and_option():
    sections = text_of(ROOT / "docs/python-reference.md").split("\n## ")[1:]
    sections = dict(section.split("\n", 1) for section in sections)
    for name in trajviz.__all__:
        if inspect.isfunction(function := getattr(trajviz, name)):
            options = inspect.signature(function).parameters
            assert [key for key in options if not re.search(rf"\b{key}\b", sections[name])] == []


def test_the_tutorials_claim_about_turning_the_ravine():
    along, turned = (
        [
            r["score"]
            for r in trajviz.compare("sgdm", "adam", on="ravine", set="k=500", **options).records()
        ]
        for options in (dict(checks=False), dict(checks=False, rotate=45))
    )
    assert turned[0] == pytest.approx(along[0], abs=0.5) and turned[1] < along[1] - 3


def test_the_example_of_a_lucky_rate():
    rates, steps = re.findall(
        r"^\| (?:Rate|Arrives at step) \|(.*)\|", text_of(ROOT / "docs/tuning.md"), re.MULTILINE
    )
    steps = np.array(steps.replace("*", "").replace("never", "inf").split("|"), float)
    rates, ones = np.array(rates.split("|"), float), np.ones(len(steps))
    trials = Trials(rates, steps < np.inf, steps, ones, ones, 0 * ones)
    assert rates[chosen(trials, "best")] == 0.24
