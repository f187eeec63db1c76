"""Passing–Bablok regression (1983), for comparing two measurement methods.

The slope is a median of the pairwise slopes. Slopes of −1 are omitted, and those below −1 rank
above +∞. This makes the line invariant when x and y are swapped.
"""

import math
from fractions import Fraction

from linfit.errors import LinfitError, format_option, join_message
from linfit.estimators.pair_slopes import PairSlopes, compute_median_ranks, compute_untied_variance
from linfit.fitting.line_fit import LineFit, RankInference
from linfit.fitting.model_spec import ModelSpec
from linfit.fitting.points import Points
from linfit.fitting.sums import Sums
from linfit.notices import Notice, NoticeCode
from linfit.numeric import student


def fit_line(points: Points, sums: Sums, model: ModelSpec) -> LineFit:
    slopes, n = PairSlopes(points), sums.n
    below_count, equal_count = slopes.count(Fraction(-1))
    count = slopes.size - equal_count + slopes.count_vertical_pairs()
    critical_value = student.compute_critical_value(model.confidence, math.inf)
    tail_count = round((count - critical_value * math.sqrt(compute_untied_variance([n]))) / 2)
    shift = below_count + equal_count
    ranks = [shift + rank for rank in compute_median_ranks(count)]
    is_bounded = tail_count >= 1 and shift + count - tail_count < slopes.size
    if not count or ranks[-1] >= slopes.size:
        raise _build_negative_slope_error()
    bound_ranks = [shift + tail_count - 1, shift + count - tail_count] if is_bounded else []
    left, right, *bounds = slopes.select(ranks + bound_ranks)
    slope = (left + right) / 2
    if slope < 0:
        raise _build_negative_slope_error()
    inference, code = (
        RankInference((None, None)),
        NoticeCode.PASSING_BABLOK_TOO_FEW_POINTS,
    )
    # With both signs of x, the slope's bounds do not bound the intercept.
    if bounds and sums.bounds[0] < 0 < sums.bounds[1]:
        inference, code = (
            RankInference((bounds[0], bounds[1])),
            NoticeCode.PASSING_BABLOK_MIXED_SIGNS,
        )
    elif bounds:
        low, high = sorted(map(slopes.compute_median_intercept, bounds))
        inference, code = (
            RankInference((bounds[0], bounds[1]), (low, high)),
            NoticeCode.PASSING_BABLOK_HAS_NO_ERRORS,
        )
    return LineFit(
        model,
        sums,
        slope,
        slopes.compute_median_intercept(slope),
        n - 2,
        rank_inference=inference,
        notices=(Notice(code),),
    )


def _build_negative_slope_error() -> LinfitError:
    return LinfitError(
        "Passing–Bablok compares two measures that rise together, and these do not. Try ",
        join_message(
            format_option("method", "theil-sen"), " or ", format_option("method", "deming"), "."
        ),
    )
