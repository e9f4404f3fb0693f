"""A user's own Python function as the surface."""

import math
import pickle
from functools import partial

import numpy as np
import pytest
import scipy.interpolate
import scipy.optimize
import scipy.special

import trajviz
from tests.support import path_of
from trajviz import InputError
from trajviz.surfaces import Expression, Speed

POINTS = np.random.default_rng(0).uniform(-2, 2, (2, 50))
LOSS = """\
import math
from pathlib import Path

Path("ran").touch()


def f(w, b, k=4):
    return (w - 1) ** 2 + k * math.cosh(b)


def bessel(w, b):
    from scipy.special import i0

    return (w - 1) ** 2 + float(i0(b))
"""


def huber(x, y):
    if abs(x) < 1:
        return x * x / 2 + y**2
    return abs(x) - 0.5 + y**2


def looped(p):
    total = 0.0
    for k, value in enumerate(p, 1):
        total += k * max(value, 0) ** 2 + math.sin(value) / 9
    return total + math.hypot(*p)


def assert_same(function, formula, rtol=1e-12):
    expected = Expression(formula)
    np.testing.assert_allclose(function.value(POINTS), expected.value(POINTS), rtol, rtol)
    np.testing.assert_allclose(function.gradient(POINTS), expected.gradient(POINTS), rtol, rtol)


@pytest.mark.parametrize(
    ("function", "formula"),
    [
        (lambda x, y: np.sin(x) * np.exp(-y) + x**2, "sin(x)exp(-y) + x^2"),
        (lambda x, y: math.log(1 + x * x) + math.pi * y**2, "log(1 + x^2) + pi y^2"),
        (lambda p: np.sum(p**2) + np.linalg.norm(p - 3), "x^2 + y^2 + hypot(x - 3, y - 3)"),
        (lambda p: p @ np.array([[2, 1], [1, 3]]) @ p, "2x^2 + 2xy + 3y^2"),
        (lambda x, y: np.where(x > 0, x, -2 * x) + y**2, "max(x, -2x) + y^2"),
        (huber, "where(|x| < 1, x^2/2, |x| - 0.5) + y^2"),
        (looped, "relu(x)^2 + 2relu(y)^2 + (sin(x) + sin(y))/9 + hypot(x, y)"),
        (partial(lambda x, y, k: x**2 + k * y**2, k=3), "x^2 + 3y^2"),
    ],
)
def test_what_can_be_traced_is_exact(function, formula):
    surface = trajviz.surface(function)
    assert surface.function.speed == Speed.TRACED and "traced" in surface.description
    assert_same(surface.function, formula)


def test_torch_functions():
    torch = pytest.importorskip("torch")
    traced = trajviz.surface(lambda p: torch.sum(torch.tanh(p) ** 2) + p[0].abs())
    assert "traced" in traced.description
    assert_same(traced.function, "tanh(x)^2 + tanh(y)^2 + |x|")
    called = trajviz.surface(lambda p: torch.logsumexp(torch.cat([p, -p]), 0))
    assert "torch's autodiff" in called.description
    assert_same(called.function, "log(2cosh(x) + 2cosh(y))")


def test_jax_functions():
    jax = pytest.importorskip("jax")
    jnp = jax.numpy
    traced = trajviz.surface(jax.jit(lambda x, y: jnp.sin(x) + jax.nn.softplus(y) + y**2))
    assert "traced" in traced.description
    assert_same(traced.function, "sin(x) + softplus(y) + y^2")
    called = trajviz.surface(lambda p: jax.nn.logsumexp(jnp.concatenate([p, -p])))
    assert "JAX's autodiff" in called.description
    assert_same(called.function, "log(2cosh(x) + 2cosh(y))")
    assert not jax.config.jax_enable_x64


def test_a_trace_that_differs_from_the_function_is_not_used():
    def sly(x, y):
        return x**2 + (y**2 if isinstance(y, float) else 5 * y**2)

    surface = trajviz.surface(sly)
    assert "finite differences" in surface.description
    assert_same(surface.function, "x^2 + y^2", 1e-7)


def test_a_given_gradient_is_used_and_a_wrong_one_refused():
    def loss(p):
        return scipy.special.i0(p[0]) + p[1] ** 2

    surface = trajviz.surface(loss, gradient=lambda p: [scipy.special.i1(p[0]), 2 * p[1]])
    assert "the gradient given" in surface.description
    assert surface.function.gradient((1.5, 1)).tolist() == [scipy.special.i1(1.5), 2]
    with pytest.raises(InputError, match="does not match"):
        trajviz.surface(loss, gradient=lambda p: [scipy.special.i1(p[0]), p[1]])


AXIS = np.linspace(10, 14, 21)
MEASURED = (AXIS[:, None] - 11) ** 2 + 3 * (AXIS - 12.5) ** 2
SCATTERED = np.reshape(np.meshgrid(AXIS, AXIS, indexing="ij"), (2, -1)).T


