"""Opens a workbook's sheets as text tables, so that the same layout rules apply."""

import json
import os
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial

from linfit.errors import LinfitError, escape_text, format_list, quote_text
from linfit.parsing.read_options import ReadOptions
from linfit.readers.delimited.reader import open_text_table
from linfit.readers.encoding import TextSource
from linfit.readers.excel import worker as sheet_worker
from linfit.readers.excel.xml_patches import MAX_UNPACKED_BYTES, MergedRange
from linfit.readers.source import FileStream, Stream
from linfit.readers.table import Table

# The worker uses this process's sys.path, so it never imports from the working directory.
_WORKER_SCRIPT = (
    "import os, runpy, sys; sys.path[:] = sys.argv.pop(1).split(os.pathsep); "
    f"runpy.run_module('{sheet_worker.__name__}', run_name='__main__')"
)


def open_sheets(
    source: Stream, options: ReadOptions, stack: ExitStack
) -> dict[str, Callable[[], Table]]:
    """Return an opener for the sheet that --sheet selects, or for each visible sheet, by name."""
    text = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
    arguments = [options.decimal or ".", *([] if options.sheet is None else [options.sheet])]
    worker = subprocess.run(
        [
            sys.executable,
            "-P",
            "-c",
            _WORKER_SCRIPT,
            os.pathsep.join(filter(None, sys.path)),
            *arguments,
        ],
        stdin=source.to_file(),
        stdout=text,
        stderr=subprocess.PIPE,
    )
    report = worker.stderr.decode(errors="replace").strip()
    if worker.returncode == 0:
        index = json.loads(report.splitlines()[-1])
    else:
        is_large = any(word in report for word in ("alloc", "capacity", "MemoryError"))
        index = {"problem": "large" if is_large else "damaged", "detail": report[-80:]}
    if "problem" in index:
        raise _build_workbook_error(source.name, index["problem"], index.get("detail", ""))
    if not index["sizes"]:
        names = format_list(
            [f"{number} {quote_text(name)}" for number, name in enumerate(index["names"], 1)]
        )
        subject = "visible sheet" if options.sheet is None else f"sheet {quote_text(options.sheet)}"
        raise LinfitError(f"{source.name} has no {subject}. Give --sheet one of: {names}.")
    options = options._replace(delimiter="\t", encoding="utf-8")
    sheets: dict[str, Callable[[], Table]] = {}
    start, are_several = 0, len(index["names"]) > 1
    for name, size in index["sizes"].items():
        title = f"{source.name}, sheet {quote_text(name)}" if are_several else source.name
        sheet_stream = FileStream(title, text, start, size)
        sheets[quote_text(name)] = partial(
            _open_sheet, sheet_stream, options, stack, are_several, index["merged"][name]
        )
        start += size
    return sheets


def _open_sheet(
    source: Stream,
    options: ReadOptions,
    stack: ExitStack,
    has_sibling_tables: bool,
    spans: list[MergedRange],
) -> Table:
    table = open_text_table(TextSource(source, options), options, stack)
    table.has_stored_numbers, table.has_sibling_tables = True, has_sibling_tables
    first_data_row = table.text.first_line + table.layout.start - 1
    merged: dict[int, set[int]] = defaultdict(set)
    for column, first_row, last_row in spans:
        if first_row >= first_data_row and not options.transpose:
            merged[column].update(range(first_row + 2, last_row + 2))  # Line numbers count from 1.
    table.merged_lines = dict(merged)
    return table


def _build_workbook_error(name: str, problem: str, detail: str = "") -> LinfitError:
    if problem == "archive":
        return LinfitError(f"{name} is an archive, not a workbook. Unpack it, or save it as CSV.")
    if problem == "encrypted":
        return LinfitError(f"{name} is encrypted. Save a copy without the password.")
    if problem == "large":
        return LinfitError(
            f"{name} exceeds the limit for a workbook: {MAX_UNPACKED_BYTES >> 20} MiB unpacked, "
            f"and {sheet_worker.MAX_CELL_COUNT:,} cells from A1 to a sheet's last. Save the sheet "
            "as CSV."
        )
    return LinfitError(
        f"{name} is damaged, encrypted or not a workbook ({escape_text(detail)}). Save it as CSV."
    )
