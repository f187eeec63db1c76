"""The table of `check`."""

import math
from collections.abc import Iterable

from linfit.diagnostics import SIGNIFICANCE_LEVEL
from linfit.diagnostics.specification_tests import CHECK_NAMES
from linfit.output.formatting import adapt_symbols, build_text_columns, format_number, format_p
from linfit.output.heading import print_footer, print_heading
from linfit.pipeline.run_result import RunResult
from linfit.reports.check import CheckRow
lazy from linfit.output.console import ReportConsole

_STATISTIC_SYMBOLS = dict(zip(CHECK_NAMES, ("F", "F", "t", "χ²", "d")))
_FAILED = "FAILED"


def print_checks(console: ReportConsole, results: RunResult, checks: Iterable[CheckRow]) -> None:
    print_heading(console, results)
    header, checks = ["check", "statistic", "p", f"at p < {SIGNIFICANCE_LEVEL}"], list(checks)
    rows = [_format_row(check_row, console.digits) for check_row in checks]
    if results.names.label_heading:
        header.insert(0, results.names.label_heading)
        rows = [[check_row.label, *row] for check_row, row in zip(checks, rows)]
    console.print_table(
        build_text_columns(*header), rows, lambda row: "bold red" * (row[-1] == _FAILED)
    )
    notices = dict.fromkeys(notice for check_row in checks for notice in check_row.notices)
    print_footer(console, results._replace(error_notices=()), notices)


def _format_row(check_row: CheckRow, digits: int) -> list[str]:
    check, name = check_row.check, check_row.name.replace("_", " ")
    if check_row.line:
        name += f", line {check_row.line}"
    if check.p_value is None:
        return [name, "-", "-", "not made"]
    is_infinite = check.statistic == math.inf
    statistic = "inf" if is_infinite else format_number(check.statistic, min(digits, 4))
    return [
        name,
        adapt_symbols(f"{_STATISTIC_SYMBOLS[check_row.name]} = {statistic}"),
        format_p(check.p_value, min(digits, 2), is_exact=is_infinite),
        _FAILED if check.has_failed else "passed",
    ]
