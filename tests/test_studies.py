import csv
import json
import shutil
import subprocess

import numpy as np
import pytest
import scipy.stats
from support import path_of, task_on

import trajviz
from trajviz import InputError
from trajviz.config.composed import Rates
from trajviz.optimizers import specs
from trajviz.papers import claims, super_adam_theory
from trajviz.studies import comparison, population, stationarity
from trajviz.studies.basins import Elsewhere

AWKWARD = r"=50% $a_1$ & <b>|\x"


@pytest.fixture(scope="module")
def small():
    optimizers = "sgd", "sgd:label=twin", f"sgd:lr=1e-9,label={AWKWARD}", "sam:lr=5"
    return trajviz.compare(*optimizers, on=["sphere", "booth"], starts=100, steps=150)


@pytest.mark.parametrize("successes", [0, 1, 37, 100])
def test_the_interval_is_wilsons(successes):
    expected = scipy.stats.binomtest(successes, 100).proportion_ci(method="wilson")
    np.testing.assert_allclose(comparison.wilson(successes, 100), expected, atol=1e-12)


def test_a_comparison_counts_what_single_runs_show(small):
    result = small.results[1][0]
    starts = population.random_starts(result.task, 100, 0)
    assert not np.isin(starts, population.random_starts(result.task, 64, 0, for_tuning=True)).any()
    for index in range(5):
        single = trajviz.run("booth", result.optimizer, start=starts[:, index], steps=150)
        assert single[0].trajectories[0].at == result.reached_at[index]
    assert [(r["success"], r["diverged"]) for r in small.records()[:4]] == [
        (1, 0),
        (1, 0),
        (0, 0),
        (0, 1),
    ]
    assert [small.rank_text(index) for index in range(4)] == ["=1", "=1", "=3", "=3"]


@pytest.mark.parametrize(
    ("spec", "cost"), [("adam", 1), ("sam", 2), ("super-adam:tau=1", 2), ("newton", 3)]
)
def test_gradient_evaluations_are_counted(spec, cost):
    assert comparison.evaluations_per_step(specs.resolve([spec])[0]) == cost


def test_tables_keep_labels_as_text(small, tmp_path):
    for kind in ("csv", "json", "md", "tex", "svg"):
        small.save(tmp_path / f"t.{kind}")
    rows = list(csv.DictReader((tmp_path / "t.csv").open()))
    records = json.loads((tmp_path / "t.json").read_text(), parse_constant=pytest.fail)
    assert len(rows) == len(records) == 8
    assert (rows[2]["optimizer"], records[2]["optimizer"]) == (f"'{AWKWARD}", AWKWARD)
    assert r"\<b\>\|\\x" in (tmp_path / "t.md").read_text()
    assert r"=50\% \$a\_1\$ \& \textless{}b" in (tmp_path / "t.tex").read_text()
    assert r"\textbf{100\%}" in (tmp_path / "t.tex").read_text()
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


def test_varying_a_parameter_keeps_budgets_equal_and_helps(monkeypatch):
    tried, sweep = {}, population.sweep

    def counting(batch, *rest):
        tried[batch.optimizer.source] = tried.get(batch.optimizer.source, 0) + batch.runs // 64
        return sweep(batch, *rest)

    options = dict(on="ravine", starts=32, steps=200)
    plain = trajviz.compare("sgdm", **options).results[0][0]
    monkeypatch.setattr(population, "sweep", counting)
    varied = trajviz.compare("sgdm", "sgd", vary="momentum=0.6,0.99", **options).results[0][0]
    assert tried == {"sgdm": 128, "sgd": 128}
    assert varied.optimizer.settings["momentum"] == 0.6
    assert varied.median_steps < plain.median_steps


def test_basins_of_a_double_well_split_at_its_ridge(tmp_path):
    well = dict(formula="(x^2 - 1)^2 + y^2", domain=(-2, 2, -1, 1), minima=[(-1, 0), (1, 0)])
    trajviz.basins(
        well, "sgd:lr=0.02", "sgd:lr=2", "sgd:lr=1e-6", grid=10, output=tmp_path / "m.npz"
    )
    saved = np.load(tmp_path / "m.npz")
    assert (saved["start"].shape, saved["final"].shape) == ((10, 10, 2), (3, 10, 10, 2))
    np.testing.assert_array_equal(saved["basin"][0], saved["start"][..., 0] > 0)
    assert {*saved["basin"][1].flat} == {Elsewhere.DIVERGED} and np.isnan(saved["final"][1]).all()
    assert {*saved["basin"][2].flat} == {Elsewhere.MOVING}
    single = path_of(well, "sgd:lr=1e-6", start=saved["start"][2, 7])
    np.testing.assert_array_equal(saved["final"][2, 2, 7], single[-1])


