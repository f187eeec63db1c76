"""Converts columns that must be comparable to one unit and one time zone, or raises an error."""

from linfit.errors import LinfitError, quote_text
from linfit.expressions.parser import Node, Operation, collect_fields, map_fields
from linfit.parsing.column_names import strip_bracket
from linfit.parsing.dates.date_format import DateFormat
from linfit.parsing.fields import Field
from linfit.parsing.number_format import NumberFormat
from linfit.parsing.units import (
    are_channel_letters,
    compute_conversion_factor,
    find_ambiguous_mega,
    is_known_unit,
)
from linfit.planning.plan import Quantity

# A temperature difference has the same value in each of these units.
_KELVIN_SIZED_UNITS = frozenset({"K", "°C", "C"})


def _has_certain_unit(field: Field) -> bool:
    is_in_cells = isinstance(field.format, NumberFormat) and bool(field.format.affix)
    return is_in_cells or is_known_unit(field.unit or "")


def _convert_field(field: Field, reference: Field, hint: str) -> Field:
    """Return the field in the unit of `reference`, if both units are known."""
    unit, reference_unit = field.unit or "", reference.unit or ""
    if ambiguous_unit := find_ambiguous_mega(unit, reference_unit):
        raise LinfitError(
            f"{quote_text(field.name)} must agree with {quote_text(reference.name)}, but "
            f"{ambiguous_unit} could be mega or milli. Write both in one unit."
        )
    if unit and reference_unit and (factor := compute_conversion_factor(unit, reference_unit)):
        return field._replace(unit=reference_unit, scale=field.scale * factor)
    if (
        _has_certain_unit(field)
        and _has_certain_unit(reference)
        and not are_channel_letters(unit, reference_unit)
    ):
        raise LinfitError(
            f"{quote_text(field.name)} is in {quote_text(unit)}, and {quote_text(reference.name)} "
            f"in {quote_text(reference_unit)}, so their units differ. {hint}"
        )
    return field


def convert_units(quantity: Quantity, reference: Quantity) -> Quantity:
    if len(quantity.fields) != len(reference.fields):
        return quantity
    references, hint = dict(zip(quantity.fields, reference.fields)), "Write both in one unit."
    node = map_fields(quantity.node, lambda field: _convert_field(field, references[field], hint))
    if node == quantity.node:
        return quantity
    return quantity._replace(
        node=node, unit=node.unit if isinstance(node, Field) else reference.unit
    )


def align_for_pooling(quantity: Quantity, reference: Quantity | None, source: str) -> Quantity:
    """Return the quantity in the unit and time zone of the first pooled input."""
    if reference is None:
        return quantity
    value_format, reference_format = quantity.format, reference.format
    if isinstance(value_format, DateFormat) and isinstance(reference_format, DateFormat):
        if (
            value_format.is_clock != reference_format.is_clock
            or value_format.year_window
            or reference_format.year_window
        ):
            raise LinfitError(
                f"--pool: {quote_text(quantity.name)} cannot join {quote_text(reference.name)} of "
                "the first set, because only one has dates, or their dates have no year."
            )
        if {value_format.has_zone, reference_format.has_zone} == {True, False}:
            raise LinfitError(
                f"--pool: the times of {source} have {'a' if value_format.has_zone else 'no'} time "
                "zone, unlike those of the first set. Give every time its zone, or none."
            )
        return _replace_format(quantity, value_format._replace(zone=reference_format.zone))
    return convert_units(quantity, reference)


def align_term_units(node: Node) -> Node:
    """Convert columns that are directly added or subtracted to the unit of the first."""
    if not isinstance(node, Operation):
        return node
    operands = tuple(map(align_term_units, node.operands))
    if node.name in ("+", "-"):
        left, right = operands
        if (first := get_first_term(left)) and get_first_term(right):
            hint = "To add them as they stand, multiply one by 1.0."
            operands = left, map_fields(right, lambda field: _convert_field(field, first, hint))
    return Operation(node.name, operands)


def get_first_term(node: Node) -> Field | None:
    """Return the first column of a formula that only adds and subtracts."""
    return collect_fields(node)[0] if _is_sum(node) and collect_fields(node) else None


def _is_sum(node: Node) -> bool:
    if isinstance(node, Operation):
        return node.name in ("+", "-") and all(map(_is_sum, node.operands))
    return True


def convert_sigma_unit(sigma: Quantity, owner: Field | None, option_name: str) -> Quantity:
    """Convert a sigma column to the unit of `owner`, if given. A sigma in percent is an error."""
    field = sigma.node
    if not isinstance(field, Field):
        return sigma
    if field.unit == "%" and (owner is None or owner.unit != "%"):
        raise LinfitError(
            f'{option_name}: {quote_text(sigma.name)} is in "%", and its value is not. '
            "Convert it with a formula, as in 'y*err/100'."
        )
    if owner is None or {field.unit, owner.unit} <= _KELVIN_SIZED_UNITS:
        return sigma
    if field.name == f"u({strip_bracket(owner.name)})":  # The T of u(T) is a column, not tesla.
        return sigma._replace(node=field._replace(unit=None), unit=None)
    return sigma._replace(
        node=_convert_field(field, owner, f"Convert it with a formula in {option_name}.")
    )


def inherit_calendar(quantity: Quantity, fitted: Quantity) -> Quantity:
    """Complete the format of prediction dates with the fit's order, year window and zone."""
    value_format, fitted_format = quantity.format, fitted.format
    if not (isinstance(value_format, DateFormat) and isinstance(fitted_format, DateFormat)):
        return quantity
    window, zone = (
        value_format.year_window and fitted_format.year_window,
        fitted_format.zone if value_format.has_zone else None,
    )
    return _replace_format(
        quantity,
        value_format._replace(
            order=value_format.order or fitted_format.order, year_window=window, zone=zone
        ),
    )


def _replace_format(quantity: Quantity, date_format: DateFormat) -> Quantity:
    return quantity._replace(
        node=map_fields(quantity.node, lambda field: field._replace(format=date_format))
    )
