import contextlib
import random

import numpy as np
import pytest
import scipy.special
import sympy

import trajviz
from tests.support import reference
from trajviz import Caution, InputError
from trajviz.surfaces import Expression, formula
from trajviz.surfaces.vocabulary import BINARY, VARIADIC

pytestmark = pytest.mark.filterwarnings("ignore::trajviz.Caution", "ignore::RuntimeWarning")

CASES = reference("expressions.json")
POINTS = np.random.default_rng(0).uniform(-2, 2, (2, 40))
NAMES = {
    **vars(np),
    "erf": scipy.special.erf,
    "max": np.maximum,
    "min": np.minimum,
    "x": POINTS[0],
    "y": POINTS[1],
}
PASTED = [
    (r"$\frac{x^{2}}{2} + \sin\left(\pi \cdot y\right)$", "x**2/2 + sin(pi*y)"),
    ("x.^2 + 3.*y", "x**2 + 3*y"),
    ("½x + y", "x/2 + y"),
    ("e^x cos(y)", "exp(x)*cos(y)"),
    ("L(x_1, x_2) = [x_1 + x_2]^2", "(x + y)**2"),
    ("max(x, y, 0) + hypot(x, y) + mod(x, 1)", "max(max(x, y), 0) + hypot(x, y) + x % 1"),
    (r"\sqrt[3]{x}", "cbrt(x)"),
    (r"\sqrt[4]{x^2 + y^2}", "(x**2 + y**2)**0.25"),
    (r"\sqrt[5]{x}", "sign(x)*abs(x)**0.2"),
    ("eˣ + 2ʸ", "exp(x) + 2**y"),
    ("|x|ʸ", "abs(x)**y"),
    ("e⁻ˣ + 10⁻²y", "exp(-x) + y/100"),
    ("1½x", "1.5*x"),
    (r"{\displaystyle f(x,y)=(x+2y-7)^{2}+(2x+y-5)^{2}.}", "(x+2*y-7)**2 + (2*x+y-5)**2"),
    (r"{\displaystyle f(x,y)=0.26\left(x^{2}+y^{2}\right)-0.48xy}.", "0.26*(x**2+y**2) - 0.48*x*y"),
    (
        r"-20\exp \left[-0.2{\sqrt {0.5\left(x^{2}+y^{2}\right)}}\right]"
        r"-\exp \left[0.5\left(\cos 2\pi x+\cos 2\pi y\right)\right]+e+20",
        "-20*exp(-0.2*sqrt(0.5*(x**2+y**2))) - exp(0.5*(cos(2*pi*x)+cos(2*pi*y))) + e + 20",
    ),
    (r"\sin x \cos y + \sin^2 x", "sin(x)*cos(y) + sin(x)**2"),
    (r"\dfrac{x}{2} + \frac12 y", "x/2 + y/2"),
    (r"\log_{10}(1 + x^2) + \log_2(1 + y^2)", "log10(1 + x**2) + log2(1 + y**2)"),
    (r"f\left(x,y\right)=\operatorname{abs}(x) + y", "abs(x) + y"),
    ("np.power(x, 3) + np.square(y) + np.log1p(x**2)", "x**3 + y**2 + log1p(x**2)"),
    ("softplus(x) + erf(3y)", "logaddexp(0, x) + erf(3*y)"),
    ("lambda x, y: x**2 - y", "x**2 - y"),
    ("f = @(x,y) x.^2 + 3*y;", "x**2 + 3*y"),
    ("x0^2 + 3x1", "x**2 + 3*y"),
    ("3theta_1 + theta_0^2", "x**2 + 3*y"),
    ("θ₁² + 3θ₂", "x**2 + 3*y"),
    (r"J(\theta_0, \theta_1) = \theta_1 - 2\theta_0", "y - 2*x"),
    ("(w+b-300)^2+(2w+b-500)^2", "(x+y-300)**2 + (2*x+y-500)**2"),
    ("f(b, w) = w - 2b", "y - 2*x"),
    ("f(y, x) = x - 2y", "y - 2*x"),
    ("where(x < 0, x^2, y)", "where(x < 0, x**2, y)"),
    ("np.where((x > 0) & (y <= 1), 1, y)", "where((x > 0) & (y <= 1), 1, y)"),
    ("where(-1 < x < 1, x, y)", "where(abs(x) < 1, x, y)"),
    ("Piecewise((x, x < -1), (y, y > 0), (2, True))", "where(x < -1, x, where(y > 0, y, 2))"),
]


def echoed(function):
    """The function that its own description states."""
    return Expression(f"f({', '.join(function.variables)}) = {function.formula}")


@pytest.mark.parametrize(
    ("text", "means"), [(c["text"], c["means"]) for c in CASES if c["means"]] + PASTED
)
def test_a_formula_means_what_people_mean_by_it(text, means):
    function = Expression(text)
    expected = np.broadcast_to(eval(means, NAMES), 40)
    np.testing.assert_allclose(function.value(POINTS), expected, rtol=1e-12)
    np.testing.assert_array_equal(echoed(function).value(POINTS), function.value(POINTS))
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
        ("a*x^2 + y^2", "--set a=1"),
        ("x^2 + y^2 = 1", "equation"),
        (r"\sum_i x^2", "write out"),
        ("x if x > 0 else y", "where"),
        ("x < y", "belongs in a condition"),
        ("gamma(x) + y", "unknown name 'gamma'"),
        ("f(a, b, c) = a + b + c", "two variables"),
        ("x′ + y", "PRIME"),
        ("x°", "DEGREE"),
        ("x^2½", "ambiguous"),
        (r"\sin x / 2", "ambiguous"),
        (r"\bar{x} + x", r"unknown name '\\\\bar'"),
    ],
)
def test_the_message_names_the_cause(text, says):
    with pytest.raises(InputError, match=says):
        Expression(text)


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
    assert np.isfinite(Expression(within).hessian((0.5, 0.5))).all()
    with pytest.raises(InputError, match="limit"):
        Expression(past)


