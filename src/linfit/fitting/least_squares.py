"""The least-squares line, from exact sums.

The model is y = a + b·x + noise, where the noise is independent and normal with variance σ²/w.
σ² is estimated from the residuals, unless the weights come from known sigmas: then it is 1.
Through the origin the formulas are the same, with sums taken about (0, 0) and not the means.
"""

import math
from fractions import Fraction

from linfit.fitting.line_fit import Covariance, LineFit, ResidualSummary
from linfit.fitting.model_spec import ModelSpec
from linfit.fitting.sums import Sums


def fit_least_squares(sums: Sums, model: ModelSpec, with_errors: bool = True) -> LineFit:
    # These are numerators: x is in units of 1/dx, and so on. Sxx, Sxy and Syy are times Σw.
    dx, dy, dw = sums.denominators
    w, wx, wy, wxx, wxy, wyy = sums.terms
    if model.through_origin:
        wx, wy, sxx, sxy, syy = 0, 0, w * wxx, w * wxy, w * wyy
        df, unscaled_pivot_variance = sums.n - 1, 0
    else:
        sxx, sxy, syy = sums.compute_centred_numerators()
        df, unscaled_pivot_variance = sums.n - 2, dw

    slope = Fraction(sxy * dx, sxx * dy)
    intercept = Fraction(wy * sxx - sxy * wx, w * sxx * dy)
    if not with_errors:
        return LineFit(model, sums, slope, intercept, df)
    rss = Fraction(syy * sxx - sxy * sxy, sxx * w * dw * dy * dy)
    unscaled_covariance = Covariance(
        Fraction(w * dw * dx * dx, sxx),
        Fraction(wx, w * dx),
        Fraction(unscaled_pivot_variance, w),
        df,
    )
    return build_line_fit(model, sums, slope, intercept, rss, unscaled_covariance)


def build_line_fit(
    model: ModelSpec,
    sums: Sums,
    slope: Fraction,
    intercept: Fraction,
    rss: Fraction,
    unscaled_covariance: Covariance,
) -> LineFit:
    df = int(unscaled_covariance.df)
    # The normal distribution is Student's t with infinite degrees of freedom.
    if model.has_known_sigma:
        residual_summary, covariance = (
            ResidualSummary(rss, Fraction(1), unscaled_covariance),
            unscaled_covariance._replace(df=math.inf),
        )
        return LineFit(
            model, sums, slope, intercept, df, covariance, residual_summary, chi_squared=rss
        )
    if not df:
        return LineFit(
            model, sums, slope, intercept, df, None, ResidualSummary(rss, None, unscaled_covariance)
        )
    variance = rss / df
    residual_summary = ResidualSummary(rss, variance, unscaled_covariance)
    return LineFit(
        model, sums, slope, intercept, df, unscaled_covariance.scale(variance, df), residual_summary
    )
