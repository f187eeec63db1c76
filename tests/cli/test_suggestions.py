"""Every option that a message suggests can be pasted into the command, and then works."""

import re
import shlex

import numpy as np
import pytest
from acceptance import load_cases, read_case_input
from support import format_csv, run_cli, run_fit

PENDULUM = "L,T (s),err,n\n.3,1.105,.01,4\n.45,1.34,.01,9\n.6,1.56,.02,4\n.75,1.73,.01,9\n"
X = np.arange(1, 61)
NOISE = np.random.default_rng(3).normal(size=60)
SCENARIOS = [
    (PENDULUM, "-x L -y T^2 --sigma err"),
    (PENDULUM, "-x L -y T^2 --sigma '1/sqrt(n)'"),
    (PENDULUM, "-x L -y T^2 --sigma 0.01"),
    (PENDULUM, "-x L -y T^2 --sigma 'L=2*(err + 0.01)'"),
    (PENDULUM, "-x L -y T^2 --sigma T=3"),
    (PENDULUM, "-x 'sqrt(L)' -y T --sigma err --sigma-x 0.01"),
    (PENDULUM, "-x L -y T --sigma 4"),
    (PENDULUM, "-x L -y T --sigma 9"),
    (PENDULUM.replace("T (s)", "full period"), "-x L -y '{full period}^2' --sigma err"),
    (PENDULUM.replace("T (s)", "y"), "-x L -y 'ln(y)' --sigma err"),
    (format_csv("x,y", X, (9 * np.sqrt(X) + NOISE).round(3)), ""),
    (format_csv("x,y", X, (X * (1 + NOISE / 9)).round(3)), ""),
    (format_csv("x,y", X, (X + NOISE - 20 * (X > 45)).round(3)), ""),
    (format_csv("x,y", X, (X + NOISE + 90 * (X == 60)).round(3)), ""),
]
# An option and its value. Prose after an option, and placeholders in capitals, do not match.
SUGGESTION = re.compile(
    r"(--(?:sigma|sigma-x|log|weights|split|season|drop|fill|where|na|lines|decimal|date-format))"
    r"(?:=| (?!(?:an?|and|or|for|with|to|such|names|chooses|would|finds|needs|says|has|must)\b))"
    r"""('[^']*'|"[^"]*"|[^\s,;]+?)(?=[.,;]?(?:\s|$))"""
)


def find_suggestions(message):
    advice = " ".join(re.findall(r"\b(?:[Gg]ive|[Aa]dd|Try|write|with) --.*", message))
    return [(option, *shlex.split(value)) for option, value in SUGGESTION.findall(advice)]


def replace_option(arguments, option, value):
    if option in arguments and option not in ("--where", "--na", "--drop"):
        index = arguments.index(option)
        arguments = arguments[:index] + arguments[index + 2 :]
    return [*arguments, f"{option}={value}"]


@pytest.mark.parametrize(("data", "options"), SCENARIOS, ids=range(len(SCENARIOS)))
def test_suggested_model_option_runs(data, options):
    arguments = ["fit", "--print", "slope", *shlex.split(options)]
    message = run_cli(*arguments, data=data).stderr
    suggestions = find_suggestions(message)
    assert suggestions, message
    for suggestion in suggestions:
        result = run_cli(*replace_option(arguments, *suggestion), data=data)
        assert result.exit_code == 0, (message, result.stderr)


def test_option_suggested_for_an_acceptance_case_is_valid_and_answers_the_error():
    suggestion_count = 0
    for case in load_cases():
        if "error" in case and "files" not in case and (data := read_case_input(case)) is not None:
            message = run_cli(*case["args"], data=data).stderr
            for suggestion in find_suggestions(message):
                result = run_cli(*replace_option(case["args"], *suggestion), data=data)
                assert result.exit_code != 2, (message, suggestion, result.stderr)
                assert result.stderr != message, suggestion
                suggestion_count += 1
    assert suggestion_count > 30


@pytest.mark.parametrize("name", ["dT", "ΔT", "T_err", "sigma_T", "u(T)", "dT (s)", "T error"])
def test_sigma_column_named_after_the_formulas_column_is_propagated(name):
    options = ["-x", "L", "-y", "T^2"]
    expected = run_fit(PENDULUM, *options, "--sigma", "T=err")["slope_stderr"]
    assert (
        run_fit(PENDULUM.replace("err", name), *options, "--sigma", name)["slope_stderr"]
        == expected
    )
