import numpy as np
import pytest

import trajviz
from tests.support import path_of, pixel_at
from trajviz.analyses.basins import Elsewhere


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


def test_rates_are_tuned_so_that_runs_arrive():
    found = trajviz.basins("goldstein-price", "sgd", "sgdm", grid=32)
    plain, heavy = (shares["global minimum"] for shares in found.shares)
    assert heavy > plain > 0.1
    assert found.records()[1]["settings"] == str(found.optimizers[1]).partition(":")[2]
    assert "momentum=" in repr(found)


@pytest.mark.parametrize("theme", ["light", "dark"])
def test_each_start_is_drawn_where_it_lies_in_the_colour_that_the_legend_gives_its_minimum(theme):
    figure = trajviz.basins("himmelblau", "sgd:lr=0.002", grid=40, theme=theme, dpi=80).plot()
    (legend,), paper = figure.legends, np.array(figure.get_facecolor()[:3])
    hues = np.array([patch.get_facecolor()[:3] for patch in legend.get_patches()]) - paper
    for start, minimum in {
        (3.5, 3.5): "(3, 2)",
        (-3.5, 4): "(−2.81, 3.13)",
        (-3, -4.2): "(−3.78, −3.28)",
        (4.2, -3): "(3.58, −1.85)",
    }.items():
        seen = pixel_at(figure, figure.axes[0], start) - paper
        nearest = np.argmax(hues @ seen / np.linalg.norm(hues, axis=1))
        assert legend.get_texts()[nearest].get_text().startswith(minimum)


def test_faster_starts_are_drawn_darker():
    figure = trajviz.basins("sphere", "sgd:lr=0.02", grid=40, dpi=80).plot()
    near, far = (pixel_at(figure, figure.axes[0], start).sum() for start in [(0.6, 0.6), (4, 4)])
    assert near < far - 0.3
