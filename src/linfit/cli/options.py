"""The options that several commands share."""

import re
from decimal import Decimal
from fractions import Fraction

import click

from linfit.cli.command import build_callback, combine_decorators, create_option_group
from linfit.errors import CellError, quote_text
from linfit.estimators.model_options import ERROR_KINDS, LOG_AXES
from linfit.estimators.registry import METHODS, list_supporting_methods
from linfit.parsing.dates.date_format import TIME_UNIT_SECONDS
from linfit.parsing.dates.grammar import DATE_ORDERS, translate_pattern
from linfit.parsing.number_format import ARGUMENT_FORMAT
from linfit.planning.conditions import parse_comparisons

_DELIMITERS = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";", "pipe": "|"}


def parse_decimal(text: str) -> Decimal:
    try:
        return Decimal(str(ARGUMENT_FORMAT.parse(text.strip())))
    except CellError:
        raise ValueError(
            f"{quote_text(text)} is not a finite number such as 0.25 or 1e-3."
        ) from None


def _parse_fraction(text: str) -> Fraction:
    return Fraction(parse_decimal(text))


def _validate_condition(text: str) -> str:
    if not any(parse_comparisons(text)):
        raise ValueError("give a name, one of = != < <= > >=, and a value. Put it in quotes.")
    return text


def _parse_delimiter(text: str) -> str:
    delimiter = _DELIMITERS.get(text.lower(), text)
    if len(delimiter) != 1 or delimiter in '"\r\n\0.-' or delimiter.isalnum():
        raise ValueError(
            "give one character that cannot occur in a number, or the word tab or space."
        )
    return delimiter


def _validate_encoding(name: str) -> str:
    try:
        b"1".decode(name, "backslashreplace")
    except LookupError, UnicodeError:
        raise ValueError(f"{name!r} is not a known text encoding; try utf-8 or cp1252.") from None
    return name


def _parse_date_format(text: str) -> str:
    if text.lower() in (*DATE_ORDERS, "none", "epoch"):
        return text.lower()
    if "%" not in text:
        raise ValueError("give dmy, mdy, ymd, epoch, none, or a pattern such as %d/%m/%Y.")
    translate_pattern(text)
    return text


def _parse_line_range(text: str) -> tuple[int, int | None]:
    if match := re.fullmatch(r"([0-9]*):([0-9]*)", text.strip()):
        first, last = int(match[1] or 1), int(match[2]) if match[2] else None
        if first >= 1 and (last is None or last >= first):
            return first, last
    raise ValueError("give FIRST:LAST, counting from 1, as in 5:20, 5: or :20.")


def _parse_x_range(text: str) -> tuple[str, str]:
    low, dots, high = (part.strip() for part in text.partition(".."))
    if not (dots and (low or high)) or "..." in text:
        raise ValueError("give LO..HI, as in 0..10, 5.. or ..2027-06-30.")
    return low, high


def _add_methods(name: str, text: str) -> str:
    return f"{text} It needs the method {list_supporting_methods(name)}."


_columns, _rows = create_option_group("Columns"), create_option_group("Rows")
_model, _uncertainty = create_option_group("Model"), create_option_group("Uncertainty")
_reading, _output = create_option_group("Reading the file"), create_option_group("Output")

