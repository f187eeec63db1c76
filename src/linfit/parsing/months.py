"""The English month names, in full and abbreviated."""

import re

MONTH_NAMES = (
    "january february march april may june july august september october november december"
).split()
MONTHS = {name[:end]: number for number, name in enumerate(MONTH_NAMES, 1) for end in (3, 9)} | {
    "sept": 9
}


def has_month_name(cell: str) -> bool:
    return not MONTHS.keys().isdisjoint(re.findall("[a-z]+", cell[:100].lower()))
