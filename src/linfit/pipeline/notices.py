"""Decides which notices a run gets, about its input and about its fits."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from linfit.errors import LinfitError, join_message, quote_text
from linfit.fitting.line_fit import LineFit
from linfit.fitting.model_spec import AUTO, ModelSpec
from linfit.fitting.sums import Sums
from linfit.notices import Notice, NoticeCode
from linfit.numeric.calendar import compute_season
from linfit.numeric.rounding import compute_sqrt
from linfit.parsing.column_names import normalize_name
from linfit.parsing.number_format import NumberFormat
from linfit.parsing.units import accepts_prefixes
from linfit.pipeline.accumulate import SeriesAccumulator
from linfit.pipeline.fit import FitResult
from linfit.pipeline.point_set import PointSet, Timescale
from linfit.planning.plan import FitPlan
from linfit.planning.request import FitRequest
from linfit.readers.exclusions import ExclusionCounts

_MAX_LISTED_FAILURES = 5
_MARCH = 2  # January is season 0.


def report_rows(accumulators: Sequence[SeriesAccumulator]) -> Iterator[Notice]:
    """Yield the notices on the rows of all groups. One that several series share appears once."""
    labels_by_notice = defaultdict(list)
    for accumulator in accumulators:
        total = ExclusionCounts()
        for exclusions in accumulator.exclusions.values():
            total.merge(exclusions)
        for notice in dict.fromkeys([*total.to_notices(), *accumulator.notices]):
            labels_by_notice[notice].append(accumulator.label)
    for notice, labels in labels_by_notice.items():
        yield notice if len(labels) == len(accumulators) else notice.add_labels(*labels)


def report_similar_groups(point_sets: Sequence[PointSet]) -> list[Notice]:
    group_by_key: dict[str, str] = {}
    for group in (point_set.group for point_set in point_sets if point_set.group):
        if (first := group_by_key.setdefault(normalize_name(group).rstrip("."), group)) != group:
            return [Notice(NoticeCode.SIMILAR_GROUPS, first=first, second=group)]
    return []


def report_input(
    accumulators: Sequence[SeriesAccumulator],
    request: FitRequest,
    timescale: Timescale,
    total_sums: Sums,
) -> Iterator[Notice]:
    plans = [accumulator.plan for accumulator in accumulators]
    for source in accumulators[0].empty_sources:
        yield Notice(NoticeCode.EMPTY_FILE, source=source)
    if not all(plan.table_details.has_header for plan in plans):
        yield Notice(NoticeCode.NO_HEADER)
    yield from _report_dates(timescale, total_sums)
    yield from dict.fromkeys(_report_columns(plans, request))


def _report_dates(timescale: Timescale, total_sums: Sums) -> Iterator[Notice]:
    date_format = timescale.date_format
    if not (date_format and total_sums.n):
        return
    first, last = map(timescale.format_instant, total_sums.x_range)
    if date_format.is_clock:
        yield Notice(NoticeCode.TIME_RANGE, first=first, last=last)
    elif date_format.has_time and not date_format.has_zone:
        yield Notice(NoticeCode.TIMESTAMP_RANGE, first=first, last=last, zone="UTC")
    elif date_format.zone:
        yield Notice(NoticeCode.TIMESTAMP_RANGE, first=first, last=last, zone="local time")
    else:
        yield Notice(NoticeCode.DATE_RANGE, first=first, last=last)
    if date_format.year_window:
        first_month, last_month = (compute_season(x // 1, "month") for x in total_sums.x_range)
        if last_month >= _MARCH and (first_month < _MARCH or first > last):
            yield Notice(NoticeCode.DATES_WITHOUT_YEAR)


def _report_columns(plans: Sequence[FitPlan], request: FitRequest) -> Iterator[Notice]:
    """Yield the units to which cells may have been converted, and weights given by position."""
    for plan in plans:
        for field in plan.point_fields:
            may_mix_units = isinstance(field.format, NumberFormat) and accepts_prefixes(
                field.format.affix
            )
            if field.scale != 1 or may_mix_units:
                yield Notice(NoticeCode.COLUMN_UNIT, column=field.name, unit=field.unit or "")
            elif field.date_format and field != plan.x.node and plan.source:
                yield Notice(NoticeCode.COLUMN_UNIT, column=field.name, unit="seconds")
    for text, quantity in (
        (request.weights, plans[0].weights),
        (request.sigma_x, plans[0].sigma_x),
    ):
        if text and quantity and text.isdecimal() and text != quantity.name:
            yield Notice(NoticeCode.WEIGHTS_BY_POSITION, position=text, column=quantity.name)


def report_segments(model: ModelSpec, point_sets: Sequence[PointSet]) -> list[Notice]:
    if model.steepest:
        return [Notice(NoticeCode.BONFERRONI_WINDOWS)]
    if AUTO not in model.split:
        return []
    if all(point_set.start is None for point_set in point_sets):
        return [Notice(NoticeCode.NO_BREAK)]
    return [
        Notice(
            NoticeCode.UNCORRECTED_BREAKS if model.method.is_robust else NoticeCode.PROFILED_BREAKS
        )
    ]


def report_steepest_window(fits: Sequence[FitResult]) -> list[Notice]:
    """Return the window of a single fit. A table of several fits has a column for it."""
    candidates = fits[0].point_set.notices if len(fits) == 1 else ()
    return [notice for notice in candidates if notice.code is NoticeCode.STEEPEST_WINDOW]


def report_failures(fits: Sequence[FitResult]) -> Iterator[Notice]:
    failed_fits = [fit for fit in fits if fit.point_set.failure]
    for fit in failed_fits[:_MAX_LISTED_FAILURES]:
        yield Notice(NoticeCode.LABELLED_FIT_FAILED, label=fit.label, reason=fit.point_set.failure)
    if len(failed_fits) > _MAX_LISTED_FAILURES:
        yield Notice(NoticeCode.MORE_FITS_FAILED, count=len(failed_fits) - _MAX_LISTED_FAILURES)


def build_no_fit_error(
    plan: FitPlan, fits: Sequence[FitResult], notices: Sequence[Notice]
) -> LinfitError:
    reason = (fits and fits[0].point_set.failure) or join_message("no row can be used.")
    if fits and fits[0].label:
        kind = "line" if plan.labels.group is None else "group"
        reason = join_message(f"no {kind} can be fitted. In {quote_text(fits[0].label)}, ", reason)
    if not plan.source:
        return LinfitError(reason)
    error = LinfitError(f"{plan.source}: ", reason)
    error.notices = notices
    return error


def report_fit_errors(line: LineFit, timescale: Timescale) -> list[Notice]:
    """Return the notice for one fit's record. Its field `errors` already identifies OLS errors."""
    robust = line.robust
    if not robust:
        return [Notice(NoticeCode.NO_SERIAL_ERRORS)] if line.model.errors == "serial" else []
    if not robust.ols_covariance:
        return [Notice(NoticeCode.ROBUST_ERRORS, kind=robust.kind, df=robust.df)]
    stderr = float(compute_sqrt(robust.ols_covariance.slope_variance) * timescale.unit_size)
    return [
        Notice(
            NoticeCode.ROBUST_AND_OLS_ERRORS,
            kind=robust.kind,
            df=robust.df,
            model=line.model,
            ols_stderr=stderr,
        )
    ]


