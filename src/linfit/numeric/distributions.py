"""Tail probabilities of the beta, F and χ² distributions, to a relative error of about 1e-9."""

import math
from itertools import count

from linfit.numeric import student


def compute_f_tail(f: float, df1: float, df2: float) -> float:
    if f == math.inf:
        return 0.0
    if df1 == 1:
        return student.compute_two_sided_p(math.sqrt(f), df2)
    if df2 == math.inf:
        return compute_chi_squared_tail(f * df1, df1)
    return compute_beta_cdf(df2 / (df2 + df1 * f), df2 / 2, df1 / 2)


def compute_beta_cdf(x: float, a: float, b: float) -> float:
    """Return the regularised incomplete beta function, by the continued fraction DLMF 8.17.22."""
    if not 0 < x < 1:
        return float(x >= 1)
    # The continued fraction converges quickly only below this value of x.
    is_reflected = x > (a + 1) / (a + b + 2)
    log_prefactor = a * math.log(x) + b * math.log1p(-x)
    log_prefactor += math.lgamma(a + b) - math.lgamma(a) - math.lgamma(b)
    if is_reflected:
        x, a, b = 1 - x, b, a

    def compute_numerator(k: int) -> float:
        m = k // 2
        product = -(a + m) * (a + b + m) if k % 2 else m * (b - m)
        return product * x / ((a + k - 1) * (a + k))

    tail = (
        math.exp(log_prefactor)
        / a
        / student.evaluate_continued_fraction(1.0, ((compute_numerator(k), 1.0) for k in count(1)))
    )
    return 1 - tail if is_reflected else tail


def compute_chi_squared_tail(chi_squared: float, df: float) -> float:
    a, x = df / 2, chi_squared / 2
    if not 0 < x < math.inf:
        return float(x <= 0)
    prefactor = math.exp(a * math.log(x) - x - math.lgamma(a))
    if x > a + 1:  # Use Legendre's continued fraction.
        terms = ((k * (a - k), x + 2 * k + 1 - a) for k in count(1))
        return prefactor / student.evaluate_continued_fraction(x + 1 - a, terms)
    total = term = 1 / a
    for k in count(1):
        term *= x / (a + k)
        total += term
        if term < 1e-17 * total:
            break
    return 1 - prefactor * total
