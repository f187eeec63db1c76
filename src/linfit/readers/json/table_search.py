"""Finds the tables in a JSON document at any depth: lists of records or rows, and columns."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import chain, islice
from typing import Any, NamedTuple

from linfit.parsing.dates.date_format import is_any_date
from linfit.parsing.number_format import is_canonical_number
from linfit.readers.table import INDEX_NAME

KeyPath = tuple[str, ...]  # The keys that lead to a value.
JsonObject = dict[str, Any]

_MAX_DEPTH = 20
_MAX_TABLE_COUNT = 200
_MAX_SEARCHED_ITEMS = 100  # In each list or object.


class TableCandidate(NamedTuple):
    location: str  # For example, data.result[0].values.
    build_records: Callable[[], list[Any]]
    row_count: int
    has_header: bool = True
    has_index: bool = False


def find_tables(document: Any, requested: Sequence[str]) -> list[TableCandidate]:
    """Return the candidates. A table of one row counts only if there is no other."""
    if isinstance(document, dict) and (series := _match_series(document)):
        return [series]
    candidates = list(islice(_search_value(document, "", [], 0, requested), _MAX_TABLE_COUNT))
    return [candidate for candidate in candidates if candidate.row_count > 1] or candidates[:1]


def _search_value(
    value: Any, location: str, siblings: Iterable[Any], depth: int, requested: Sequence[str]
) -> Iterator[TableCandidate]:
    if depth > _MAX_DEPTH:
        return
    if isinstance(value, list):
        yield from _search_list(value, location, siblings)
        for index, item in enumerate(value[:_MAX_SEARCHED_ITEMS]):
            yield from _search_value(item, f"{location}[{index}]", [], depth + 1, requested)
    elif isinstance(value, dict) and (frame := _match_split_frame(value, location)):
        yield frame
    elif isinstance(value, dict):
        yield from _search_object(value, location, requested)
        for key, item in islice(value.items(), _MAX_SEARCHED_ITEMS):
            yield from _search_value(
                item, f"{location}.{key}" if location else key, value.values(), depth + 1, requested
            )


def _search_list(
    items: list[Any], location: str, siblings: Iterable[Any]
) -> Iterator[TableCandidate]:
    first = items[:_MAX_SEARCHED_ITEMS]
    if 2 * sum(isinstance(item, dict) for item in first) > len(first):
        yield TableCandidate(location, lambda: items, len(items))
    elif first and all(map(_is_flat, first)) and len(set(map(len, first))) == 1:
        width = len(first[0])
        name_lists = [item for item in siblings if _are_names(item) and len(item) == width]
        if _are_names(first[0]) and not _are_names(first[-1]):
            yield TableCandidate(
                location, partial(_build_records, first[0], items[1:]), len(items) - 1
            )
        elif len(name_lists) == 1:  # A sibling such as "columns" has the names for "data".
            yield TableCandidate(
                location, partial(_build_records, name_lists[0], items), len(items)
            )
        else:
            yield TableCandidate(
                location,
                partial(_build_records, list(map(str, range(width))), items),
                len(items),
                False,
            )


def _search_object(
    members: JsonObject, location: str, requested: Sequence[str]
) -> Iterator[TableCandidate]:
    lengths = Counter(len(item) for item in members.values() if _is_flat(item))
    for length in (length for length, count in lengths.items() if count > 1 or len(members) == 1):
        columns = {
            key: item for key, item in members.items() if _is_flat(item) and len(item) == length
        }
        yield TableCandidate(
            location,
            partial(_build_records, list(columns), columns.values(), is_columnar=True),
            length,
        )
    inner = list(islice(members.values(), _MAX_SEARCHED_ITEMS))
    if inner and all(
        isinstance(item, dict) and item and item.keys() == inner[0].keys() for item in inner
    ):
        are_columns = _are_columns(members, inner[0], requested or ("x", "y"))
        if are_columns is not False:
            yield TableCandidate(
                location, partial(_pivot_columns, members), len(inner[0]), has_index=True
            )
        if not are_columns:
            yield TableCandidate(
                location, partial(_build_indexed_records, members), len(members), has_index=True
            )


def _are_columns(outer: JsonObject, inner: JsonObject, requested: Sequence[str]) -> bool | None:
    """Return whether the outer keys name columns and the inner ones rows, or None if ambiguous."""
    has_names = [all(name in keys for name in requested) for keys in (outer, inner)]
    if has_names[0] != has_names[1]:
        return has_names[0]
    if _is_index(inner) or _is_index(outer):
        return _is_index(inner)
    return None if len(inner) == len(outer) else len(inner) > len(outer)


def _match_series(members: JsonObject) -> TableCandidate | None:
    if not _is_index(members) or any(isinstance(item, list | dict) for item in members.values()):
        return None
    return TableCandidate(
        "", partial(_pivot_columns, {"value": members}), len(members), has_index=True
    )


def _match_split_frame(members: JsonObject, location: str) -> TableCandidate | None:
    """Match a frame or series that pandas wrote with orient="split"."""
    if members.keys() not in ({"columns", "index", "data"}, {"name", "index", "data"}):
        return None
    names, index, rows = members.get("columns"), members["index"], members["data"]
    if not (_is_flat(index) and isinstance(rows, list) and len(rows) == len(index)):
        return None
    if not isinstance(names, list):
        names, rows = [members.get("name") or "value"], [[item] for item in rows]
    build_records = partial(_build_records, list(map(str, names)), rows)
    return TableCandidate(
        location, lambda: _append_index(index, build_records()), len(rows), has_index=True
    )


def _is_value(key: str) -> bool:
    return bool(is_canonical_number(key) or (key and is_any_date(key)))


def _is_index(members: JsonObject) -> bool:
    return bool(members) and all(map(_is_value, islice(members, _MAX_SEARCHED_ITEMS)))


def _is_flat(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and not isinstance(value[0], list | dict)


def _are_names(value: Any) -> bool:
    """Numbers are decoded as text too. So "450nm" is a name only next to one that is a word."""
    if not (_is_flat(value) and all(isinstance(item, str) for item in value)):
        return False
    numeric = [item for item in value if re.match(r"[-+]?\.?[0-9]", item)]
    return len(numeric) < len(value) and not any(map(_is_value, numeric))


def _build_records(names: list[str], rows: Iterable[Any], is_columnar: bool = False) -> list[Any]:
    """A row of the wrong length stays a list, which is later reported as invalid."""
    if is_columnar:
        return [dict(zip(names, row)) for row in zip(*rows)]
    return [
        dict(zip(names, row)) if isinstance(row, list) and len(row) == len(names) else row
        for row in rows
    ]


def _pivot_columns(columns: JsonObject) -> list[Any]:
    """Return the rows of a pandas frame in which each column maps the index to its values."""
    rows: dict[str, JsonObject] = defaultdict(dict)
    for name, column in columns.items():
        for index, value in column.items() if isinstance(column, dict) else ():
            rows[index][name] = value
    return _build_indexed_records(rows)


def _build_indexed_records(rows: Mapping[str, Any]) -> list[Any]:
    return _append_index(rows, rows.values())


def _append_index(keys: Iterable[Any], rows: Iterable[Any]) -> list[Any]:
    """Add the index as the last column."""
    return [
        row | {INDEX_NAME: row.get(INDEX_NAME, key)} if isinstance(row, dict) else row
        for key, row in zip(keys, rows)
    ]


def count_paths(records: Sequence[JsonObject]) -> Counter[KeyPath]:
    """Return the number of records that have each key path."""
    counts: Counter[KeyPath] = Counter()
    if dict not in set(map(type, chain.from_iterable(map(dict.values, records)))):
        return Counter(
            {(key,): count for key, count in Counter(chain.from_iterable(records)).items()}
        )
    for record in records:
        counts.update(_iterate_paths(record, ()))
    nested = {path[:end] for path in counts for end in range(1, len(path))}
    return Counter({path: count for path, count in counts.items() if path not in nested})


def _iterate_paths(record: JsonObject, prefix: KeyPath) -> Iterator[KeyPath]:
    for key, value in record.items():
        if isinstance(value, dict) and len(prefix) < _MAX_DEPTH:
            yield from _iterate_paths(value, (*prefix, key))
        else:
            yield *prefix, key


def extract_values(records: Sequence[JsonObject], path: KeyPath) -> list[Any]:
    values = [record.get(path[0], "") for record in records]
    for key in path[1:]:
        values = [item.get(key, "") if isinstance(item, dict) else "" for item in values]
    return values