def report_error_methods(fits: Sequence[FitResult], model: ModelSpec) -> Iterator[Notice]:
    """Yield each method behind the intervals of the fits once."""
    lines = {
        fit.label: fit.line
        for fit in fits
        if fit.line and (fit.line.covariance or fit.line.rank_inference)
    }
    labels_by_kind, df = defaultdict(list), None
    for label, line in lines.items():
        if line.robust:
            labels_by_kind[line.robust.kind].append(label)
            df = line.robust.df if len(fits) == 1 else None
    for kind, labels in labels_by_kind.items():
        scope = () if len(labels) == len(lines) else tuple(labels)
        yield Notice(NoticeCode.ROBUST_ERRORS, kind=kind, df=df, labels=scope)
    if not all(line.robust for line in lines.values()):
        yield Notice(
            NoticeCode.OTHER_FITS_DEFAULT_ERRORS if labels_by_kind else NoticeCode.DEFAULT_ERRORS,
            model=model,
        )
        if model.errors == "serial":
            yield Notice(NoticeCode.NO_SERIAL_ERRORS)
    if labels_by_kind:
        yield Notice(NoticeCode.INDEPENDENT_ERRORS_HINT, model=model)


def report_estimators(fits: Sequence[FitResult]) -> list[Notice]:
    return list(dict.fromkeys(notice for fit in fits if fit.line for notice in fit.line.notices))


def report_diagnostics(fits: Sequence[FitResult]) -> Iterator[Notice]:
    """Yield the advice on each kind of diagnostic once, for the first fit that has it."""
    fits_by_kind = defaultdict(list)
    for fit in fits:
        if fit.advice:
            fits_by_kind[fit.diagnostic_kind].append(fit)
    for first, *others in sorted(fits_by_kind.values(), key=len, reverse=True):
        assert first.advice
        labels = tuple(fit.label for fit in others)
        notice = (
            Notice(NoticeCode.SHARED_ADVICE, advice=first.advice, labels=labels)
            if others
            else first.advice
        )
        yield notice.add_labels(first.label)
