import csv
import json
import shutil
import subprocess

import numpy as np
import pytest

import trajviz
from tests.support import lines_by_label, pixel_at
from trajviz.analyses.ranking import Ranking
from trajviz.surfaces import catalogue
from trajviz.tuning import many_starts

AWKWARD = r"=50% $a_1$ & <b>|\x"


@pytest.fixture(scope="module")
def small():
    optimizers = "sgd", "sgd:label=twin", f"sgd:lr=1e-9,label={AWKWARD}", "sam:lr=5"
    return trajviz.compare(*optimizers, on=["sphere", "booth"], starts=100, steps=150)


@pytest.fixture(scope="module")
def known():
    """Gradient descent on Sphere, where the steps to arrive have a closed form."""
    rates = "sgd:lr=0.02", "sgd:lr=0.2", "sgd:lr=1.5"
    report = trajviz.compare(*rates, on="sphere", region=(1, 5, 1, 5), starts=200, steps=400)
    task = report.results[0][0].task
    heights = task.surface.function.value(many_starts.random_starts(task, REGION, 200, 0))
    return report, [np.ceil(np.log(1e-4 / heights) / np.log(k**2)) for k in (0.96, 0.6)]


REGION = trajviz.surface("sphere").domain._make((1, 5, 1, 5))


def test_scores_are_the_share_of_the_budget_left(known):
    report, steps = known
    expected = [100 * np.mean(1 - each / 400) for each in steps]
    assert [record["score"] for record in report.records()] == pytest.approx([*expected, 0])
    assert [record["rank"] for record in report.records()] == [2, 1, 3]


def test_the_profile_shows_the_runs_solved_and_its_area_is_the_score(known):
    report, steps = known
    budgets, solved = lines_by_label(report.plot().axes[1])["SGD (lr=0.02)"].get_data()
    np.testing.assert_allclose(solved, [100 * np.mean(steps[0] <= budget) for budget in budgets])
    assert solved[:-1].mean() == pytest.approx(report.records()[0]["score"])


def test_the_heat_map_lists_the_best_first_and_darkest_with_its_score(known):
    figure = known[0].plot()
    ax = figure.axes[0]
    rows = [label.get_text() for label in ax.get_yticklabels()]
    assert rows == ["SGD (lr=0.2)", "SGD (lr=0.02)", "SGD (lr=1.5)"]
    assert ax.yaxis_inverted()
    shades = [pixel_at(figure, ax, (-0.35, row)).sum() for row in range(3)]
    assert shades[0] < shades[1] - 0.3 < shades[2] - 0.6
    cells = {text.get_position(): text.get_text() for text in ax.texts}
    slow, fast, _ = (record["score"] for record in known[0].records())
    assert [cells[0, row] for row in range(3)] == [f"{fast:.0f}", f"{slow:.0f}", "0"]
    assert [text for _, text in sorted(cells.items())][-3:] == ["1", "2", "3"]


def test_a_comparison_counts_what_single_runs_show(small):
    result = small.results[1][0]
    starts = many_starts.random_starts(result.task, result.task.surface.domain, 100, 0)
    for index in range(5):
        single = trajviz.run("booth", result.optimizer, start=starts[:, index], steps=150)
        assert single[0].trajectories[0].at == result.reached_at[index]
    shares = [(r["success"], r["diverged"]) for r in small.records()[:4]]
    assert shares == [(1, 0), (1, 0), (0, 0), (0, 1)]
    assert [small.ranking.text(index) for index in range(2)] == ["=1", "=1"]


@pytest.mark.parametrize(
    ("spec", "cost"), [("adam:", 1), ("sam:rho=1e-4,", 2), ("super-adam:tau=1,", 2), ("newton:", 3)]
)
def test_gradient_evaluations_are_counted(spec, cost):
    (result,) = trajviz.compare(f"{spec}lr=0.3", on="sphere", starts=2, steps=300).results[0]
    assert np.isfinite(result.reached_at).all()
    assert (result.evaluations == cost * result.reached_at).all()


