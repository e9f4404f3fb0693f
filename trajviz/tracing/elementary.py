"""Elementary functions as plain arithmetic, since the C library takes one number at a time.

Besides `OPERATIONS` they use a few that only the LLVM printer knows: `fma`, `copysign`, the
`exponent` and `mantissa` of a normal number, and `power_of` two, whose biased exponent is the
integer in a number's last bits, or half of it.
"""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial, reduce
from math import inf, nan

import numpy as np
from numpy.polynomial import Chebyshev, Polynomial

from trajviz.tracing.graph import LOOPING, Graph, Traced, Tracer
from trajviz.tracing.namespace import OPERATIONS, Array

# The first part of ln 2 has 32 bits, so that its product with any exponent is exact.
_LN2 = math.ldexp(round(math.ldexp(math.log(2), 32)), -32), -4.2009150726810846e-11
_TWO_THIRDS = 2 / 3, 2**-53 / 3
_ROUNDER = 1.5 * 2**52  # Adding it leaves no bits for a fraction.


def _economised(series: list[float], terms: int, low: float, high: float) -> list[float]:
    """Fewer coefficients that are as good between two bounds, by dropping Chebyshev terms."""
    chebyshev = Polynomial(series).convert([low, high], Chebyshev)
    dropped = chebyshev - chebyshev.truncate(terms)
    return (np.array(series) - dropped.convert(kind=Polynomial).coef)[:terms].tolist()


_EXP_TAIL = _economised([1 / math.factorial(n) for n in range(2, 15)], 10, -0.347, 0.347)
_LOG_TAIL = _economised([2 / n for n in range(3, 25, 2)], 7, 0, 0.0295)


class _Bits(Tracer):
    def __getattr__(self, name: str) -> Callable[..., Array]:
        return partial(self.graph.apply, name)

    def series(self, x: Array, coefficients: Sequence[float]) -> Array:
        """The polynomial with these coefficients, as two chains that the CPU can overlap."""
        even, odd = (
            reduce(lambda total, term: self.fma(total, x * x, term), reversed(terms))
            for terms in (coefficients[::2], coefficients[1::2])
        )
        return self.fma(odd, x, even)

    def at_most(self, x: Array, bound: float) -> Array:
        return self.where(x > bound, bound, x)


def _reduced_exp(xp: _Bits, x: Array, bias: int, correction: Array = None) -> tuple[Array, Array]:
    """k + bias, in the last bits of a number, and q, where exp(x + correction) = 2^k (1 + q)."""
    shifted = xp.fma(x, 1 / math.log(2), _ROUNDER + bias)
    k = shifted - (_ROUNDER + bias)
    rest = xp.fma(k, -_LN2[1], xp.fma(k, -_LN2[0], x))
    rest = rest if correction is None else rest + correction
    return shifted, xp.fma(rest * rest, xp.series(rest, _EXP_TAIL), rest)


def _exp(xp: _Bits, x: Array, correction: Array = None) -> Array:
    bounded = xp.at_most(xp.where(x < -750, -750.0, x), 750.0)
    shifted, q = _reduced_exp(xp, bounded, 2 * 1023, correction)
    # In two factors, 2^k overflows and underflows as it should.
    lower, upper = xp.power_of_lower_half(shifted), xp.power_of_upper_half(shifted)
    return xp.fma(q, lower, lower) * upper


def _tanh(xp: _Bits, x: Array) -> Array:
    shifted, q = _reduced_exp(xp, xp.at_most(xp.abs(x) + xp.abs(x), 40.0), 1023)
    expm1 = xp.fma(xp.power_of(shifted), q, xp.power_of(shifted) - 1)
    return xp.copysign(expm1 / (expm1 + 2), x)


def _reduced_log(xp: _Bits, x: Array) -> tuple[Array, Array, Array]:
    """k, m - 1 and s such that x = 2^k * m, and m = (1 + s) / (1 - s) is as near 1 as can be."""
    subnormal = x < 2.0**-1022
    normal = xp.where(subnormal, x * 2.0**54, x)
    high = xp.mantissa(normal) > math.sqrt(2)
    excess = xp.where(high, xp.mantissa(normal) * 0.5, xp.mantissa(normal)) - 1
    k = xp.where(high, xp.exponent(normal) + 1, xp.exponent(normal))
    k = xp.where(subnormal, k - 54, k)
    return k, excess, excess / (2 + excess)


