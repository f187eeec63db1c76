"""Patches the XML of an xlsx or ods file where calamine would misread it.

This module runs in the worker process.
"""

import io
import re
import zipfile
from datetime import datetime
lazy from xml.etree import ElementTree

from linfit.parsing import UNCACHED_FORMULA

MAX_UNPACKED_BYTES = 512 << 20

_FORMULA_CELL = (  # Some programs put a namespace prefix such as x: on each tag.
    rb'<(?P<x>\w+:|)c (?P<attributes>[^>]*?r="(?P<column>[A-Z]+)(?P<row>[0-9]+)"[^>]*)>\s*'
    rb"<(?P=x)f\b[^>]*(?:/>|>[^<]*</(?P=x)f>)\s*"
    rb"(?P<result><(?P=x)v\s*/>|<(?P=x)v>(?P<value>[^<]*)</(?P=x)v>)?\s*</(?P=x)c>"
)
_BUILT_IN_CLOCKS = rb'(<(?:\w+:)?xf [^>]*?numFmtId=")(?:18|19|20|21|45|47)"'
_ELAPSED_FORMAT_ID = b"46"  # The ID of the built-in format [h]:mm:ss.
_ODS_CELL = rb"<table:table-cell( [^>]*?)(?:/>|>(.*?)</table:table-cell>)"
_ODS_VALUE = rb' (?:office|calcext):(?:value-type|value|string-value|time-value)="[^"]*"'
_ODS_TIME = (
    rb'time-value="(-?)P(?:([0-9]+)D)?T?(?:([0-9]+)H)?(?:([0-9]+)M)?(?:([0-9]+)([.0-9]*)S)?"'
)
_SPACES = rb"<t\b[^>]*>(?:\s|\xc2\xa0)*</t>"
_TAIL_BYTES = 1 << 16
_ODS_BLANK = (
    rb'(<table:table-cell)(?: (?:office|calcext):value-type="string"| table:style-name="[^"]*")+>'
    rb"<text:p>(?:\s|<text:s\b[^>]*/>)*</text:p></table:table-cell>"
)
_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"

MergedRange = tuple[int, int, int]  # The column, first row and last row, counted from 0.


def unzip_parts(data: bytes) -> dict[str, bytes]:
    archive = zipfile.ZipFile(io.BytesIO(data))
    if sum(part.file_size for part in archive.infolist()) > MAX_UNPACKED_BYTES:
        raise MemoryError
    return {name.replace("\\", "/").lstrip("/"): archive.read(name) for name in archive.namelist()}


def zip_parts(parts: dict[str, bytes]) -> bytes:
    """Build a new archive, which also repairs inconsistent ZIP headers."""
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return data.getvalue()


def patch_parts(parts: dict[str, bytes]) -> dict[str, bytes]:
    is_stale = any(
        re.search(rb'fullCalcOnLoad="(?:1|true)"', content)
        for name, content in parts.items()
        if name.lower().endswith("workbook.xml")
    )
    patched, blank_cell = {}, _build_blank_cell_pattern(parts)
    for name, content in parts.items():
        if "worksheets/" in name.lower():
            content = _remove_trailing_blanks(content, blank_cell)
        if name == "content.xml":
            content = _convert_ods_cells(re.sub(_ODS_BLANK, rb"\1/>", content))
        elif name.lower().endswith("styles.xml"):
            content = _use_elapsed_formats(content)
        elif "worksheets/" in name.lower() and (b"<f" in content or b":f" in content):
            content = _mark_uncached_formulas(content, is_stale)
        patched[name] = content
    return patched


def get_date_epoch(parts: dict[str, bytes]) -> datetime:
    """Return the day from which the workbook counts its dates."""
    books = (content for name, content in parts.items() if name.lower().endswith("workbook.xml"))
    is_1904 = any(re.search(rb'date1904="(?:1|true)"', content) for content in books)
    return datetime(1904, 1, 1) if is_1904 else datetime(1899, 12, 30)


def _build_blank_cell_pattern(parts: dict[str, bytes]) -> bytes:
    """Return the pattern of a cell that contains only spaces."""
    strings = (
        content for name, content in parts.items() if name.lower().endswith("sharedstrings.xml")
    )
    text = next(strings, b"")
    items = re.split(rb"<si\b", text)[1:] if re.search(_SPACES, text) else []
    blanks = [
        b"%d" % index for index, item in enumerate(items) if re.match(rb">%s</si>" % _SPACES, item)
    ]
    shared = rb'|[^>]*t="s"[^>]*><v>(?:%s)</v>' % b"|".join(blanks) if blanks else b""
    return rb"<c (?:[^>]*><is>%s</is>%s)</c>" % (_SPACES, shared)