@pytest.mark.parametrize(
    "make",
    [
        lambda: scipy.interpolate.RegularGridInterpolator((AXIS, AXIS), MEASURED, "cubic"),
        lambda: scipy.interpolate.RectBivariateSpline(AXIS, AXIS, MEASURED),
        lambda: scipy.interpolate.CloughTocher2DInterpolator(SCATTERED, MEASURED.ravel()),
        lambda: scipy.interpolate.RBFInterpolator(SCATTERED[::5], MEASURED.ravel()[::5], degree=2),
    ],
    ids=["grid", "spline", "scattered", "radial"],
)
def test_an_interpolator_is_a_surface_over_its_data(make):
    paths = trajviz.run(make(), "sgd", steps=100)
    assert paths.task.surface.domain == (10, 14, 10, 14)
    np.testing.assert_allclose(paths[0].points[-1], (11, 12.5), atol=0.02)
    assert str(paths[0].outcome) == "reached"


def test_an_interpolator_inside_a_function_is_found_without_a_box():
    table = scipy.interpolate.RegularGridInterpolator((AXIS, AXIS), MEASURED, "cubic")
    end = path_of(lambda x, y: float(table((x, y))), "sgd:lr=0.1", steps=80)[-1]
    np.testing.assert_allclose(end, (11, 12.5), atol=0.02)


def test_scipys_rosenbrock_takes_the_formulas_path():
    own, typed = (path_of(f, "adam", start=(-1, 1)) for f in (scipy.optimize.rosen, "rosenbrock"))
    np.testing.assert_allclose(own, typed, atol=1e-6)


@pytest.mark.parametrize(
    ("function", "says"),
    [
        (lambda x, y: x + nothing, "test_python_functions.py, line .*NameError"),  # noqa: F821
        (lambda x, y: None, "fails"),
        (lambda p: p**2, "one finite number"),
        (lambda x, y, z: x, "missing"),
        (lambda x, y: x * x + np.random.rand(), "different values at the same point"),
    ],
)
def test_a_function_that_cannot_be_a_surface_names_the_cause(function, says):
    with pytest.raises(InputError, match=says):
        trajviz.run(function)


@pytest.mark.parametrize("name", ["f", "bessel"])
@pytest.mark.parametrize(
    "command",
    [
        ("plot",),
        ("compare", "--starts", 8, "--on"),
        ("basins", "--grid", 3),
        ("sensitivity", "--grid", 4, "--starts", 2),
    ],
    ids=lambda command: command[0],
)
def test_a_file_works_in_every_command_and_a_recipe_runs_it_only_if_allowed(
    command, name, cli, tmp_path
):
    (tmp_path / "loss.py").write_text(LOSS)
    first = cli(*command, f"loss.py:{name}", "sgd", "--steps", 20, "-o", "a.png")
    assert first.status == 0, first.err
    (tmp_path / "ran").unlink()
    refused = cli("render", "a.png")
    assert refused.status == 2 and "--allow-code" in refused.err
    assert not (tmp_path / "ran").exists()
    assert cli("render", "a.png", "--allow-code", "-o", "b.png") == (0, first.out, "wrote b.png\n")


@pytest.mark.parametrize(
    "text",
    [
        'surface = "inner.toml"',
        'surface = {function = "loss.py:f"}',
        'surface = {function = "os.getcwd"}',
        'surface = "beale"\ngradient = "loss.py:f"',
        'command = "compare"\non = ["beale", "loss.py"]',
        'command = "panels"\npanels = [{surface = "inner.toml"}]',
    ],
)
def test_no_way_of_naming_code_runs_it_unasked(text, cli, tmp_path):
    for name, content in {
        "loss.py": LOSS,
        "inner.toml": 'function = "loss.py:f"',
        "a.toml": text,
    }.items():
        (tmp_path / name).write_text(content)
    assert "code" in cli("render", "a.toml").err and "no code" in cli("plot", "inner.toml").err
    assert not (tmp_path / "ran").exists()


def test_keywords_are_constants_and_parameters_name_the_axes(cli, tmp_path):
    (tmp_path / "loss.py").write_text(LOSS)
    assert "f(w, b) = (w - 1)^2 + 7*cosh(b), traced" in cli("run", "loss.py:f", "--set", "k=7").out
    assert cli("explore", "loss.py:f", "sgd", "-o", "a.html").status == 0
    refused = cli("explore", "loss.py:bessel", "sgd", "-o", "a.html")
    assert refused.status == 2 and "loss.py:bessel cannot be traced" in refused.err


def test_a_traced_function_from_python_is_saved_as_its_formula(tmp_path):
    figure = trajviz.plot(huber, "adam", output=tmp_path / "a.png")
    assert repr(trajviz.render(tmp_path / "a.png")) == repr(figure.report)
    assert repr(pickle.loads(pickle.dumps(figure.report))) == repr(figure.report)
