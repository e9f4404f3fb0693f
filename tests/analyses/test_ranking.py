from itertools import permutations

import numpy as np
import pytest
import scipy.stats

from trajviz.analyses import ranking
from trajviz.analyses.ranking import Ranking, Score


@pytest.mark.parametrize("successes", [0, 1, 37, 100])
def test_the_interval_is_wilsons(successes):
    expected = scipy.stats.binomtest(successes, 100).proportion_ci(method="wilson")
    np.testing.assert_allclose(ranking.wilson(successes, 100), expected, atol=1e-12)


def test_a_lead_counts_when_a_paired_test_says_so():
    rng, verdicts = np.random.default_rng(0), []
    for _ in range(200):
        rival = rng.uniform(0, 100, 500)
        own = rival + rng.normal(rng.uniform(1, 6), 40, 500)
        chance = scipy.stats.ttest_rel(own, rival, alternative="greater").pvalue
        if abs(chance - 0.025) > 0.001:
            verdicts.append(Score(own, 0).beats(Score(rival, 0)))
            assert verdicts[-1] == (chance < 0.025)
    assert 40 < sum(verdicts) < 160


def test_a_lead_must_exceed_the_luck_of_tuning_and_the_margin():
    def steady(score, variance=0.0, arrives=True):
        return Score(np.full(100, float(score)), variance, arrives)

    assert steady(53).beats(steady(50)) and not steady(50).beats(steady(53))
    assert not steady(53, 2).beats(steady(50, 2)) and not steady(50.9).beats(steady(50))
    assert steady(0.3, arrives=False).beats(steady(0.2, arrives=False))
    assert not steady(0.3, arrives=False).beats(steady(0.28, arrives=False))


def test_ranks_are_standard_and_a_better_one_is_always_a_real_lead():
    rng, patterns = np.random.default_rng(0), set()
    for _ in range(300):
        scores = [Score(rng.normal(rng.uniform(40, 55), 9, 60), rng.random()) for _ in range(5)]
        ranks = Ranking(scores).ranks
        patterns.add(tuple(sorted(ranks)))
        assert ranks == scipy.stats.rankdata(ranks, "min").tolist()
        for own, rank in zip(scores, ranks, strict=True):
            assert all(own.beats(s) for s, lower in zip(scores, ranks, strict=True) if rank < lower)
        texts = list(map(Ranking(scores).text, range(5)))
        for (a, first), (b, second) in permutations(zip(scores, texts, strict=True), 2):
            assert not (first == second and first.startswith("=") and a.beats(b))
    assert {(1, 1, 1, 1, 1), (1, 2, 2, 4, 4), (1, 1, 3, 3, 3)} <= patterns


def test_overlapping_ties_show_the_places_that_each_may_have():
    found = Ranking([Score(np.full(9, score), 0) for score in (90, 89.3, 88.6, 87.9, 10)])
    assert [found.text(index) for index in found.order] == ["1-2", "1-3", "2-4", "3-4", "5"]
    assert found.leaders == [0, 1]


def test_ties_are_marked():
    found = Ranking([Score(np.full(9, float(score)), 0) for score in (50, 90, 50.5, 10)])
    assert [found.text(index) for index in found.order] == ["1", "=2", "=2", "4"]
