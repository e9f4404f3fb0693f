"""Variables by any name, constants, and rotation."""

import numpy as np
import pytest

import trajviz
from tests.support import path_of
from trajviz import InputError
from trajviz.surfaces import Lowest


def test_variables_are_echoed_and_name_the_axes():
    figure = trajviz.plot("(w+b-300)^2+(2w+b-500)^2", "sgd")
    assert repr(figure.report).startswith("f(w, b) = (w + b - 300)^2")
    assert (figure.axes[0].get_xlabel(), figure.axes[0].get_ylabel()) == ("w", "b")
    ax = trajviz.basins("J(θ₁, θ₀) = θ₀² + 2θ₁²", "sgd:lr=0.1", grid=4).figure().axes[0]
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("$θ_{1}$", "$θ_{0}$")


@pytest.mark.parametrize("given", [{"k": 10}, "k=10", ["K = 1e1"]])
def test_the_ravines_constant_is_its_condition_number(given):
    surface = trajviz.surface("ravine", set=given)
    xx, _, yy = surface.function.hessian((1, 1))
    assert (yy / xx, surface.title, surface.lowest) == (10, "Ravine (k = 10)", Lowest.GLOBAL)
    assert trajviz.surface("rosenbrock", set="b=5").function.value((0, 1)) == 6


def test_stated_minima_fall_when_a_constant_moves_them(tmp_path):
    text = 'formula = "(x - a)^2 + y^2"\nconstants = {a = 1}\nminima = [[1, 0]]'
    (file := tmp_path / "bowl.toml").write_text(text)
    assert trajviz.surface(file).known
    moved = trajviz.surface(file, set="a=-2")
    assert not moved.known and moved.minima[0] == pytest.approx((-2, 0), abs=1e-6)
    assert not trajviz.surface("ravine", set="k=-1").known


@pytest.mark.parametrize(
    ("surface", "given", "says"),
    [
        ("ravine", "kk=1", "no constant 'kk'; it has k"),
        ("beale", "x=1", "no constant 'x'"),
        ("ravine", "k", "NAME=NUMBER"),
        ("ravine", "k=ten", "must be a number"),
        ("ravine", "k=nan", "must be a number"),
        ("ravine", "k=1,K=2", "twice"),
    ],
)
def test_a_wrong_constant_names_the_cause(surface, given, says):
    with pytest.raises(InputError, match=says):
        trajviz.run(surface, set=given)


def test_constants_and_rotation_are_in_the_recipe(cli):
    first = cli("plot", "a*x^2 + c*y^2", "adam", "--set", "a=2", "--set", "c=-0.5,", "-o", "a.png")
    assert first.status == 2
    first = cli("plot", "a*x^2+c*y^2", "adam", "--set", "a=2,c=9", "--rotate", -20, "-o", "a.png")
    assert "2*x^2 + 9*y^2" in first.out and "turned -20°" in first.out
    assert cli("render", "a.png") == (0, first.out, "wrote a-rebuilt.png\n")


@pytest.mark.parametrize("surface", ["ravine", "rosenbrock", "linear-regression"])
def test_rotation_leaves_sgd_as_it_was_and_changes_adam(surface):
    def values(optimizer, degrees):
        return trajviz.run(surface, optimizer, rotate=degrees, steps=100)[0].values

    for invariant in ("sgd:lr=0.001", "sgdm:lr=0.0005", "newton:lr=0.5"):
        np.testing.assert_allclose(values(invariant, 37), values(invariant, 0), 1e-6, 1e-12)
    assert np.abs(np.log(values("adam:lr=0.05", 37) / values("adam:lr=0.05", 0))).max() > 0.2
    np.testing.assert_allclose(values("adam:lr=0.05", 90), values("adam:lr=0.05", 0), 1e-6)


def test_the_turn_is_anticlockwise_about_the_minimum():
    x, y = (path_of("booth", "sgd:lr=0.01") - (1, 3)).T
    np.testing.assert_allclose(path_of("booth", "sgd:lr=0.01", rotate=90), np.c_[1 - y, 3 + x])


def test_the_border_turns_too():
    plain, turned = (trajviz.surface("eggholder", rotate=degrees) for degrees in (0, 30))
    assert turned.function.value(turned.domain.grid(301)).min() >= plain.minimum - 1e-6
    assert turned.domain.scaled(1.001).holds(turned.minima[0])


def test_over_random_rotations_only_the_coordinatewise_method_loses():
    options = dict(on="ravine", set="k=1000", starts=200, checks=False)
    aligned, *_ = trajviz.compare("sgdm", "adagrad", **options).results
    turned = trajviz.compare("sgdm", "adagrad", rotations=3, **options)
    assert len({record["surface"] for record in turned.records()}) == 3
    for sgdm, adagrad in turned.results:
        assert sgdm.scores.mean() == pytest.approx(aligned[0].scores.mean(), abs=0.5)
        assert adagrad.scores.mean() < aligned[1].scores.mean() - 30
