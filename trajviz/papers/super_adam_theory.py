"""The conditions and the bounds of SUPER-ADAM's Theorems 1 (tau = 1) and 2 (tau = 0)."""

import math
from typing import Any


def conditions(rule: Any, smoothness: float) -> dict[str, bool]:
    """Each condition for an L-smooth objective, and whether the rule meets it. rho is its eps."""
    k, m, c, gamma, rho = rule.k, rule.m, rule.c, rule.lr, rule.eps
    ratio = smoothness * gamma / rho
    uncapped = {"alpha is never capped": c * rule.mu(1) ** (1 + rule.tau) <= rule.alpha_max}
    if rule.tau == 1:
        return uncapped | {
            "gamma <= rho m^(1/3) / (4kL)": ratio <= m ** (1 / 3) / (4 * k),
            "1/k^3 + 10 (L gamma/rho)^2 <= c <= m^(2/3) / k^2": (
                1 / k**3 + 10 * ratio**2 <= c <= m ** (2 / 3) / k**2
            ),
            "m >= max(3/2, k^3, (ck)^3, (8/(3k))^(3/2))": (
                m >= max(1.5, k**3, (c * k) ** 3, (8 / (3 * k)) ** 1.5)
            ),
        }
    return uncapped | {
        "gamma <= rho m^(1/2) / (8kL)": ratio <= math.sqrt(m) / (8 * k),
        "8 L gamma/rho <= c <= m^(1/2) / k": 8 * ratio <= c <= math.sqrt(m) / k,
        "m >= max(k^2, (ck)^2)": m >= max(k**2, (c * k) ** 2),
    }


def bound(rule: Any, smoothness: float, variance: float, first_gap: float, steps: int) -> float:
    """The theorem's bound on the mean gradient mapping, with its constants."""
    k, m, c, gamma, rho = rule.k, rule.m, rule.c, rule.lr, rule.eps
    constant, log = first_gap / (k * rho * gamma), math.log(m + steps)
    if rule.tau == 1:
        constant += (
            variance
            / (smoothness * gamma) ** 2
            * (m ** (1 / 3) / (8 * k**2) + (k * c) ** 2 / 4 * log)
        )
        return 2 * math.sqrt(2 * constant) * (m ** (1 / 6) / steps**0.5 + steps ** (-1 / 3))
    constant += 2 * variance / (rho * gamma * k * smoothness) * (1 + m * log)
    return 2 * math.sqrt(2 * constant) * (m**0.25 / steps**0.5 + steps**-0.25)