def _remove_trailing_blanks(sheet: bytes, blank_cell: bytes) -> bytes:
    """Otherwise calamine would add empty rows down to a stray space."""
    return sheet[:-_TAIL_BYTES] + re.sub(blank_cell, b"", sheet[-_TAIL_BYTES:])


def _mark_uncached_formulas(sheet: bytes, is_stale: bool) -> bytes:
    """Mark formulas without a result. If `is_stale`, also mark those in a column of zeros."""
    cells = re.finditer(_FORMULA_CELL, sheet) if is_stale else ()
    computed_columns = {cell["column"] for cell in cells if cell["value"] not in (None, b"", b"0")}

    def mark_cell(cell: re.Match[bytes]) -> bytes:
        is_placeholder = (
            is_stale and cell["value"] == b"0" and cell["column"] not in computed_columns
        )
        is_text = b't="str"' in cell["attributes"] and cell["result"]
        if is_text or (cell["value"] and not is_placeholder):
            return cell[0]
        reference = cell["column"] + cell["row"]
        return b'<c r="%s" t="inlineStr"><is><t>%s</t></is></c>' % (
            reference,
            UNCACHED_FORMULA.encode(),
        )

    return re.sub(_FORMULA_CELL, mark_cell, sheet)


def _use_elapsed_formats(styles: bytes) -> bytes:
    """Under the format h:mm, calamine returns a date for 30 hours, and 18:00 for −6 hours."""

    def replace_format(code: re.Match[bytes]) -> bytes:
        letters = set(re.sub(rb"&quot;.*?&quot;|\\.|\[.*?\]", b"", code[1]).lower())
        is_clock = letters & set(b"hs") and not letters & set(b"yd")
        return b'formatCode="[h]:mm:ss"' if is_clock and b":" in code[1] else code[0]

    styles = re.sub(rb'formatCode="([^"]*)"', replace_format, styles)
    return re.sub(_BUILT_IN_CLOCKS, rb"\g<1>" + _ELAPSED_FORMAT_ID + b'"', styles)


def _convert_ods_cells(content: bytes) -> bytes:
    if not re.search(rb"time-value=|table:formula=|value-type=\"error", content):
        return content

    def convert_cell(cell: re.Match[bytes]) -> bytes:
        attributes = cell[1]
        if b'value-type="error"' in attributes:
            text = re.sub(rb"<[^>]*>", b"", cell[2] or b"").strip()
            text = text if text.startswith(b"#") else b"#ERROR!"
        elif time := re.search(_ODS_TIME, attributes):
            days, hours, minutes, seconds = (int(part or 0) for part in time.group(2, 3, 4, 5))
            clock = b"%d:%02d:%02d" % (24 * days + hours, minutes, seconds)
            text = time[1] + clock + (time[6] or b"")
        elif b"table:formula=" in attributes and b"value-type=" not in attributes and not cell[2]:
            text = UNCACHED_FORMULA.encode()
        else:
            return cell[0]
        kept = re.sub(_ODS_VALUE, b"", attributes)
        return b'<table:table-cell%s office:value-type="string" office:string-value="%s"/>' % (
            kept,
            text,
        )

    return re.sub(_ODS_CELL, convert_cell, content, flags=re.DOTALL)


def find_ods_merged_ranges(content: bytes) -> dict[str, list[MergedRange]]:
    """Return the merged ranges of each sheet. calamine finds them only in the other formats."""
    if not re.search(rb'number-rows-spanned="(?!1")', content):
        return {}
    ranges_by_sheet: dict[str, list[MergedRange]] = {}
    for sheet in ElementTree.fromstring(content).iter(f"{_TABLE}table"):
        spans, row_number = ranges_by_sheet.setdefault(sheet.get(f"{_TABLE}name", ""), []), 0
        for row in sheet.iter(f"{_TABLE}table-row"):
            column = 0
            for cell in row:
                row_count = int(cell.get(f"{_TABLE}number-rows-spanned", 1))
                if row_count > 1:
                    spans.append((column, row_number, row_number + row_count - 1))
                column += int(cell.get(f"{_TABLE}number-columns-repeated", 1))
            row_number += int(row.get(f"{_TABLE}number-rows-repeated", 1))
    return ranges_by_sheet
