"""List the differences in output and exit code between two installed versions of linfit.

    python tests/differential.py OLD_VENV NEW_VENV [--seeds N] [--only TEXT] [--messages]

Both versions run every acceptance case, every documented command and some generated tables.
The exit code is 1 if anything differs. pytest does not collect this file.
"""

import argparse
import gzip
import json
import math
import os
import pickle
import random
import re
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from itertools import zip_longest
from pathlib import Path
from typing import NamedTuple

from acceptance import ROOT, find_console_examples, load_cases, read_case_input
from random_tables import IRREGULAR_KINDS, generate_irregular_lines, generate_table

LARGE_ROW_COUNT = 45_000
MAX_DIFFERENCES_SHOWN = 4
COMMANDS = [
    ["fit", "--json"],
    ["fit", "--json"],
    ["fit", "--format", "csv"],
    ["residuals"],
    ["residuals", "--json"],
    ["check", "--json"],
    ["calibration", "--json"],
    ["predict", "--json", "--from-y", "250"],
    ["plot", "--residuals"],
    *(["fit", "--json", "--method", name] for name in ("theil-sen", "deming", "passing-bablok")),
    ["fit", "--json", "--steepest", "5"],
    ["fit", "--json", "--split", "auto"],
]
# Runs in the interpreter of each installation. One process serves all jobs, to import only once.
WORKER_SOURCE = """
import io, os, pickle, sys
from click.testing import CliRunner
from linfit.cli.main import cli

results = []
for arguments, stdin, directory in pickle.load(sys.stdin.buffer):
    os.chdir(directory)
    result = CliRunner().invoke(cli, arguments, io.BytesIO(stdin), env={"COLUMNS": "80"})
    results.append((result.exit_code, result.stdout, result.stderr))
sys.stdout.buffer.write(pickle.dumps(results))
"""


class Job(NamedTuple):
    name: str
    arguments: list[str]
    stdin: bytes
    files: dict[str, str]


def generate_jobs(seed_count):
    for case in load_cases():
        stdin = b"" if "files" in case else read_case_input(case)
        if stdin is not None:
            yield Job(f"case: {case['name']}", case["args"], stdin, case.get("files", {}))
    for seed in range(seed_count):
        rng, is_large = random.Random(seed), seed % 25 == 24
        text, options = generate_table(rng, LARGE_ROW_COUNT if is_large else None)
        stdin = gzip.compress(text.encode(), 1) if seed % 10 == 0 else text.encode()
        yield Job(f"table {seed}", [*rng.choice(COMMANDS), *options], stdin, {})
        if seed % 4 == 0:
            kind = rng.choice(IRREGULAR_KINDS)
            lines = generate_irregular_lines(kind, rng, LARGE_ROW_COUNT if is_large else 120)
            options = ["-x", "x", "-y", "y", *["--skip-bad"] * (seed % 3 > 0)]
            stdin = "\n".join(lines).encode()
            yield Job(f"{kind} {seed}", [*rng.choice(COMMANDS[:6]), *options], stdin, {})


def run_version(environment, jobs, shell_commands, directory):
    """Return the exit code, stdout and stderr of each job, and then of each shell command."""
    shutil.copytree(ROOT / "sample_data", directory / "sample_data")
    requests = []
    for index, job in enumerate(jobs):
        job_directory = directory / str(index)
        job_directory.mkdir()
        for name, text in job.files.items():
            (job_directory / name).write_text(text, "utf-8")
        requests.append((job.arguments, job.stdin, str(job_directory)))
    binary_directory = environment.absolute() / "bin"
    worker = [binary_directory / "python", "-P", "-c", WORKER_SOURCE]
    results = pickle.loads(subprocess.check_output(worker, input=pickle.dumps(requests)))
    variables = os.environ | {"PATH": f"{binary_directory}:{os.environ['PATH']}", "COLUMNS": "80"}
    for command in shell_commands:
        process = subprocess.run(
            ["bash", "-c", command], cwd=directory, env=variables, capture_output=True, text=True
        )
        results.append((process.returncode, process.stdout, process.stderr))
    return results


def compare_values(old, new, path, options):
    """Yield a description of each difference between two JSON values."""
    if isinstance(old, dict) and isinstance(new, dict):
        if list(old) != list(new):
            yield f"{path}: keys {list(old)} -> {list(new)}"
        for key in old.keys() & new.keys() - (set() if options.messages else {"notes"}):
            yield from compare_values(old[key], new[key], f"{path}.{key}", options)
    elif isinstance(old, list) and isinstance(new, list):
        for index, pair in enumerate(zip_longest(old, new)):
            yield from compare_values(*pair, f"{path}[{index}]", options)
    elif isinstance(old, float) and isinstance(new, float):
        if not math.isclose(old, new, rel_tol=options.tolerance):
            yield f"{path}: {old!r} -> {new!r}"
    elif old != new:
        yield f"{path}: {old!r:.300} -> {new!r:.300}"


def parse_output(text):
    """Return JSON as values, and other text as lines of fields with their numbers converted."""

    def parse_field(field):
        return float(field) if re.fullmatch(r"-?[0-9]+\.?[0-9]*(e[-+]?[0-9]+)?", field) else field

    try:
        return json.loads(text)
    except ValueError:
        return [list(map(parse_field, re.split("[,\t]", line))) for line in text.splitlines()]


def compare_results(old, new, options):
    if old[0] != new[0]:
        return [f"exit code {old[0]} -> {new[0]}: {old[2]!r:.300} -> {new[2]!r:.300}"]
    differences = []
    if old[1] != new[1]:
        differences += compare_values(parse_output(old[1]), parse_output(new[1]), "out", options)
    if options.messages:
        differences += compare_values(old[2], new[2], "stderr", options)
    return differences


def parse_options():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("environments", nargs=2, type=Path, metavar="VENV")
    parser.add_argument("--seeds", type=int, default=1000, help="number of generated tables")
    parser.add_argument("--only", default="", help="run the jobs whose name contains this text")
    parser.add_argument("--tolerance", type=float, default=0, help="relative, for floats")
    parser.add_argument("--messages", action="store_true", help="also compare notes and stderr")
    return parser.parse_args()


def main():
    options = parse_options()
    jobs = [job for job in generate_jobs(options.seeds) if options.only in job.name]
    commands = [command for command, _ in find_console_examples() if options.only in command]
    with tempfile.TemporaryDirectory() as root, ThreadPoolExecutor() as executor:
        futures = [
            executor.submit(run_version, environment, jobs, commands, Path(root, str(index)))
            for index, environment in enumerate(options.environments)
        ]
        old_results, new_results = (future.result() for future in futures)
    names = [f"{job.name}: linfit {' '.join(job.arguments)}" for job in jobs] + commands
    difference_count = 0
    for name, old, new in zip(names, old_results, new_results, strict=True):
        if differences := compare_results(old, new, options):
            difference_count += 1
            print(name, *sorted(differences)[:MAX_DIFFERENCES_SHOWN], sep="\n    ")
    success_count = sum(exit_code == 0 for exit_code, *_ in new_results)
    print(f"{difference_count} of {len(names)} runs differ. {success_count} exit with code 0.")
    return int(difference_count > 0)


if __name__ == "__main__":
    sys.exit(main())