def _log_at_edges(xp: _Bits, x: Array, inner: Array) -> Array:
    edge = xp.where(x == 0, -inf, xp.where(x < 0, nan, x))
    return xp.where((x > 0) & (x < inf), inner, edge)


def _log(xp: _Bits, x: Array) -> Array:
    k, excess, s = _reduced_log(xp, x)
    tail = s * s * xp.series(s * s, _LOG_TAIL)
    # 2s = excess - s*excess, which keeps the rounding of s out of the largest term.
    small = xp.fma(s, tail - excess, k * _LN2[1])
    return _log_at_edges(xp, x, xp.fma(k, _LN2[0], excess + small))


def _long_log(xp: _Bits, x: Array) -> tuple[Array, Array]:
    """The logarithm as a sum of two numbers. A power magnifies its error up to 700 times."""

    def product(a: Array, a_low: Array, b: Array, b_low: Array) -> tuple[Array, Array]:
        return a * b, xp.fma(a, b_low, xp.fma(a_low, b, xp.fma(a, b, -(a * b))))

    def added(large: Array, small: Array) -> tuple[Array, Array]:
        return large + small, small - ((large + small) - large)

    k, excess, s = _reduced_log(xp, x)
    s_low = xp.fma(-s, excess, excess - 2 * s) * (1 - s) * 0.5
    cube = product(*product(s, s_low, s, s_low), s, s_low)
    third, third_low = product(*cube, *_TWO_THIRDS)
    tail = cube[0] * (s * s) * xp.series(s * s, [2 / n for n in range(5, 27, 2)])
    first, first_low = added(k * _LN2[0], 2 * s)
    second, second_low = added(first, third)
    high, low = added(second, first_low + second_low + third_low + 2 * s_low + k * _LN2[1] + tail)
    return _log_at_edges(xp, x, high), low


def _pow(xp: _Bits, base: Array, exponent: Array) -> Array:
    high, low = _long_log(xp, xp.abs(base))
    product = exponent * high
    error = xp.fma(exponent, low, xp.fma(exponent, high, -product))
    size = _exp(xp, product, xp.where(xp.abs(product) < 750, error, 0.0))
    size = xp.where((exponent == 0) | (xp.abs(base) == 1), 1.0, size)
    whole, even = (xp.floor(value) == value for value in (exponent, exponent * 0.5))
    signed = xp.where(whole & ~even, xp.copysign(size, base), size)
    return xp.where((base < 0) & (base > -inf) & ~whole, nan, signed)


def _cbrt(xp: _Bits, x: Array) -> Array:
    root = _exp(xp, _log(xp, xp.abs(x)) * (1 / 3))
    polished = xp.fma(xp.abs(x) / (root * root) - root, 1 / 3, root)  # One step of Newton's.
    return xp.copysign(xp.where((root > 0) & (root < inf), polished, root), x)


def _wave(parity: int, xp: _Bits, angle: Array) -> Array:
    """The sine (parity 1) or cosine (0), with an error about that of rounding the angle."""
    half_turns = angle * (1 / math.pi)
    whole = xp.floor(half_turns + 0.5)
    rest = (half_turns - whole) * math.pi
    series = xp.series(rest * rest, [(-1) ** k / math.factorial(2 * k + parity) for k in range(11)])
    signed = series * xp.fma(4.0, xp.floor(whole * 0.5) - whole * 0.5, 1.0)
    return signed * rest if parity else signed


FORMS: dict[str, Callable[..., Array]] = {
    "exp": _exp,
    "log": _log,
    "pow": _pow,
    "tanh": _tanh,
    "cbrt": _cbrt,
    "sin": partial(_wave, 1),
    "cos": partial(_wave, 0),
}


def expanded(graph: Graph, outputs: Iterable[int], given: Mapping[int, int]) -> list[int]:
    """The outputs again, with `FORMS` for their functions. `given` maps nodes to what stands in."""
    operations = {op: partial(graph.apply, op) for op in (*OPERATIONS, *LOOPING)}
    operations |= {op: partial(form, _Bits(graph)) for op, form in FORMS.items()}
    leaves = {index: index for index, node in enumerate(graph.nodes) if not node.args}
    kept = {index: Traced(graph, (node,)) for index, node in {**leaves, **given}.items()}
    return [value.lanes[0] for value in graph.evaluate(outputs, kept, operations)]
