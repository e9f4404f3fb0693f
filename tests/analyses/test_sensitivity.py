import numpy as np
import pytest

import trajviz
from tests.support import lines_by_label, pixel_at
from trajviz import InputError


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


def test_other_parameters_are_tuned_as_in_compare_and_named():
    found = trajviz.sensitivity("booth", "adam", vary="eps", grid=3, steps=100)
    (tuned,) = trajviz.compare("adam", on="booth", steps=100, starts=2).results[0]
    assert found.optimizers[0].settings == tuned.optimizer.settings
    assert f"beta1={tuned.optimizer.settings['beta1']:g}" in repr(found)


def test_the_curve_is_the_closed_form():
    found = trajviz.sensitivity(
        "sphere", "sgd", vary="lr=0.001:0.1", grid=5, steps=20, start=(3, 4)
    )
    places, gaps = lines_by_label(found.plot().axes[0])["SGD"].get_data()
    np.testing.assert_allclose(gaps, 25 * (1 - 2 * 10**places) ** 40)


def test_the_heat_map_is_darker_where_the_gap_is_lower():
    vary = ["lr=0.0001:0.03", "momentum=0:0.9"]
    figure = trajviz.sensitivity("ravine", "sgdm", vary=vary, grid=12, dpi=80).plot()
    slow, faster, heavier = (
        pixel_at(figure, figure.axes[0], place).sum()
        for place in [(-3, 0.1), (-1.7, 0.1), (-3, 0.9)]
    )
    assert slow > faster + 0.2 and slow > heavier + 0.2
