"""Tuning finds what the ranks reward, with the same effort for all."""

from collections import Counter

import numpy as np
import pytest

import trajviz
from tests.support import MY_RULE
from trajviz.analyses.ranking import Ranking, Result
from trajviz.engine.sweep import sweep
from trajviz.engine.task import Batch
from trajviz.surfaces import catalogue
from trajviz.tuning import many_starts, measure

RATES = np.outer(10.0 ** np.arange(-7, 3), [1, 2, 5]).ravel()
DECAYS = {"momentum": [0, 0.5, 0.9, 0.99], "beta1": [0, 0.5, 0.9], "beta2": [0.9, 0.99, 0.999]}


def best_of_a_grid(result, starts):
    """The setting of a conventional grid that does best on the very starts that are reported."""
    axes = {"lr": RATES} | {k: v for k, v in DECAYS.items() if k in result.optimizer.settings}
    grid = dict(zip(axes, map(np.ravel, np.meshgrid(*axes.values())), strict=True))
    batch = Batch(result.task, result.optimizer, starts).for_each(grid)
    scores = sweep(batch, lambda r: {"score": measure.score(r, 1)})["score"]
    best = scores.reshape(-1, starts.shape[1]).mean(axis=1).argmax()
    setting = {name: values[best] for name, values in grid.items()}
    return Result.measure(result.task, result.optimizer, [setting], starts, 0)


@pytest.mark.parametrize("name", catalogue.names())
def test_no_grid_setting_outranks_the_tuned_one_and_no_special_case_its_rule(name):
    rules = "sgd", "sgdm", "nesterov", "adagrad", "adafom:eps=1e-10", "adam"
    report = trajviz.compare(*rules, on=name, steps=200, starts=256, checks=False)
    (results,) = report.results
    starts = many_starts.random_starts(results[0].task, results[0].task.surface.domain, 256, 0)
    for result in results:
        pair = [result, best_of_a_grid(result, starts)]
        assert Ranking.of([pair]).ranks[0] == 1, [str(each.optimizer) for each in pair]
    rank = dict(zip(rules, report.ranking.ranks, strict=True))
    assert max(rank["sgdm"], rank["nesterov"]) <= rank["sgd"] and rank[rules[4]] <= rank["adagrad"]


@pytest.mark.parametrize(
    ("surface", "guesses"),
    [
        ("beale", ["sgd:lr=0.02", "sgdm:lr=0.002"]),
        ("goldstein-price", ["sgd:lr=1e-4", "sgdm:lr=1e-5"]),
    ],
)
def test_tuned_rules_do_as_well_as_good_guesses(surface, guesses):
    report = trajviz.compare("sgd", "sgdm", *guesses, on=surface, checks=False)
    ranks = report.ranking.ranks
    assert ranks[0] <= ranks[2] and ranks[1] <= ranks[3]
    assert min(result.success for result in report.results[0]) > 0.1


def test_the_heavy_ball_gets_the_momentum_that_theory_gives():
    (result,) = trajviz.compare("sgdm", on="ravine", starts=16).results[0]
    root = 50**0.5
    assert result.optimizer.settings["momentum"] == pytest.approx(
        ((root - 1) / (root + 1)) ** 2, abs=0.08
    )
    assert result.optimizer.rate == pytest.approx(4 / (1 + root) ** 2, rel=0.15)


def test_budgets_are_equal_and_as_printed_and_starts_are_held_out(monkeypatch):
    runs, seen = Counter(), set()

    def counting(batch, *rest):
        runs[batch.optimizer.key] += batch.runs
        seen.update(batch.starts[0].tolist())
        return sweep(batch, *rest)

    monkeypatch.setattr(many_starts, "sweep", counting)
    report = trajviz.compare("sgd", "adam", on="booth", vary="eps", steps=20, checks=False)
    (budget,) = set(runs.values())
    assert len(runs) == 2 and f"{budget:,} runs each" in report.method()
    task = report.results[0][0].task
    assert seen.isdisjoint(
        many_starts.random_starts(task, task.surface.domain, 1024, 0)[0].tolist()
    )


@pytest.mark.parametrize(
    ("spec", "vary", "tuned"),
    [
        ("adam", (), "lr beta1 beta2"),
        ("adam:beta1=0.123", (), "lr beta2"),
        ("adam:lr=0.1", (), ""),
        ("adam:lr=0.1", "beta1=0.25,0.75", "beta1"),
        ("super-adam", (), "lr beta2"),
        ("super-adam:case=4", "c", "lr beta1 beta2 c"),
        ("adam-plus", (), "lr beta"),
        ("rule.py", (), "lr beta"),
    ],
)
def test_what_is_tuned_and_what_is_kept(spec, vary, tuned, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "rule.py").write_text(MY_RULE)
    report = trajviz.compare(spec, on="booth", vary=vary, steps=10, starts=2)
    settings, given = report.results[0][0].optimizer.settings, report.optimizers[0].settings
    assert (
        settings.keys() - given.keys() == set(tuned.split()) and given.items() <= settings.items()
    )
    assert "," not in vary or settings["beta1"] in (0.25, 0.75)


def test_intervals_cover_what_other_seeds_find():
    options = dict(on=["beale", "goldstein-price"], steps=150, checks=False)
    reports = [trajviz.compare("sgdm", "adam", seed=seed, **options) for seed in range(10)]
    low, score, high = (
        np.array([[record[name] for record in report.records()] for report in reports])
        for name in ("score_low", "score", "score_high")
    )
    assert np.mean((low <= score.mean(axis=0)) & (score.mean(axis=0) <= high)) >= 0.9
    assert all(result.score_variance > 0 for row in reports[0].results for result in row)