def test_printed_settings_are_the_ones_that_ran():
    options = dict(on="beale", steps=150, starts=200)
    (tuned,) = trajviz.compare("adam", **options).records()
    (typed,) = trajviz.compare(f"adam:{tuned['settings']}", **options).records()
    assert (typed["score"], typed["success"]) == (tuned["score"], tuned["success"])
    assert typed["success_low"] > tuned["success_low"]  # Only tuning adds its own luck.


def test_the_verdict_says_what_the_lead_depends_on_and_running_the_checks_agrees():
    # The first is quick but jitters at a gap of about 1e-5; the second is slow and exact.
    rivals = "lion:lr=0.004,beta1=0,label=Quick", "sgd:lr=0.008,label=Exact"
    options = dict(on="sphere", region=(0.1, 0.2, 0.1, 0.2), starts=50)
    report = trajviz.compare(*rivals, **options)
    assert report.verdict() == (
        "Quick leads. That holds with 100 steps, with 2,000 steps and with a tolerance 100 times "
        "looser. "
        "With a tolerance 100 times tighter, Exact leads."
    )
    for name, change in {
        "100 steps": dict(steps=100),
        "a tolerance 100 times tighter": dict(tolerance=1e-6),
    }.items():
        again = trajviz.compare(*rivals, **options, **change, checks=False)
        assert [s.mean for s in Ranking.of(report.checks[name]).scores] == [
            s.mean for s in again.ranking.scores
        ]
        assert "not checked" in again.verdict()


def test_the_verdict_names_ties_and_surfaces_that_separate_nobody():
    report = trajviz.compare(
        "sgd", "sgdm", on=["sphere", "ravine", "bukin"], steps=200, starts=64, checks=False
    )
    assert report.verdict().startswith("SGDM leads.")
    assert (
        "Sphere separates nobody" in report.verdict()
        and "No run arrives on Bukin" in report.verdict()
    )
    twins = trajviz.compare("sgd", "sgd:label=twin", on="booth", steps=50, starts=16)
    assert "tie for the lead. That holds with 10 steps, with 200 steps" in twins.verdict()


def test_groups_stand_for_their_members_and_a_region_for_the_domain(cli):
    options = dict(tune="off", starts=2, steps=2)
    names = [
        r["surface"] for r in trajviz.compare("sgd", on=["Convex", "booth"], **options).records()
    ]
    assert len(names) == len({*names}) == 13 and {"Sphere", "Booth"} < {*names}
    assert len(trajviz.compare("sgd", on="all", **options).results) == len(catalogue.names())
    beside = "compare", "sgd:lr=0.002", "--on", "rastrigin", "--starts", 20, "--region"
    assert "100%" in cli(*beside, "-0.4,0.4,-0.4,0.4").out.splitlines()[2]
    assert "100%" not in cli(*beside, "0.6,1.4,0.6,1.4").out.splitlines()[2]


def test_tables_keep_labels_as_text(small, tmp_path):
    for kind in ("csv", "json", "md", "tex", "svg"):
        small.save(tmp_path / f"t.{kind}")
    rows = list(csv.DictReader((tmp_path / "t.csv").open()))
    records = json.loads((tmp_path / "t.json").read_text(), parse_constant=pytest.fail)
    assert len(rows) == len(records) == 8
    assert (rows[2]["optimizer"], records[2]["optimizer"]) == (f"'{AWKWARD}", AWKWARD)
    assert r"\<b\>\|\\x" in (tmp_path / "t.md").read_text()
    assert r"=50\% $a_1$ \& \textless{}b" in (tmp_path / "t.tex").read_text()
    assert r"\textbf{=1}" in (tmp_path / "t.tex").read_text()
    assert "<b>|" not in small._repr_html_()


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
def test_the_latex_table_compiles_within_the_page(small, tmp_path):
    small.save(tmp_path / "table.tex")
    preamble = r"\documentclass{article}\usepackage{booktabs}\setlength{\textwidth}{5.5in}"
    (tmp_path / "page.tex").write_text(preamble + r"\begin{document}\input{table}\end{document}")
    log = subprocess.run(
        ["pdflatex", "-halt-on-error", "page.tex"], cwd=tmp_path, capture_output=True, text=True
    )
    assert log.returncode == 0 and "Overfull" not in log.stdout, log.stdout
