"""Student's t for any degrees of freedom, to a relative 1e-12. Infinite df is the normal.

The two-sided tail is the regularised incomplete beta function I(x; df/2, 1/2) at
x = df / (df + t²). Both x and y = 1 − x are computed directly, since x is all but 1 at large df.
"""

import math
from collections.abc import Iterable, Iterator
from fractions import Fraction
from functools import lru_cache
from itertools import count


def compute_two_sided_p(t: float, df: float) -> float:
    """Return P(|T| > t), for t ≥ 0."""
    return math.exp(_compute_log_tail(t, df)[0]) if t else 1.0


@lru_cache(maxsize=1024)
def compute_critical_value(confidence: float, df: float) -> float:
    """Return the t for which P(|T| < t) equals `confidence`."""
    tail = float(1 - Fraction(repr(confidence)))
    target = math.log(tail) if tail < 0.5 else math.log1p(-confidence)
    t = math.sqrt(-2 * target) if tail < 0.5 else confidence
    # The log of the tail is concave in log t, so Newton's method cannot cycle.
    while True:
        log_tail, log_derivative = _compute_log_tail(t, df)
        step = (log_tail - target) / log_derivative
        t *= math.exp(step)
        if abs(step) < 1e-9:
            return t


def _compute_log_tail(t: float, df: float) -> tuple[float, float]:
    """Return the log of the two-sided tail, and minus its derivative with respect to log t."""
    if df == math.inf:
        tail = math.erfc(t / math.sqrt(2))
        if not tail:
            return -math.inf, math.inf
        log_tail = math.log(tail) if t > 1 else math.log1p(-math.erf(t / math.sqrt(2)))
        return log_tail, math.sqrt(2 / math.pi) * t * math.exp(-t * t / 2) / tail
    a, ratio = df / 2, t / math.sqrt(df)
    log_x = -math.log1p(ratio * ratio) if ratio < 1e100 else -2 * math.log(ratio)
    sqrt_y = ratio / math.hypot(1, ratio)
    # prefactor·x^a equals t times the density at t.
    prefactor = sqrt_y * _compute_reciprocal_beta(a)
    if t < 2:
        mass = 2 * prefactor * math.exp(a * log_x)
        centre = mass * _sum_central_series(a, sqrt_y**2)
        return math.log1p(-centre), mass / (1 - centre)
    fraction = _compute_tail_fraction(a, math.exp(log_x), sqrt_y**2)
    return a * log_x + math.log(prefactor / fraction), 2 * fraction


@lru_cache(maxsize=1024)
def _compute_reciprocal_beta(a: float) -> float:
    """Return 1 / B(a, 1/2). A difference of lgamma values would lose precision at large a."""
    if a < 100:
        return math.gamma(a + 0.5) / math.gamma(a) / math.sqrt(math.pi)
    return math.sqrt(a / math.pi) * math.exp(-1 / (8 * a) + 1 / (192 * a**3) - 1 / (640 * a**5))


def _sum_central_series(a: float, y: float) -> float:
    """Return the hypergeometric series F(a + 1/2, 1; 3/2; y), whose terms are all positive."""
    total = term = 1.0
    for k in count():
        term *= (a + 0.5 + k) / (1.5 + k) * y
        total += term
        if term < 1e-17 * total:
            break
    return total


def _compute_tail_fraction(a: float, x: float, y: float) -> float:
    """Evaluate DiDonato and Morris's continued fraction for the tail."""
    lead = a * y - x / 2 + 1

    def generate_terms() -> Iterator[tuple[float, float]]:
        for m in count(1):
            span, cross = a + 2 * m - 1, m * (0.5 - m) * x
            numerator = (a + m - 1) * (a + m - 0.5) * cross * x / span**2
            yield numerator, m + cross / span + (a + m) * (lead + m * (1 + y)) / (span + 2)

    return evaluate_continued_fraction(a * lead / (a + 1), generate_terms())


def evaluate_continued_fraction(first: float, terms: Iterable[tuple[float, float]]) -> float:
    """Return first + a₁/(b₁ + a₂/(b₂ + …)), by Lentz's method."""
    value, upper, lower = first, first, 0.0
    for numerator, denominator in terms:
        lower = 1 / ((denominator + numerator * lower) or 1e-300)
        upper = (denominator + numerator / upper) or 1e-300
        value *= upper * lower
        if abs(upper * lower - 1) < 1e-15:
            break
    return value
