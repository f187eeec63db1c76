"""Tables show only the columns and notices that apply to the model."""

import pytest
from support import format_csv, run_cli

GROUPS = format_csv(
    "country,x,y",
    [f"The Republic of Somewhere {n // 5}" for n in range(20)],
    [1, 2, 3, 4, 5] * 4,
    [1234567.8 * 1.3 ** (n % 5) + n * n for n in range(20)],
)


def capture_output(*args, data):
    return run_cli(*args, data=data).stdout


@pytest.mark.parametrize(
    "options", ["", "--log y", "--sigma 0.5 --derive v=1/slope", "--method theil-sen"]
)
def test_several_fits_make_one_table(options):
    text = capture_output("fit", "--by", "country", *options.split(), data=GROUPS)
    header, *_ = [line for line in text.splitlines() if line.startswith("country")]
    assert sum(line.startswith("─") for line in text.splitlines()) == 1
    assert max(map(len, text.splitlines())) <= 80
    assert ("growth" in header) == ("--log" in options)
    assert not (header.endswith(" r") and "theil-sen" in options)


def test_notices_are_printed_once():
    text = capture_output(
        "fit",
        "-x",
        "x",
        "-y",
        "a..b",
        "--x-range",
        "..3",
        data="x,a,b\n1,1,2\n2,3,4\n3,4,7\n4,5,9\n",
    )
    assert text.count("Excluded") == text.count("Excluded 1 row outside --x-range.") == 1


def test_empty_column_is_omitted_without_a_notice():
    data = "1,1.2\n2,1.9\n3,3.3\n4,4.1\n5,4.8\n"
    assert "for a new point" not in capture_output(
        "predict", "--at", 2, "--method", "deming", data=data
    )
    assert "error" not in capture_output("fit", "--method", "theil-sen", data=data)
    assert "DIN" not in capture_output("calibration", "--weights", "1/x", data=data)
    assert "x-intercept" not in capture_output("calibration", data=data)
    assert "one reading" in capture_output("predict", "--from-y", 2, data=data)


def test_inapplicable_statistics_are_omitted():
    years = "year,v\n2000,5\n2010,7\n2020,9\n"
    assert capture_output("fit", "--per", "decade", data=years).startswith("y = 5 + 0.2·(x - 2000)")
    assert "half-life" not in capture_output("fit", "-x", "1/year", "--log", "y", data=years)


def test_short_and_long_help():
    short, full = (capture_output("fit", flag, data="") for flag in ("-h", "--help"))
    assert all(f"\n  {item} " in short for item in ("--errors", "--pool", "--print", "--season"))
    assert ("--encoding" in full, "slope_stderr" in full, "--encoding" in short) == (
        True,
        True,
        False,
    )