def test_basins_reach_all_four_minima_of_goldstein_price():
    found = trajviz.basins("goldstein-price", "adam:lr=0.1", grid=24)
    assert {0, 1, 2, 3} <= {*found.basin.flat}
    for basin, point in enumerate(found.minima.points):
        assert np.abs(found.final[found.basin == basin] - point).max() < 0.04


def test_sgd_diverges_above_two_over_l():
    (response,) = trajviz.sensitivity(
        "ravine", "sgd", vary="lr=0.03:0.05", grid=100, steps=5000
    ).responses
    rates = response.axes["lr"]
    np.testing.assert_array_equal(
        response.diverged[rates != 2 / 50], rates[rates != 2 / 50] > 2 / 50
    )


def test_momentum_widens_the_stable_region_as_theory_says():
    found = trajviz.sensitivity("ravine", "sgdm", vary=["lr=0.02:0.1", "momentum=0:0.9"], grid=20)
    rates, momenta = np.meshgrid(*found.responses[0].axes.values(), indexing="ij")
    ratio = rates / (2 * (1 + momenta) / 50)
    clear = np.abs(ratio - 1) > 0.03
    np.testing.assert_array_equal(found.responses[0].diverged[clear], ratio[clear] > 1)


@pytest.mark.parametrize(
    ("vary", "says"),
    [
        ("momentun", "did you mean 'momentum'"),
        ("momentum=0:1", "must be a number in"),
        ("lr=1:0.1", "LOW:HIGH"),
        ("tau", "one optimizer per value"),
    ],
)
def test_a_wrong_variation_is_refused(vary, says):
    with pytest.raises(InputError, match=says):
        trajviz.sensitivity("booth", "super-adam" if vary == "tau" else "sgdm", vary=vary)


def test_stationarity_measures_match_closed_forms():
    task, (sgd,) = task_on("sphere", (3, 4), steps=50), specs.resolve(["sgd:lr=0.1"])
    norms = 10 * 0.8 ** np.arange(50)
    np.testing.assert_allclose(stationarity.measure(task, sgd, [0], "squared-gradient"), norms**2)
    np.testing.assert_allclose(
        stationarity.measure(task, sgd, [0], "gradient-mapping"), norms.cumsum() / np.arange(1, 51)
    )
    scaled = Rates(
        surface="sphere",
        optimizers="super-adam:lr=0.1,case=2,beta2=0,eps=10",
        start=(3, 4),
        steps=1,
    )
    assert scaled.build().curves[0][0] == pytest.approx(10 / (10 + 10))
    assert stationarity.slope(np.arange(1.0, 1001) ** -0.3) == pytest.approx(-0.3)


def test_the_papers_own_super_adam_settings_lie_outside_its_theorems():
    for spec in ("super-adam:tau=0,c=20", "super-adam:tau=1,c=40"):
        assert not all(super_adam_theory.conditions(specs.resolve([spec])[0].rule, 1e-3).values())


def test_verdicts_follow_the_numbers():
    quick, slow, never = (claims.Finish(np.full(50, at), np.ones(50)) for at in (10, 20, np.inf))
    coin = claims.Finish(np.resize([5.0, 15.0], 50), np.ones(50))
    field = dict(quick=quick, slow=slow, never=never, coin=coin)
    assert claims.faster(field, ["quick"], ["slow", "never"])
    assert not claims.faster(field, ["slow"], ["quick"]) and not claims.faster(
        field, ["quick"], ["coin"]
    )
    assert claims.reach(field, ["slow"], ["never"]) and not claims.reach(field, ["slow"], ["quick"])


@pytest.mark.parametrize(
    ("paper", "figures", "says"),
    [
        ("dmadam", "beale booth bukin goldstein-price matyas sphere theorem-1", "on beale: fails"),
        ("super-adam", "constrained rates tau-by-case tau-by-case-many-starts", "is met"),
    ],
)
def test_a_paper_writes_its_figures_and_report(paper, figures, says, cli, tmp_path):
    assert cli("paper", paper, "--starts", 32, "-o", "out/new").status == 0
    written = {path.stem: path.stat().st_size for path in (tmp_path / "out/new").glob("*.pdf")}
    assert written.keys() == set(figures.split()) and max(written.values()) < 300_000
    report = (tmp_path / "out/new/report.md").read_text()
    assert says in report and "not met" not in report
