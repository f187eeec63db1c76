"""Selects the alternative model that describes each fit's residuals best."""

import math
from fractions import Fraction
from functools import cached_property
from itertools import compress

import numpy as np

from linfit.diagnostics import SIGNIFICANCE_LEVEL, alternative_models
from linfit.diagnostics.alternative_models import MIN_SCORE, SEARCHED_CYCLES, VARIANCE_FORMS
from linfit.diagnostics.batched_regression import BatchedRegression
from linfit.diagnostics.fit_chunks import FitChunk
from linfit.diagnostics.point_summary import SAMPLE_SIZE
from linfit.diagnostics.result_types import Diagnostic
from linfit.diagnostics.robust_errors import SerialResult
from linfit.fitting.line_fit import LineFit, VarianceFunction
from linfit.numeric import student
from linfit.numeric.array_types import Floats, Mask
from linfit.numeric.sampling import sample_by_rank

_HIGH_LEVERAGE = 0.99
_MAX_POINTS_FOR_ROUNDING = 8  # This few rounded values often form a pattern by chance.
_NEGLIGIBLE_SD = 3e-5  # A residual SD, in ranges of y.
_MIN_DF_FRACTION = 0.6  # With two readings per season, the residuals come in opposite pairs.
_GROSS_OUTLIER_P = 1e-6


