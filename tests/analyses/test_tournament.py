import numpy as np
import pytest

import trajviz
from trajviz.analyses import tournament
from trajviz.analyses.ranking import Ranking, Score
from trajviz.tuning import many_starts

MANY = "sgd", "sgdm", "nesterov", "adagrad", "rmsprop", "adam", "lion", "yogi", "dual-averaging"
OPTIONS = dict(on="booth", steps=100, starts=128)


@pytest.fixture(scope="module")
def crowd():
    searches, tune = [], many_starts.tune

    def noted(task, optimizer, *rest):
        searches.append((task.steps, task.tolerance, optimizer.key, rest[-1].runs))
        return tune(task, optimizer, *rest)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(many_starts, "tune", noted)
        patch.setattr(tournament, "UNSCREENED", len(MANY) - 1)
        return trajviz.compare(*MANY, **OPTIONS), searches


def test_a_check_among_many_has_the_leaders_and_scores_of_the_whole_search(crowd):
    checked = Ranking.of(crowd[0].checks["400 steps"])
    whole = trajviz.compare(*MANY, **OPTIONS | dict(steps=400), checks=False).ranking
    assert len(whole.within(10)) > len(whole.leaders) + 2
    assert checked.leaders == whole.leaders
    for index in whole.within(10):
        assert checked.scores[index].mean == whole.scores[index].mean


def test_only_those_far_behind_in_a_check_go_without_the_whole_search(crowd):
    report, searches = crowd
    whole = {search[:3] for search in searches if search[3] == report.budget.runs}
    assert {(100, 1e-4, name) for name in MANY} <= whole
    assert (400, 1e-4, "sgdm") in whole and (400, 1e-4, "dual-averaging") not in whole
    assert f"in the checks, {report.budget.screen.runs:,} for those far behind" in report.method()


def test_a_screened_comparison_is_rebuilt_without_tuning(crowd, tmp_path, monkeypatch):
    crowd[0].save(tmp_path / "many.toml")
    monkeypatch.setattr(many_starts, "tune", lambda *_: pytest.fail("it was tuned again"))
    assert trajviz.render(tmp_path / "many.toml").verdict() == crowd[0].verdict()


def test_a_rival_is_near_if_its_interval_reaches_the_margin():
    scores = [Score(np.full(4, mean), luck) for mean, luck in [(50, 0), (40, 0), (40, 9), (46, 0)]]
    assert Ranking(scores).within(5) == [0, 2, 3]


def test_among_many_only_the_first_in_rank_have_a_curve_of_their_own(crowd):
    report, figure = crowd[0], crowd[0].plot()
    *first, last = (report.optimizers[index] for index in report.ranking.order)
    names = [text.get_text() for text in figure.legends[0].get_texts()]
    assert names == [*(optimizer.label for optimizer in first), "1 more"]
    success = report.results[0][report.optimizers.index(last)].success
    assert figure.axes[1].lines[-1].get_ydata()[-2] == pytest.approx(100 * success)
