"""The rows of `linfit check`: five specification tests for each fit."""

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from linfit.diagnostics.retained_points import SeriesKind
from linfit.diagnostics.specification_tests import CHECK_NAMES, CheckResult, run_checks
from linfit.fitting.points import ROW_IDS_PER_SERIES
from linfit.notices import Notice, NoticeCode
from linfit.pipeline.fit import FitResult, Record


class CheckRow(NamedTuple):
    """The result of one test of one fit."""

    fit: FitResult
    name: str
    check: CheckResult
    line: int | None  # The line number of the outlier.
    notices: Sequence[Notice]

    @property
    def label(self) -> str:
        return self.fit.label

    def to_record(self, _: Iterable[str] | None = None) -> Record:
        check, fit = self.check, self.fit
        return {
            "check": self.name,
            "statistic": None if check.statistic == math.inf else check.statistic,
            "p_value": check.p_value,
            "line": self.line,
            "failed": check.has_failed,
            "group": fit.group,
            "notes": [*self.notices, *filter(None, [fit.advice])],
            "file": fit.file,
            "y_column": fit.y_column,
            "finding": fit.finding,
        }


def run_fit_checks(fit: FitResult) -> dict[str, CheckResult]:
    if fit.line is None or fit.point_set.points is None:
        return dict.fromkeys(CHECK_NAMES, CheckResult(skip_reason=Notice(NoticeCode.NO_LINE)))
    if fit.line.residual_summary is None:
        return dict.fromkeys(
            CHECK_NAMES, CheckResult(skip_reason=Notice(NoticeCode.CHECKS_NEED_LEAST_SQUARES))
        )
    return run_checks(fit.line, fit.point_set.points, fit.point_set.series is SeriesKind.TIME)


def generate_check_rows(fits: Sequence[FitResult]) -> Iterator[CheckRow]:
    """One misspecification fails several tests, so only the diagnostic gives advice."""
    for fit in fits:
        for name, check in run_fit_checks(fit).items():
            notices = [check.skip_reason] if check.skip_reason else []
            if check.statistic == math.inf:
                notices.append(Notice(NoticeCode.INFINITE_STATISTIC))
            if check.has_failed:
                notices.append(Notice(NoticeCode.CHECK_FAILED, check=name))
            line = None
            if check.point_index is not None and fit.point_set.points:
                line = int(fit.point_set.points.lines[check.point_index]) % ROW_IDS_PER_SERIES
            yield CheckRow(fit, name, check, line, notices)
