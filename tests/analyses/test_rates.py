import numpy as np
import pytest

from tests.support import task_on
from trajviz.analyses import rates
from trajviz.api import build
from trajviz.config import Rates
from trajviz.optimizers import specs


def test_stationarity_measures_match_closed_forms():
    task, (sgd,) = task_on("sphere", (3, 4), steps=50), specs.resolve(["sgd:lr=0.1"])
    norms = 10 * 0.8 ** np.arange(50)
    np.testing.assert_allclose(rates.stationarity(task, sgd, [0], "squared-gradient"), norms**2)
    np.testing.assert_allclose(
        rates.stationarity(task, sgd, [0], "gradient-mapping"), norms.cumsum() / np.arange(1, 51)
    )
    scaled = Rates(
        surface="sphere",
        optimizers="super-adam:lr=0.1,case=2,beta2=0,eps=10",
        start=(3, 4),
        steps=1,
    )
    assert build(scaled).curves[0][0] == pytest.approx(10 / (10 + 10))
    assert rates.slope(np.arange(1.0, 1001) ** -0.3) == pytest.approx(-0.3)


def test_the_figure_draws_the_measure_under_its_bound():
    options = dict(start=(3, 4), steps=100, measure="squared-gradient", bounds=["cube-root"])
    figure = build(Rates(surface="sphere", optimizers="sgd:lr=0.01", **options)).plot()
    (steps, measured), (_, bound) = (line.get_data() for line in figure.axes[0].lines)
    np.testing.assert_allclose(measured, 100 * 0.98 ** (2 * (steps - 1)))
    np.testing.assert_allclose(bound * steps ** (1 / 3), (measured * steps ** (1 / 3)).max())
