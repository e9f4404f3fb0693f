"""The functions that formulas and traced Python may use, in terms of a graph's operations.

A condition is the number 1 or 0, so that it can be used wherever a number can.
"""

import math
from collections.abc import Callable
from functools import cache, partial, reduce

import numpy as np
from numpy.polynomial import Chebyshev

from trajviz.tracing import Array, Traced, Tracer
from trajviz.tracing.namespace import FUNCTIONS

CONSTANTS = {"pi": math.pi, "e": math.e}
ALIASES = {
    **{f"arc{name}": f"a{name}" for name in ("sin", "cos", "tan", "tan2", "sinh", "cosh", "tanh")},
    **{"ln": "log", "fabs": "abs", "absolute": "abs", "sgn": "sign", "ceiling": "ceil"},
    **{"maximum": "max", "minimum": "min", "power": "pow", "expit": "sigmoid"},
}
COMPARISONS = {"<": "lt", "<=": "le", "==": "eq", "!=": "ne", ">": "lt", ">=": "le"}


def compared(xp: Tracer, sign: str, a: Array, b: Array) -> Array:
    operands = (b, a) if sign[0] == ">" else (a, b)
    return where(xp, xp.graph.apply(COMPARISONS[sign], *operands), 1.0, 0.0)


def where(xp: Tracer, condition: Array, a: Array, b: Array) -> Array:
    return xp.where(condition, a, b) if isinstance(condition, Traced) else a if condition else b


def power(xp: Tracer, base: Array, exponent: Array) -> Array:
    """A whole power is made of products, which round alike on every target and are faster."""
    if isinstance(exponent, Traced) or not isinstance(base, Traced) or exponent % 1 != 0:
        return xp.pow(base, exponent)
    if exponent < 0:
        return 1 / power(xp, base, -exponent)
    if exponent < 2:
        return base if exponent else 1.0
    half = power(xp, base, exponent // 2)
    return half * half * base if exponent % 2 else half * half


def _sigmoid(xp: Tracer, a: Array) -> Array:
    """Small values keep their digits, since a loss often takes their logarithm."""
    small = xp.exp(where(xp, a < 0, 1.0, -1.0) * a)
    return where(xp, a < 0, small, 1.0) / (1 + small)


def _softplus(xp: Tracer, a: Array) -> Array:
    e = xp.exp(a)
    return where(xp, a > 37, a, where(xp, a < -11, e / (1 + e / 2), xp.log(1 + e)))


@cache
def _erfc_series() -> list[float]:
    """exp(z^2) erfc(z) for z in [0, 6], in powers of (z - 2) / (z + 2). Later terms come first."""
    scaled = np.vectorize(lambda z: math.exp(z * z) * math.erfc(z))
    fit = Chebyshev.interpolate(lambda t: scaled(2 * (1 + t) / (1 - t)), 19, [-1, 0.5])
    return fit.convert(kind=np.polynomial.Polynomial).coef[::-1].tolist()


def _erf(xp: Tracer, a: Array) -> Array:
    sign = where(xp, a < 0, -1.0, 1.0)
    z = xp.minimum(sign * a, 6.0)
    series = reduce(lambda total, term: total * ((z - 2) / (z + 2)) + term, _erfc_series())
    return sign * (1 - xp.exp(-z * z) * series)


def _primitive(name: str, xp: Tracer, *operands: Array) -> Array:
    return xp.graph.apply(name, *operands)


ELEMENTARY: dict[str, Callable[..., Array]] = {
    **{
        name: partial(_primitive, name)
        for name in (*FUNCTIONS, "mod")
        if name not in (*ALIASES, "where")
    },
    "pow": power,
    "square": lambda xp, a: a * a,
    "log10": lambda xp, a: xp.log(a) / math.log(10),
    "log2": lambda xp, a: xp.log(a) / math.log(2),
    "log1p": lambda xp, a: xp.log(1 + a),
    "expm1": lambda xp, a: xp.exp(a) - 1,
    "relu": lambda xp, a: xp.maximum(a, 0),
    "sigmoid": _sigmoid,
    "softplus": _softplus,
    "logaddexp": lambda xp, a, b: b + _softplus(xp, a - b),
    "erf": _erf,
    "hypot": lambda xp, a, b: xp.sqrt(a * a + b * b),
    "max": lambda xp, *values: reduce(xp.maximum, values),
    "min": lambda xp, *values: reduce(xp.minimum, values),
}
BINARY = {"atan2", "hypot", "mod", "pow", "logaddexp"}
VARIADIC = {"max", "min"}
