"""Local time within a batch, which is each row's instant plus its UTC offset."""

from fractions import Fraction

from linfit.numeric.array_types import Mask
from linfit.numeric.calendar import compute_season
from linfit.numeric.label_array import LabelArray
from linfit.numeric.rational_array import RationalArray, Relation
from linfit.parsing.dates.utc_offsets import LocalTime
from linfit.parsing.fields import Field
from linfit.readers.batch import Batch


def to_local_times(batch: Batch, instants: RationalArray, offsets: Field | None) -> RationalArray:
    return instants.add(batch.columns[offsets].numbers) if offsets else instants


def compare_field(batch: Batch, field: Field, relation: Relation, bound: Fraction) -> Mask:
    """Compare the values with `bound`. A bound without a zone is in each row's local time."""
    offsets = field.offset_field if isinstance(bound, LocalTime) else None
    return to_local_times(batch, batch.columns[field].numbers, offsets).compare(relation, bound)


def compute_calendar_seasons(local: RationalArray, cycle: str) -> LabelArray:
    return LabelArray.from_integers(compute_season(local.floor(), cycle))
