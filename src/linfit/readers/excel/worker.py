"""Writes a workbook's sheets as tab-separated text. It runs as a separate process.

calamine holds a sheet as a dense array, and aborts if it cannot allocate it. This process limits
its memory, so that the parent can report the abort. Only Linux enforces the limit.

The workbook is read from stdin, and the text is written to stdout. An index or an error is written
to stderr as JSON. The arguments are the decimal separator and, optionally, a sheet.
"""

import io
import json
import sys
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from typing import Any

lazy import python_calamine as calamine

from linfit.readers.excel import xml_patches

_MAIN_PARTS = ("workbook.xml", "workbook.bin", "content.xml")
MAX_MEMORY_BYTES = 1 << 30
MAX_CELL_COUNT = 10_000_000
_MAX_DURATION = timedelta(days=20_000)


def _format_cell(cell: Any, separator: str, epoch: datetime) -> str:
    if isinstance(cell, float):
        text = repr(cell).removesuffix(".0")
        return text if separator == "." else text.replace(".", separator)
    if isinstance(cell, str):
        text = cell if cell.isprintable() else " ".join(cell.split())
        return '"' + text.replace('"', '""') + '"' if '"' in text else text
    if isinstance(cell, bool):
        return str(cell).upper()
    if isinstance(cell, timedelta) and cell > _MAX_DURATION:
        # This is a full timestamp, of which the sheet shows only the time.
        return str(epoch + cell)
    if isinstance(cell, timedelta):
        minutes, remainder = divmod(abs(cell), timedelta(minutes=1))
        clock = (
            f"{minutes // 60}:{minutes % 60:02}:{remainder.seconds:02}.{remainder.microseconds:06}"
        )
        sign = "-" if cell < timedelta() else ""
        return sign + clock.removesuffix(".000000")
    # An error such as #DIV/0!, a date, a time or an integer.
    return str(getattr(cell, "value", cell))


def _match_sheets(names: list[str], requested: str) -> list[str]:
    """Return the sheets that have this name, or else this number."""
    matches = [name for name in names if name.strip().lower() == requested.strip().lower()]
    return matches or [name for index, name in enumerate(names, 1) if str(index) == requested]


def _write_sheet(sheet: Any, separator: str, epoch: datetime, is_patched: bool) -> int:
    """Return the number of bytes written."""
    if (sheet.total_height + 1) * (sheet.total_width + 1) > MAX_CELL_COUNT:
        raise MemoryError
    size = 0
    rows = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    for row in rows if is_patched else _restore_long_durations(rows):
        line = "\t".join([_format_cell(cell, separator, epoch) for cell in row]) + "\n"
        if line[0] == "#" and isinstance(row[0], str) and '"' not in row[0]:
            if any(isinstance(cell, float | int) for cell in row):
                # Quotes keep an ID such as #2 from being read as a comment.
                label, tab, remainder = line.partition("\t")
                line = f'"{label}"{tab}{remainder}'
        size += sys.stdout.buffer.write(line.encode(errors="backslashreplace"))
    return size


def _restore_long_durations(rows: list[list[Any]]) -> list[list[Any]]:
    """In an xls file, calamine returns 30:00 as a date in the first days of 1900."""
    time_columns = {
        index for row in rows for index, cell in enumerate(row) if isinstance(cell, time)
    }
    for row in rows:
        for index in time_columns:
            if isinstance(cell := row[index], date) and cell.year == 1900 and cell.month < 3:
                row[index] = datetime(*cell.timetuple()[:6]) - datetime(1899, 12, 31)
    return rows


def _list_merged_ranges(sheet: Any) -> list[xml_patches.MergedRange]:
    ranges = sheet.merged_cell_ranges or []
    return [
        (column, first_row, last_row)
        for (first_row, column), (last_row, _) in ranges
        if last_row > first_row
    ]


def _write_sheets(data: bytes, separator: str, requested: str | None) -> dict[str, Any]:
    parts = xml_patches.unzip_parts(data) if data.startswith(b"PK") else {}
    if parts and not any(name.lower().endswith(_MAIN_PARTS) for name in parts):
        return {"problem": "archive"}
    if parts:
        data = xml_patches.zip_parts(xml_patches.patch_parts(parts))
    is_ods, epoch = "content.xml" in parts, xml_patches.get_date_epoch(parts)
    merged = xml_patches.find_ods_merged_ranges(parts["content.xml"]) if is_ods else {}
    del parts
    book = calamine.CalamineWorkbook.from_filelike(io.BytesIO(data))
    sheets = [
        metadata
        for metadata in book.sheets_metadata
        if metadata.typ == calamine.SheetTypeEnum.WorkSheet
    ]
    names = [sheet.name for sheet in sheets]
    selected = [
        metadata.name
        for metadata in sheets
        if metadata.visible == calamine.SheetVisibleEnum.Visible
    ]
    sizes = {}
    for name in selected if requested is None else _match_sheets(names, requested):
        sheet = book.get_sheet_by_name(name, load_merged_cells=not is_ods)
        sizes[name] = _write_sheet(sheet, separator, epoch, is_patched=data.startswith(b"PK"))
        merged[name] = merged.get(name, []) if is_ods else _list_merged_ranges(sheet)
    return {"names": names, "sizes": sizes, "merged": merged}


def _convert_workbook(separator: str, requested: str | None = None) -> dict[str, Any]:
    data = sys.stdin.buffer.read()
    if not data.startswith(b"PK") and "EncryptedPackage".encode("utf-16-le") in data:
        return {"problem": "encrypted"}  # calamine would report an unknown format.
    try:
        return _write_sheets(data, separator, requested)
    except calamine.PasswordError:
        return {"problem": "encrypted"}
    except MemoryError:
        return {"problem": "large"}
    except Exception as error:
        return {"problem": "large" if "limit" in str(error) else "damaged", "detail": str(error)}


if __name__ == "__main__":
    with suppress(ImportError, ValueError, OSError):
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_AS, (MAX_MEMORY_BYTES, MAX_MEMORY_BYTES))
    with open(sys.stdout.fileno(), "w", 1 << 16, closefd=False) as sys.stdout:
        index = _convert_workbook(*sys.argv[1:])
    print("\n" + json.dumps(index), file=sys.stderr)
