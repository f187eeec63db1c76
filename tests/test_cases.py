"""The acceptance cases. Those with public data run only if that is next to the checkout."""

import json

import pytest
from acceptance import load_cases, read_case_input
from support import IS_THOROUGH, run_cli

CASES = load_cases()
WAYS = [("file", "small blocks"), ("pipe", "one block")]
if IS_THOROUGH:
    WAYS += [("file", "one block"), ("pipe", "small blocks")]


def assert_matches(actual, expected, tolerance, location=""):
    if isinstance(expected, dict):
        for name, value in expected.items():
            assert_matches(actual[name], value, tolerance, name)
    elif isinstance(expected, list) and isinstance(expected[0], dict):
        for item, value in zip(actual, expected, strict=True):
            assert_matches(item, value, tolerance, location)
    elif isinstance(expected, list):
        assert expected[0] <= actual <= expected[1], location
    elif isinstance(expected, (int, float)) and not isinstance(expected, bool):
        assert actual == pytest.approx(expected, rel=tolerance, abs=0 if expected else tolerance), (
            location
        )
    else:
        assert actual == expected, location


def run_case(case, source, directory):
    for name, text in case.get("files", {}).items():
        (directory / name).write_text(text, "utf-8")
    if "files" in case:
        return run_cli(*case["args"])
    data = read_case_input(case)
    if data is None:
        pytest.skip("the public data is absent")
    (directory / "in").write_bytes(data)
    return run_cli(*case["args"], "in") if source == "file" else run_cli(*case["args"], data=data)


@pytest.mark.parametrize(("way", "block_size"), WAYS, indirect=["block_size"])
@pytest.mark.parametrize("case", CASES, ids=[case["name"] for case in CASES])
def test_acceptance_case(case, way, block_size, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = run_case(case, way, tmp_path)
    if "stdout" in case:
        assert result.stdout == case["stdout"]
        assert result.exit_code in case.get("exit", [0])
    elif "error" in case:
        assert "expect" not in case, "a case must assert either a result or an error"
        assert result.exit_code in case.get("exit", [1]), result.output
        assert result.stdout == ""
        assert all(word.lower() in result.stderr.lower() for word in case["error"]), result.stderr
    else:
        assert result.exit_code == 0, result.stderr
        actual = json.loads(result.stdout)
        assert_matches(actual, case["expect"], case.get("tolerance", 0))
        for word in case.get("notes", []):
            assert word in " ".join(actual["notes"]).lower()
