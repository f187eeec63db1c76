import math
from fractions import Fraction

import pytest
from scipy import stats

from linfit.numeric.student import compute_critical_value, compute_two_sided_p

DFS = [1, 2, 3, 7, 30, 199, 200, 201, 1000, 10**5, 10**7, 10**9, math.inf]


@pytest.mark.parametrize("df", DFS)
def test_tail_agrees_with_scipy(df):
    for t in [0, 0.001, 0.5, 1, 1.999, 2, 2.5, 5, 12, 25, 36, 100, 1e5, 1e40, 1e150]:
        expected = 2 * stats.t.sf(t, df)
        assert compute_two_sided_p(t, df) == pytest.approx(expected, rel=1e-12, abs=1e-305)


@pytest.mark.parametrize("df", DFS)
def test_critical_value_agrees_with_scipy(df):
    for level in ["0.1", "0.5", "0.68", "0.95", "0.99", "0.999999", "0.999999999999999"]:
        # Compare through the tail, because SciPy's inverse is accurate only to about 1e-11.
        tail = 2 * stats.t.sf(compute_critical_value(float(level), df), df)
        assert tail == pytest.approx(float(1 - Fraction(level)), rel=1e-12, abs=0)


def test_extremes_agree_with_the_closed_form_at_one_degree():
    assert compute_two_sided_p(1e300, 1) == pytest.approx(2 / math.pi / 1e300, rel=1e-12, abs=0)
    assert compute_critical_value(1e-200, 1) == pytest.approx(
        math.pi / 2 * 1e-200, rel=1e-12, abs=0
    )
