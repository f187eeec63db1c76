"""The acceptance cases and the documented commands, as data."""

import base64
import json
import re
from pathlib import Path

ROOT = Path(__file__).parent.parent
SHARED = ROOT.parent / "shared"
DOCUMENTATION_PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def load_cases():
    """Return the project's cases, then those beside the checkout that have another name."""
    paths = sorted((ROOT / "tests" / "cases").glob("*.json"))
    paths += [*SHARED.glob("cases.json"), *sorted(SHARED.glob("cases/*.json"))]
    cases = {}
    for path in paths:
        for case in json.loads(path.read_text("utf-8")):
            cases.setdefault((case["name"], *case["args"]), case)
    return list(cases.values())


def read_case_input(case):
    """Return the bytes of a case's input, or None if its public data file is absent."""
    if "file" in case:
        path = SHARED / case["file"]
        return path.read_bytes() if path.exists() else None
    if "base64" in case:
        return base64.b64decode(case["base64"])
    return case["input"].encode(case.get("encoding", "utf-8"))


def find_code_blocks(language):
    pattern = re.compile(f"^```{language}\n(.*?)^```", re.MULTILINE | re.DOTALL)
    return [
        block for page in DOCUMENTATION_PAGES for block in pattern.findall(page.read_text("utf-8"))
    ]


def find_console_examples():
    """Return each documented shell command with the output that is shown for it."""
    return [
        example.split("\n", 1)
        for block in find_code_blocks("console")
        for example in re.split(r"^\$ ", block, flags=re.MULTILINE)[1:]
    ]