# fmt: off
data_options = combine_decorators(
    click.argument("files", metavar="[FILE]...", nargs=-1,
                   type=click.Path(readable=False, allow_dash=True)),
    _columns("-x", metavar="COL",
             help="The x column: a name, a number from 1, or a formula such as '1/(T+273.15)'."),
    _columns("-y", "ys", metavar="COL", multiple=True,
             help="The y column or formula. Repeat it, or give a range: A1..H12."),
    _columns("--x-index", is_flag=True, help="Use the row number as x."),
    _columns("--by", metavar="COL", help="Fit a line for each label in this column."),
    _columns("--pool", is_flag=True, help="Fit one line to all files and all y columns."),
    _rows("--where", metavar="COND", multiple=True, callback=build_callback(_validate_condition),
          help="Keep rows such as 'type=Standard' or 'dose<5'. Repeatable."),
    _rows("--x-range", metavar="LO..HI", callback=build_callback(_parse_x_range),
          help="Keep only these x. Either end may be left out."),
    _rows("--drop", metavar="LINE", multiple=True, type=int,
          help="Leave out this line. Repeatable."),
    _rows("--na", metavar="TEXT", multiple=True,
          help="Treat TEXT as missing. Repeatable. Give none to fit codes such as -999."),
    _rows("--fill", metavar="COL", multiple=True,
          help="Fill this column's blanks with the value above them. Repeatable."),
    _rows("--skip-bad", is_flag=True, help="Skip and count unreadable rows instead of stopping."),
    _model("--method", metavar="NAME", type=click.Choice(list(METHODS)), default="least-squares",
           help=f"The fitting method: {', '.join(METHODS)}.  [default: least-squares]"),
    _model("--through-origin", is_flag=True,
           help=_add_methods("through-origin", "Fix the intercept at 0.")),
    _model("--log", type=click.Choice(LOG_AXES), help="Fit the natural log of x, y or both."),
    _model("--weights", metavar="COL",
           help=_add_methods("weights", "A column of weights (1/variance), 1/x or 1/x^2.")),
    _model("--sigma", metavar="COL",
           help="The known standard deviation of each y, or one for all, such as 0.5. With "
                "-y 'T^2', write y=err for the sigma of y, or T=err to propagate that of T."),
    _model("--sigma-x", metavar="COL",
           help="The known standard deviation of each x, for York's method. With a formula as x, "
                "write x=err or T=err, as for --sigma."),
    _model("--error-ratio", metavar="R", callback=build_callback(_parse_fraction),
           help=_add_methods("error-ratio", "The error variance of y over that of x; 1 by "
                                  "default.")),
    _model("--per", type=click.Choice(list(TIME_UNIT_SECONDS)), metavar="UNIT",
           help=f"The slope's unit of time: {', '.join(TIME_UNIT_SECONDS)}."),
    _uncertainty("--confidence", metavar="P", default=0.95,
                 help="The confidence level of intervals.  [default: 0.95]"),
    _uncertainty("--errors", metavar="KIND", type=click.Choice(ERROR_KINDS), default=ERROR_KINDS[0],
                 help="auto (default): robust standard errors where the residuals show unequal "
                      "variance, autocorrelation or a shared error, and ordinary least squares "
                      "(OLS) elsewhere. independent: always OLS, as in R and Excel. serial: "
                      "always allow for autocorrelation."),
    _uncertainty("--null-slope", metavar="B", callback=build_callback(_parse_fraction),
                 help="The slope under the null hypothesis.  [default: 0]"),
    _reading("--sheet", metavar="NAME|N", help="The sheet of a workbook, or the table in JSON."),
    _reading("--transpose", is_flag=True, help="Read rows as columns."),
    _reading("--lines", metavar="A:B", default=":", callback=build_callback(_parse_line_range),
             help="Read only these lines. Either end may be left out."),
    _reading("--delimiter", metavar="CHAR", callback=build_callback(_parse_delimiter),
             help="The character between columns, or the word tab or space."),
    _reading("--decimal", type=click.Choice([".", ","]), help="The decimal mark."),
    _reading("--header/--no-header", default=None,
             help="Say whether the first row names the columns."),
    _reading("--encoding", metavar="NAME", callback=build_callback(_validate_encoding),
             help="The text encoding, such as shift_jis."),
    _reading("--date-format", metavar="FORMAT", callback=build_callback(_parse_date_format),
             help="dmy, mdy, ymd, epoch, a pattern such as %d/%m/%Y, or none."),
)
_segments = create_option_group("Seasons and segments")
segment_options = combine_decorators(
    _segments("--season", metavar="CYCLE|COL",
           help=_add_methods("season", "Fit one slope, with a separate level for each "
                                  "month, quarter, weekday, hour or label.")),
    _segments("--split", metavar="X|auto", multiple=True,
           help="Fit a line on each side of this x. Repeatable. Give auto to find breaks."),
    _segments("--steepest", metavar="N", type=int, help="Keep the steepest run of N values of x."),
)
format_options = combine_decorators(
    _output("--format", "output_format", type=click.Choice(["table", "json", "csv"]),
            help="What to print. JSON and CSV have full precision."),
    _output("--json", "as_json", is_flag=True, help="Short for --format json."),
    _output("--digits", metavar="N", type=click.IntRange(1, 17),
            help="Significant digits in a table.  [default: 6]"),
)
derive_option = _output(
    "--derive", metavar="NAME=FORMULA", multiple=True,
    help="Compute a quantity with its uncertainty, as in 'g=4*pi^2/slope'. Repeatable.",
)

field_options = combine_decorators(
    _output("--print", "printed", metavar="FIELD", multiple=True,
            help="Print only the value of this JSON field. Repeatable."),
    _output("--require", "required", metavar="COND", multiple=True,
            callback=build_callback(_validate_condition),
            help="Exit with code 3 unless this holds, as in 'r_squared>0.99'. Repeatable."),
)
# fmt: on