def test_input_that_hangs_sympy_is_differentiated():
    for text in ("exp(x + 10000000000*log(2))", "(((x+x)^1000)^1000)^1000", "(x+y)" * 300):
        assert len(Expression(text).hessian((0.1, 0.2))) == 3


def test_a_cube_root_warns_and_cbrt_is_real():
    with pytest.warns(Caution, match="cbrt"):
        assert np.isnan(Expression("x^(1/3)").value((-8, 0)))
    assert Expression("cbrt(x)").value((-8, 0)) == -2


@pytest.mark.parametrize("name", sorted(formula.ELEMENTARY))
def test_every_function_has_the_derivatives_of_finite_differences(name):
    inner = "1.3 + x*y" if name == "acosh" else "0.2 + x*y"
    second = ", 0.7 - y" if name in BINARY | VARIADIC else ""
    function, point = Expression(f"{name}({inner}{second})"), np.array([0.6, 0.45])
    steps = 1e-6 * np.eye(2)
    slopes = [(function.value(point + h) - function.value(point - h)) / 2e-6 for h in steps]
    bends = [(function.gradient(point + h) - function.gradient(point - h)) / 2e-6 for h in steps]
    np.testing.assert_allclose(function.gradient(point), slopes, atol=1e-7)
    np.testing.assert_allclose(function.hessian(point), np.ravel(bends)[[0, 1, 3]], atol=1e-6)


def test_kinks_follow_torch_and_holes_stay_holes():
    assert Expression("|x| + max(y, 0)").gradient((0, 0)).tolist() == [0, 0.5]
    assert Expression("|log(x)|").gradient((1, 0)).tolist() == [0, 0]
    assert Expression("|x|^1.5").gradient((0, 0)).tolist() == [0, 0]
    assert np.isnan(Expression("x/x").value((0, 0)))
    assert Expression("x^8").value(np.array([300, 0])) == 300.0**8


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
            function = Expression(text)
        if function:
            accepted += 1
            again = echoed(function).value(POINTS)
            np.testing.assert_array_equal(again, function.value(POINTS), err_msg=text)
            assert function.gradient(POINTS).shape == POINTS.shape
    assert accepted > 300


def test_the_unused_side_of_a_choice_leaves_no_nan():
    function = Expression("where(x > 0, sqrt(x), -x) + y^2")
    assert function.gradient((-4, 1)).tolist() == [-1, 2]
    assert function.gradient((4, 1)).tolist() == [0.25, 2]
    assert np.isnan(Expression("Piecewise((x, x > 0))").value((-1, 0)))


def test_sympys_piecewise_is_a_surface():
    w, b = sympy.symbols("w b")
    huber = sympy.Piecewise((w**2 / 2, abs(w) <= 1), (abs(w) - 0.5, True)) + b**2
    function = trajviz.surface(huber).function
    at = dict(w=3, b=2)
    assert function.value([at[name] for name in function.variables]) == huber.subs(at)


def test_no_character_is_dropped():
    """With any other character in it, a formula is refused or says something else."""
    rng, base = random.Random(1), "3*x^2+7*y"
    codes = [*range(0xA1, 0x400), *range(0x1D00, 0x1DC0), *range(0x2010, 0x2300)]
    spacing = "\u2028\u2029\u202f\u205f\u2060\u2061\u2062"
    for character in sorted({*map(chr, codes)} - {*spacing}):
        at = rng.choice([3, 5, 9])
        with contextlib.suppress(InputError):
            function = Expression(base[:at] + character + base[at:])
            assert function.formula != Expression(base).formula, character


def _random_formula(rng, depth):
    """One expression as Python, as LaTeX and as typeset text."""
    if not depth:
        return 3 * [rng.choice(["x", "y", "2", "0.5"])]
    a, b = _random_formula(rng, depth - 1), _random_formula(rng, rng.randrange(depth))
    forms = rng.choice(
        [
            ("({0} + {1})", r"\left({0}+{1}\right)", "({0} + {1})"),
            ("({0} - {1})", r"\left[{0}-{1}\right]", "({0} − {1})"),
            ("({0}*{1})", r"({0}\cdot {1})", "({0}×{1})"),
            ("({0}/(3 + ({1})**2))", r"\dfrac{{{0}}}{{3+({1})^{{2}}}}", "({0}÷(3 + ({1})²))"),
            ("cbrt({0})", r"\sqrt[3]{{{0}}}", "∛({0})"),
            ("(sin({0})**3)", r"\sin^{{3}}({0})", "(sin({0})³)"),
            ("(exp(x)*{0})", r"(e^{{x}}\,({0}))", "(eˣ({0}))"),
            ("(1.5*{0})", r"(\tfrac32({0}))", "(1½({0}))"),
            ("abs({0})", r"\left|({0})\right|", "|({0})|"),
        ]
    )
    return [form.format(*parts) for form, *parts in zip(forms, a, b, strict=True)]


def test_three_notations_of_a_random_formula_agree_with_numpy():
    rng = random.Random(2)
    for _ in range(300):
        texts = _random_formula(rng, rng.randint(1, 4))
        expected = eval(texts[0], NAMES)
        for text in texts:
            found = Expression(text).value(POINTS)
            np.testing.assert_allclose(found, expected, rtol=1e-9, atol=1e-9, err_msg=text)
