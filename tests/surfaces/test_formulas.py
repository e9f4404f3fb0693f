import contextlib
import random

import numpy as np
import pytest
import sympy

import trajviz
from tests.support import reference
from trajviz import Caution, InputError
from trajviz.surfaces import Function, formula

pytestmark = pytest.mark.filterwarnings("ignore::trajviz.Caution", "ignore::RuntimeWarning")

CASES = reference("expressions.json")
POINTS = np.random.default_rng(0).uniform(-2, 2, (2, 40))
NAMES = {**vars(np), "max": np.maximum, "min": np.minimum, "x": POINTS[0], "y": POINTS[1]}
PASTED = [
    (r"$\frac{x^{2}}{2} + \sin\left(\pi \cdot y\right)$", "x**2/2 + sin(pi*y)"),
    ("x.^2 + 3.*y", "x**2 + 3*y"),
    ("½x + y", "x/2 + y"),
    ("e^x cos(y)", "exp(x)*cos(y)"),
    ("L(x_1, x_2) = [x_1 + x_2]^2", "(x + y)**2"),
    ("max(x, y, 0) + hypot(x, y) + mod(x, 1)", "max(max(x, y), 0) + hypot(x, y) + x % 1"),
]


@pytest.mark.parametrize(
    ("text", "means"), [(c["text"], c["means"]) for c in CASES if c["means"]] + PASTED
)
def test_a_formula_means_what_people_mean_by_it(text, means):
    function = Function(text)
    expected = np.broadcast_to(eval(means, NAMES), 40)
    np.testing.assert_allclose(function.value(POINTS), expected, rtol=1e-12)
    np.testing.assert_array_equal(Function(function.formula).value(POINTS), function.value(POINTS))
    assert function.gradient(POINTS).shape == (2, 40)
    assert [entry.shape for entry in function.hessian(POINTS)] == 3 * [(40,)]


@pytest.mark.parametrize(
    "text",
    [c["text"] for c in CASES if not c["means"]]
    + ["exp(10000000000*log(2))", "99999999!", "x(1)^2 + x(2)^2", "y = x^2", "x/(1-1)", "2^xy"],
    ids=lambda text: text[:20],
)
def test_a_doubtful_formula_is_refused_in_one_line(text, cli, tmp_path):
    done = cli("plot", text)
    assert done.status == 2
    assert done.err.count("\n") == 1
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ("1/2x", r"1/\(2\*x\) or \(1/2\)\*x"),
        ("e^2x", r"e\^\(2\*x\) or \(e\^2\)\*x"),
        ("х^2", "CYRILLIC"),
        ("x + (y", "column 5"),
        ("sinn(x)", "did you mean 'sin'"),
    ],
)
def test_the_message_names_the_cause(text, says):
    with pytest.raises(InputError, match=says):
        Function(text)


@pytest.mark.parametrize(
    ("within", "past"),
    [
        ("x+" * 999 + "xy", "x+" * 1000 + "x"),
        ("sin(" * 30 + "xy" + ")" * 30, "sin(" * 31 + "xy" + ")" * 31),
        ("x^1000", "x^1001"),
    ],
    ids=["length", "depth", "exponent"],
)
def test_each_limit_from_both_sides(within, past):
    assert np.isfinite(Function(within).hessian((0.5, 0.5))).all()
    with pytest.raises(InputError, match="limit"):
        Function(past)


def test_input_that_hangs_sympy_is_differentiated():
    for text in ("exp(x + 10000000000*log(2))", "(((x+x)^1000)^1000)^1000", "(x+y)" * 300):
        assert len(Function(text).hessian((0.1, 0.2))) == 3


def test_a_cube_root_warns_and_cbrt_is_real():
    with pytest.warns(Caution, match="cbrt"):
        assert np.isnan(Function("x^(1/3)").value((-8, 0)))
    assert Function("cbrt(x)").value((-8, 0)) == -2


@pytest.mark.parametrize("name", formula.FUNCTION_NAMES)
def test_every_function_has_the_derivatives_of_finite_differences(name):
    inner = "1.3 + x*y" if name == "acosh" else "0.2 + x*y"
    second = ", 0.7 - y" if name in ("atan2", "hypot", "mod", "pow", "max", "min") else ""
    function, point = Function(f"{name}({inner}{second})"), np.array([0.6, 0.45])
    steps = 1e-6 * np.eye(2)
    slopes = [(function.value(point + h) - function.value(point - h)) / 2e-6 for h in steps]
    bends = [(function.gradient(point + h) - function.gradient(point - h)) / 2e-6 for h in steps]
    np.testing.assert_allclose(function.gradient(point), slopes, atol=1e-7)
    np.testing.assert_allclose(function.hessian(point), np.ravel(bends)[[0, 1, 3]], atol=1e-6)


def test_kinks_follow_torch_and_holes_stay_holes():
    assert Function("|x| + max(y, 0)").gradient((0, 0)).tolist() == [0, 0.5]
    assert Function("|log(x)|").gradient((1, 0)).tolist() == [0, 0]
    assert Function("|x|^1.5").gradient((0, 0)).tolist() == [0, 0]
    assert np.isnan(Function("x/x").value((0, 0)))
    assert Function("x^8").value(np.array([300, 0])) == 300.0**8


def test_a_sympy_expression_is_a_surface():
    x, y = sympy.symbols("x y")
    assert trajviz.surface(sympy.Abs(x) + sympy.exp(y) / 2).function.value((-1, 0)) == 1.5


def test_random_text_is_read_back_or_refused_cleanly():
    pieces = [*"xy()|+-*/^,. 12e²π{}", "sin(", "max(", "**", "x1", "frac", "1e308", "sqrt", "0"]
    rng, accepted = random.Random(0), 0
    for _ in range(6000):
        text = "".join(rng.choices(pieces, k=rng.randint(1, 8)))
        function = None
        with contextlib.suppress(InputError):
            function = Function(text)
        if function:
            accepted += 1
            echoed = Function(function.formula).value(POINTS)
            np.testing.assert_array_equal(echoed, function.value(POINTS), err_msg=text)
            assert function.gradient(POINTS).shape == POINTS.shape
    assert accepted > 300
