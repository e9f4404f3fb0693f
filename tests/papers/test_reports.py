import math

import numpy as np
import pytest

import trajviz
from trajviz.analyses.ranking import Score
from trajviz.optimizers import specs
from trajviz.papers import claims, dmadam, super_adam_theory
from trajviz.papers.claims import Finding, Standing

HOLDS, FAILS, OPEN = Finding.HOLDS, Finding.FAILS, Finding.OPEN


def standing(score, low, high):
    return Standing(Score(np.resize(score, 50) * 1.0, 0.0), (low, high))


FIELD = dict(
    quick=standing(90, 1, 1),
    slow=standing(60, 0.8, 0.9),
    coin=standing([30, 92], 0.4, 0.6),
    never=standing(0, 0, 0.1),
)


@pytest.mark.parametrize(
    ("test", "claimed", "rivals", "finding"),
    [
        (claims.faster, ["quick"], ["slow", "never"], HOLDS),
        (claims.faster, ["slow"], ["never", "quick"], FAILS),
        (claims.faster, ["coin"], ["slow", "never"], OPEN),
        (claims.reach, ["slow"], ["never"], HOLDS),
        (claims.reach, ["slow"], ["quick"], FAILS),
        (claims.reach, ["never"], [], FAILS),
        (claims.reach, ["quick"], ["coin"], OPEN),
    ],
)
def test_findings_follow_the_numbers(test, claimed, rivals, finding):
    assert test(FIELD, claimed, rivals) == finding


def test_a_claim_fails_only_if_it_fails_in_every_check():
    assert claims.verdict({"": FAILS, "with 9 steps": FAILS}) == "fails"
    assert claims.verdict({"": HOLDS, "with 9 steps": HOLDS}) == "holds"
    mixed = {"": FAILS, "with 9 steps": HOLDS, "with 90 steps": FAILS, "from here": OPEN}
    assert claims.verdict(mixed) == (
        "depends: fails as set, but holds with 9 steps; too close to call from here"
    )


@pytest.mark.parametrize(("released", "word"), [("quick", "holds"), ("never", "fails")])
def test_each_claim_about_dmadam_is_put_to_the_form_that_is_named(released, word):
    field = dict.fromkeys(dmadam.OPTIMIZERS, FIELD["never"]._replace(score=FIELD["slow"].score))
    field["dmadam-released"] = FIELD[released]
    about = [claim for claim in dmadam.CLAIMS if "DMAdam" in claim.text]
    assert {claim.verdict({"": field}, "dmadam-released") for claim in about} == {word}


def written(report, folder):
    report.save(folder)
    sizes = {path.stem: path.stat().st_size for path in folder.glob("*.pdf")}
    assert max(sizes.values()) < 300_000
    return set(sizes), (folder / "report.md").read_text()


def test_dmadams_report(tmp_path):
    report = trajviz.paper("dmadam", starts=256)
    figures, text = written(report, tmp_path / "out/new")
    assert figures == {
        *[
            "beale",
            "booth",
            "bukin",
            "goldstein-price",
            "matyas",
            "sphere",
            "theorem-1",
            "many-starts",
        ]
    }
    verdicts = {(surface, claim): verdict for surface, claim, verdict in report.table().rows}
    # One step of gradient descent solves Sphere, and no rule settles on Bukin's ridge.
    assert verdicts["sphere", "Adam is faster than SGD and AdaGrad"] == "fails"
    assert verdicts["bukin", "DMAdam avoids local minima"] == "fails"
    assert verdicts["booth", "DMAdam reaches the minimum"] == "holds"
    assert "on goldstein-price: holds" in text and "on beale: depends" in text


def test_super_adams_report(tmp_path):
    report = trajviz.paper("super-adam", starts=32)
    figures, text = written(report, tmp_path)
    assert figures == {"constrained", "rates", "tau-by-case", "tau-by-case-many-starts"}
    assert "is met" in text and "not met" not in text
    for _, conditions, measured, bound, verdict, *_ in report.table().rows:
        assert (conditions, verdict) == ("met", "holds") and float(measured) < float(bound)


@pytest.mark.parametrize(("tau", "m", "c"), [(0, 16, 4), (1, 27, 3)])
def test_the_theorems_bounds_as_worked_by_hand(tau, m, c):
    """With k = rho = 1, gamma = 1/5, L = 2, a variance of 1/2, a first gap of 3 and T = 10,000."""
    (optimizer,) = specs.resolve([f"super-adam:tau={tau},lr=0.2,k=1,m={m},c={c},eps=1"])
    expected = [
        math.sqrt(8 * (15 + 2.5 + 40 * math.log(10_016))) * (0.02 + 0.1),
        math.sqrt(8 * (15 + 1.171875 + 7.03125 * math.log(10_027))) * (3**0.5 / 100 + 0.04641589),
    ]
    assert super_adam_theory.bound(optimizer.rule, 2, 0.5, 3, 10_000) == pytest.approx(
        expected[tau]
    )


def test_the_papers_own_super_adam_settings_lie_outside_its_theorems():
    for spec in ("super-adam:tau=0,c=20", "super-adam:tau=1,c=40"):
        assert not all(super_adam_theory.conditions(specs.resolve([spec])[0].rule, 1e-3).values())