class ModelSelection:
    """Outliers and lack of fit are tested on all points, and the other models on a sample."""

    def __init__(
        self,
        chunk: FitChunk,
        fit: BatchedRegression,
        serial: SerialResult | None,
        cross_series: SerialResult | None,
    ) -> None:
        self.chunk, self.fit, self.serial, self.cross_series = chunk, fit, serial, cross_series
        self.points = BatchedRegression(chunk.sample) if chunk.sample else fit
        self.row_ids = self.points.data.row_ids
        assert self.row_ids is not None
        self.outlying = alternative_models.find_most_outlying(fit, self.points)
        self.sample = sample = self._draw_sample()
        self.alternatives = {
            "curve": alternative_models.fit_curve(sample),
            "break": alternative_models.fit_break(sample),
            "outlier": alternative_models.fit_outlier(
                sample, self.outlying, self.row_ids[self.outlying.point_index]
            ),
            "uneven_scatter": alternative_models.fit_variance_function(sample),
        }
        if chunk.has_dates and not chunk.lines[0].seasons:
            self.alternatives["season"] = alternative_models.fit_seasonality(
                sample, chunk.to_local_seconds(sample.data)
            )
        if (fit.value_count <= fit.n / 2).any():
            self.alternatives["lack_of_fit"] = alternative_models.fit_level_means(fit, sample.n)
        self.kinds = self._select_kinds()

    def _draw_sample(self) -> BatchedRegression:
        """A sample omits the most outlying point, whose influence would be exaggerated in it."""
        data, fits = self.points.data, self.points.fits
        if self.chunk.sample:
            assert data.row_ids is not None
            return BatchedRegression(
                data.select(~np.isin(data.row_ids, self.chunk.extreme_row_ids))
            )
        if fits.sizes.max() <= SAMPLE_SIZE:
            return self.points
        is_drawn = sample_by_rank(fits.compute_ranks(), fits.broadcast(SAMPLE_SIZE / fits.sizes))
        is_drawn[self.outlying.point_index[fits.sizes > SAMPLE_SIZE]] = False
        return BatchedRegression(data.select(is_drawn))

    def _select_kinds(self) -> dict[int, str]:
        """Return the kind of diagnostic of each fit that has one."""
        df_fractions = np.array([line.df_fraction for line in self.chunk.lines])
        scores = self._adjust_scores(df_fractions)
        table = np.array(list(scores.values()))
        best_scores, best_indexes = table.max(axis=0), table.argmax(axis=0)
        is_significant = (best_scores > MIN_SCORE) & ~self._may_be_rounding(best_scores)
        serial_tests = filter(None, (self.serial, self.cross_series))
        # The first candidate that applies to a fit is selected. None means no diagnostic.
        candidates: list[tuple[str | None, Mask]] = [
            (None, df_fractions < _MIN_DF_FRACTION),
            ("leverage", self._has_leverage_point()),
            (None, _is_negligible(self.fit)),
            *(
                (kind, is_significant & (best_indexes == index))
                for index, kind in enumerate(scores)
            ),
            *(("serial", test.p_value < SIGNIFICANCE_LEVEL) for test in serial_tests),
            (None, np.ones(len(df_fractions), bool)),
        ]
        selected = np.argmax([applies for _, applies in candidates], axis=0).tolist()
        kinds = (candidates[index][0] for index in selected)
        return {fit_index: kind for fit_index, kind in enumerate(kinds) if kind}

    def _adjust_scores(self, df_fractions: Floats) -> dict[str, Floats]:
        """Return each model's score under autocorrelation, or −∞ if it is not significant."""
        scores = {}
        for kind, alternative in self.alternatives.items():
            score = alternative.score
            if test := self.cross_series:  # Two drifting series can form any shape by chance.
                score = score / np.where(test.is_significant, test.rule.factor, 1)
            scores[kind] = np.where(score * df_fractions**2 > MIN_SCORE, score, -np.inf)
        if self.serial and self.serial.is_significant.any():
            return self._add_autocorrelation_scores(scores, self.serial.is_significant)
        return scores

    def _add_autocorrelation_scores(
        self, scores: dict[str, Floats], is_serial: Mask
    ) -> dict[str, Floats]:
        """Add the score of AR(1) errors to each model, which must then exceed AR(1) alone."""
        sample, adjusted_scores = self.sample, {}
        ar1_score = alternative_models.score_autocorrelation(sample, sample.e)
        is_serial = is_serial & (ar1_score > MIN_SCORE)
        is_other = sample.data.row_ids != sample.fits.broadcast(
            self.alternatives["outlier"].location
        )
        others = BatchedRegression(sample.data._replace(w=sample.w * is_other)).e * is_other
        for kind, score in scores.items():
            residuals = others if kind == "outlier" else self.alternatives[kind].residuals
            added_score = (
                0
                if residuals is None
                else alternative_models.score_autocorrelation(sample, residuals)
            )
            adjusted_scores[kind] = score + np.where(is_serial, added_score, 0)
        return adjusted_scores | {"serial": np.where(is_serial, ar1_score + MIN_SCORE, -np.inf)}

    def _may_be_rounding(self, scores: Floats) -> Mask:
        fits, is_rounding = (
            self.fit.fits,
            (self.fit.n <= _MAX_POINTS_FOR_ROUNDING) & (scores > MIN_SCORE),
        )
        largest = fits.max(abs(self.fit.e))
        for fit_index in np.flatnonzero(is_rounding).tolist():
            (*_, low, high), (_, unit, _) = self.chunk.lines[fit_index].sums[2:]
            normalized_y = self.fit.data.y[fits.starts[fit_index] :][
                : fits.sizes[fit_index]
            ].tolist()
            step = math.gcd(unit, low, *(round(Fraction(y) * (high - low)) for y in normalized_y))
            is_rounding[fit_index] = largest[fit_index] < step / (high - low)
        return is_rounding

    @cached_property
    def _leverage(self) -> Floats:
        return alternative_models.evaluate_sample(self.fit, self.points)[2]

    def _has_leverage_point(self) -> Mask:
        """Return which fits have a leverage point. A dilution series is exempt."""
        fits = self.points.fits
        has_leverage = (fits.max(self._leverage) > _HIGH_LEVERAGE) & (self.fit.n >= 5)
        has_leverage &= not self.chunk.lines[0].model.weighting
        for fit_index in np.flatnonzero(has_leverage).tolist():
            x = (
                self.points.data.x[fits.starts[fit_index] :][: fits.sizes[fit_index]]
                - self.chunk.zeros[0][fit_index]
            )
            sizes = np.unique(abs(x[x != 0]))
            has_leverage[fit_index] = (
                len(sizes) < 3 or sizes[-2] <= 10 * sizes[0] or sizes[-1] > 20 * sizes[-2]
            )
        return has_leverage

    def get_cycles(self) -> dict[int, str]:
        """Return the cycle of each fit whose diagnostic is seasonality."""
        seasonal = (fit_index for fit_index, kind in self.kinds.items() if kind == "season")
        return {
            fit_index: SEARCHED_CYCLES[int(self.alternatives["season"].location[fit_index])]
            for fit_index in seasonal
        }

    def build_variance_function(self, fit_index: int) -> VarianceFunction | None:
        alternative, (low, high) = (
            self.alternatives["uneven_scatter"],
            self.chunk.lines[fit_index].sums.x_range,
        )
        if not math.isfinite(alternative.size[fit_index]):
            return None
        return VarianceFunction(
            VARIANCE_FORMS[int(alternative.location[fit_index])],
            low,
            high - low,
            float(alternative.size[fit_index]),
        )

    def build_diagnostic(self, fit_index: int, kind: str) -> Diagnostic:
        diagnostic = self._measure(fit_index, kind, self.chunk.lines[fit_index])
        if kind == "season":
            diagnostic = diagnostic._replace(
                cycle=SEARCHED_CYCLES[int(self.alternatives["season"].location[fit_index])]
            )
        row_id = int(self.alternatives["outlier"].location[fit_index])
        if (
            row_id != diagnostic.row_id
            and (p := self._compute_outlier_p(fit_index)) < _GROSS_OUTLIER_P
        ):
            return diagnostic._replace(outlier=(row_id, p))
        return diagnostic

    def _compute_outlier_p(self, fit_index: int) -> float:
        """Return Bonferroni's p of the largest studentized residual, as `check` gives it."""
        fraction, df = (
            float(self.outlying.rss_fraction[fit_index]),
            float(self.fit.df[fit_index]) - 1,
        )
        t = math.sqrt(df * fraction / (1 - fraction)) if fraction < 1 else math.inf
        p = student.compute_two_sided_p(t, df) if t < math.inf else 0.0
        return p * float(self.fit.n[fit_index])

    def find_single_point_shapes(self) -> list[int]:
        """Return the fits whose curve or break disappears without their most outlying point."""
        indexes = [
            index
            for index, kind in self.kinds.items()
            if kind in ("curve", "break") and self.alternatives["outlier"].score[index] > MIN_SCORE
        ]
        if not indexes:
            return []
        data = self.sample.data
        is_kept = np.isin(data.fits.to_codes(), indexes)
        is_kept &= data.row_ids != data.fits.broadcast(self.alternatives["outlier"].location)
        refit = BatchedRegression(data.select(is_kept))
        scores = np.maximum(
            alternative_models.fit_curve(refit).score, alternative_models.fit_break(refit).score
        )
        return list(compress(indexes, (scores <= MIN_SCORE) | _is_negligible(refit)))

    def _measure(self, fit_index: int, kind: str, line: LineFit) -> Diagnostic:
        if kind == "serial":
            tests = filter(None, (self.serial, self.cross_series))
            test = min(tests, key=lambda test: test.p_value[fit_index])
            correlation = float(test.correlation[fit_index])
            finite_correlation = correlation if math.isfinite(correlation) else None
            return Diagnostic(
                kind, float(test.batch_ratio[fit_index]), correlation=finite_correlation
            )
        if kind == "leverage":
            return Diagnostic(kind, row_id=self._leverage_row_ids[fit_index])
        if kind == "uneven_scatter":
            return self._measure_heteroscedasticity(fit_index)

        alternative, (x_low, x_high), (y_low, y_high) = self.alternatives[kind], *line.sums.ranges
        diagnostic = Diagnostic(kind, float(alternative.size[fit_index]) * float(y_high - y_low))
        if alternative.slope_change is not None:
            change = (
                Fraction(alternative.slope_change[fit_index]) * (y_high - y_low) / (x_high - x_low)
            )
            diagnostic = diagnostic._replace(slope=line.slope + change)
        if kind == "outlier":
            return diagnostic._replace(
                row_id=int(alternative.location[fit_index]),
                is_influential=self._is_influential[fit_index],
            )
        if kind == "season":
            return diagnostic
        (low, high, *_), unit = line.sums.bounds, line.sums.denominators[0]
        return diagnostic._replace(
            x=Fraction(low + round(Fraction(alternative.location[fit_index]) * (high - low)), unit)
        )

    @cached_property
    def _leverage_row_ids(self) -> list[int]:
        assert self.row_ids is not None
        return list(self.row_ids[self.points.fits.argmax(self._leverage)].tolist())

    @cached_property
    def _is_influential(self) -> list[bool]:
        fit, worst = self.fit, self.outlying
        # The slope's variance without the point.
        variance = fit.rss * (1 - worst.rss_fraction) / (fit.df - 1) / fit.sxx
        return list((4 * worst.slope_change**2 > variance).tolist())

    @cached_property
    def _sd_by_third(self) -> list[Floats]:
        return alternative_models.compute_sd_by_third(self.sample)

    def _measure_heteroscedasticity(self, fit_index: int) -> Diagnostic:
        """Compare the outer thirds, unless the variance function has its minimum in the middle."""
        sizes = {
            third: deviations[fit_index]
            for third, deviations in enumerate(self._sd_by_third)
            if deviations[fit_index] >= 0
        }
        if (
            len(sizes) == 3
            and not VARIANCE_FORMS[
                int(self.alternatives["uneven_scatter"].location[fit_index])
            ].centre
            % 1
        ):
            del sizes[1]
        lowest_third, *_, highest_third = sorted([*sizes, *sizes], key=sizes.__getitem__)
        return Diagnostic(
            "uneven_scatter",
            float(sizes[highest_third] / sizes[lowest_third]),
            thirds=(highest_third, lowest_third),
        )


def _is_negligible(fit: BatchedRegression) -> Mask:
    return fit.rss < _NEGLIGIBLE_SD**2 * fit.fits.sum(fit.w)
