"""Time linfit beside the peers that are installed, and print Markdown tables.

    python tests/benchmarks/run.py [SECTION ...] [--runs N] [--seed N] [--shapes A,B]

Use an installed copy of linfit, so that its bytecode is cached. Whole processes are interleaved.
A ratio is the median over rounds of the peer's time to linfit's: above 1, linfit is faster.
"""

import argparse
import importlib.util
import json
import math
import re
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import data
import peers

LINFIT = shutil.which("linfit", path=Path(sys.executable).parent) or "linfit"
SIZES = (51, 10_000, 100_000, 1_000_000, 10_000_000)
# This runs in a separate process, because a child's peak RSS includes that of its parent.
MEASURE_PIPE = """
import os, subprocess, sys, time
started = time.perf_counter()
feed = subprocess.Popen(sys.argv[1], shell=True, stdout=subprocess.PIPE)
fit = subprocess.Popen([*sys.argv[2:], "--json"], stdin=feed.stdout, stdout=subprocess.PIPE)
result = fit.stdout.read().decode()
print(os.wait4(fit.pid, 0)[2].ru_maxrss, time.perf_counter() - started, result)
"""


def print_row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def print_heading(title, *header):
    print(f"\n### {title}\n")
    print_row(*header)
    print_row(*["---"] * len(header))


def run_command(command):
    return subprocess.run(command, capture_output=True, check=True, text=True).stdout


def time_interleaved(commands, runs):
    times = {name: [] for name in commands}
    for _ in range(runs):
        for name, command in commands.items():
            started = time.perf_counter()
            subprocess.run(
                command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=True
            )
            times[name].append(time.perf_counter() - started)
    return times


def format_ratio(times, reference_times):
    return f"{median(a / b for a, b in zip(times, reference_times)):.2f}×"


def format_seconds(times):
    return f"{median(times):.3f} s" if times else "-"


def parse_numbers(line):
    return [float(each) for each in re.split("[ ,]+", line.strip())]


def parse_slopes(name, text):
    if name != "linfit":
        return sorted(parse_numbers(line)[0] for line in text.splitlines())
    fits = json.loads(text)
    return sorted(fit["slope"] for fit in (fits if isinstance(fits, list) else [fits]))


class Benchmark:
    def __init__(self, directory, settings):
        self.directory, self.settings, self.runs = directory, settings, settings.runs

    def write_input(self, kind, rows):
        path = self.directory / "data.csv"
        data.write_file(path, kind, rows, self.settings.seed)
        return path

    def build_commands(self, path, shape, names=peers.PEERS):
        results = {name: peers.PEERS[name](path, shape) for name in names}
        linfit_command = [LINFIT, "fit", "--json", path, *shape.linfit_options]
        return {"linfit": linfit_command} | {
            name: command for name, command in results.items() if command
        }

    def compare_fit(self, label, kind, rows, names):
        commands = self.build_commands(self.write_input(kind, rows), data.SHAPES[kind], names)
        answers = {
            name: parse_slopes(name, run_command(command)) for name, command in commands.items()
        }
        assert all(abs(slope - data.SLOPE) < 0.01 for slope in answers["linfit"])
        for name, results in answers.items():
            pairs = zip(results, answers["linfit"], strict=True)
            assert all(math.isclose(*pair, rel_tol=1e-6) for pair in pairs), name
        times = time_interleaved(commands, self.runs * (3 if rows < 10**6 else 1))
        linfit_times = times["linfit"]
        cells = (
            format_ratio(times[name], linfit_times) if name in times else "-" for name in names
        )
        print_row(label, format_seconds(linfit_times), *cells)

    def measure_sizes(self):
        print_heading("Sizes", "rows", "linfit", *peers.PEERS)
        for rows in SIZES:
            self.compare_fit(f"{rows:,}", "short", rows, list(peers.PEERS))

    def measure_shapes(self):
        names = list(peers.PEERS)[:3]
        print_heading("Shapes", "input", "linfit", *names)
        for kind in self.settings.shapes.split(","):
            rows = {"groups": 2_000_000, "many": 1_000_000}.get(kind, SIZES[-1])
            self.compare_fit(
                f"{rows // 10**6} million, {data.SHAPES[kind].title}", kind, rows, names
            )

    def compare(self, job, linfit_command, peer, peer_command, runs):
        times = time_interleaved({"linfit": linfit_command, "peer": peer_command}, runs)
        print_row(
            job, format_seconds(times["linfit"]), peer, format_ratio(times["peer"], times["linfit"])
        )

    def measure_jobs(self):
        print_heading("Other jobs", "job", "linfit", "compared with", "ratio")
        run_count, plain = max(self.runs // 2, 1), data.SHAPES["short"]
        path = self.write_input("many", 1_000_000)
        script = peers.build_python_command(peers.POLARS_GROUPS.format(path=path))
        groups = [LINFIT, "fit", path, "--by", "site", "--format", "csv"]
        self.compare("a million rows in 20,000 groups, as CSV", groups, "Polars", script, self.runs)
        bare = [*groups[:-2], "--print", "group", "--print", "slope", "--print", "r"]
        self.compare("the same, printing group, slope and r", bare, "Polars", script, self.runs)
        path = self.write_input("short", 51)
        linfit_command = [LINFIT, "fit", path]
        self.compare(
            "51 rows as a table",
            linfit_command,
            "pandas + SciPy",
            peers.build_pandas_command(path, plain),
            11,
        )
        for rows in (51, 1_000_000, 10_000_000):
            path = self.write_input("short", rows)
            script = peers.build_python_command(peers.POLARS_RESIDUALS.format(path=path))
            linfit_command = [LINFIT, "residuals", path]
            self.compare(f"residuals, {rows:,} rows", linfit_command, "Polars", script, self.runs)
            linfit_command = [LINFIT, "synth", "-n", str(rows), "--noise", "0.5"]
            script = peers.build_python_command(peers.NUMPY_SYNTH.format(rows=rows))
            self.compare(f"synth, {rows:,} rows", linfit_command, "NumPy", script, run_count)
            linfit_command, script = (
                peers.build_python_command(peers.ARRAYS.format(module=module, call=call, rows=rows))
                for module, call in (
                    ("linfit", "linfit.fit"),
                    ("scipy.stats", "scipy.stats.linregress"),
                )
            )
            self.compare(f"linfit.fit, {rows:,} floats", linfit_command, "SciPy", script, self.runs)
        fit = f"{LINFIT} fit --json {path}"
        piped = ["sh", "-c", f"cat {path} | {LINFIT} fit --json"]
        self.compare("10 million rows from a pipe", piped, "from a file", fit.split(), self.runs)
        budget = [
            "sh",
            "-c",
            f'{fit}; {fit}; {fit}; "$@"',
            "-",
            *peers.build_python_command(peers.MATPLOTLIB_START),
        ]
        linfit_command = [LINFIT, "plot", path, "-o", self.directory / "plot.png"]
        self.compare(
            "plot, 10 million rows", linfit_command, "three fits + an empty plot", budget, self.runs
        )

    def measure_baseline(self):
        """Compare with the installed version that --baseline names."""
        if not self.settings.baseline:
            return
        print_heading("Against the baseline", "job", "linfit", "compared with", "ratio")
        parquet_path, figure_path = self.directory / "data.parquet", self.directory / "plot.png"
        data.build_plain_frame(SIZES[-1], self.settings.seed).write_parquet(parquet_path)
        jobs = [
            ("short", 51, "fit"),
            ("short", 10_000_000, "fit"),
            ("short", 1_000_000, "check"),
            ("short", 1_000_000, "residuals"),
            ("short", 1_000_000, f"plot -o {figure_path}"),
            ("short", 1_000_000, "fit --method theil-sen"),
            ("many", 1_000_000, "fit --by site --format csv"),
            ("many", 1_000_000, "fit --by site --print slope"),
            ("parquet", SIZES[-1], "fit"),
        ]
        for kind, rows, command in jobs:
            arguments = [
                *command.split(),
                parquet_path if kind == "parquet" else self.write_input(kind, rows),
            ]
            title = f"`{command.partition(' -o')[0]}`, {rows:,} rows ({kind})"
            linfit_command, peer_command = (
                [LINFIT, *arguments],
                [self.settings.baseline, *arguments],
            )
            self.compare(
                title,
                linfit_command,
                "baseline",
                peer_command,
                self.runs * (3 if rows < 10**5 else 1),
            )
        linfit_command = peers.build_python_command(
            peers.ARRAYS.format(module="linfit", call="linfit.fit", rows=10**6)
        )
        peer_command = [Path(self.settings.baseline).with_name("python"), *linfit_command[1:]]
        self.compare(
            "`linfit.fit`, 1,000,000 floats", linfit_command, "baseline", peer_command, self.runs
        )

    def measure_cell_formats(self):
        print_heading(
            "Unusual cell formats, 600,000 rows", "input", "linfit", "times a plain file's"
        )
        plain, path = self.write_input("short", 600_000), self.directory / "variant.csv"
        for title, (frame, options) in data.build_format_variants(
            600_000, self.settings.seed
        ).items():
            frame.write_csv(path)
            commands = {"plain": [plain], "variant": [path, *options]}
            times = time_interleaved(
                {k: [LINFIT, "fit", "--json", *v] for k, v in commands.items()}, self.runs
            )
            print_row(
                title,
                format_seconds(times["variant"]),
                format_ratio(times["variant"], times["plain"]),
            )
        path = self.directory / "data.jsonl"
        data.build_plain_frame(600_000, self.settings.seed).write_ndjson(path)
        times = time_interleaved(
            {each: [LINFIT, "fit", "--json", each] for each in (plain, path)}, self.runs
        )
        print_row(
            "JSON Lines", format_seconds(times[path]), format_ratio(times[path], times[plain])
        )

    def measure_formats(self):
        print_heading("Formats and formulas", "job", "linfit", "compared with", "ratio")
        seed, fit = self.settings.seed, [LINFIT, "fit", "--json"]
        path = self.directory / "data.xlsx"
        data.build_plain_frame(100_000, seed).to_pandas().to_excel(path, index=False)
        script = peers.PANDAS_SCIPY.format(read="read_excel", path=path, fit="linregress(t.x, t.y)")
        self.compare(
            "a workbook, 100,000 rows",
            [*fit, path],
            "pandas + SciPy",
            peers.build_python_command(script),
            3,
        )

        def build_polars_fit(scan, path, y="pl.col('y')"):
            return peers.build_python_command(peers.POLARS_FIT.format(scan=scan, path=path, y=y))

        path = self.directory / "data.jsonl"
        data.build_plain_frame(1_000_000, seed).write_ndjson(path)
        self.compare(
            "JSON Lines, a million rows",
            [*fit, path],
            "Polars",
            build_polars_fit("scan_ndjson", path),
            3,
        )
        path, text = self.directory / "data.parquet", self.directory / "data.csv"
        for decimals, title in ((None, "17 digits"), (3, "short decimals")):
            frame, job = (
                data.build_plain_frame(SIZES[-1], seed, decimals),
                f"Parquet, 10 million, {title}",
            )
            frame.write_parquet(path)
            frame.write_csv(text)
            self.compare(job, [*fit, path], "the same as CSV", [*fit, text], self.runs)
            self.compare(
                job, [*fit, path], "Polars", build_polars_fit("scan_parquet", path), self.runs
            )
        for formula in ("y^2", "1/(y+273.15)", "log10(y)"):
            linfit_command = [*fit, text, "-y", formula]
            self.compare(
                f"`-y {formula}`, 10 million",
                linfit_command,
                "a plain column",
                [*fit, text],
                self.runs,
            )
        script = build_polars_fit("scan_csv", text, "pl.col('y').log10()")
        self.compare("`-y log10(y)`, 10 million", linfit_command, "Polars", script, self.runs)

    def measure_methods(self):
        print_heading("Methods and checks", "job", "linfit", "compared with", "ratio")

        def build_fit_command(method):
            return [LINFIT, "fit", "--json", path, "--method", method]

        path = self.write_input("short", 10_000)
        script = peers.PANDAS_SCIPY.format(read="read_csv", path=path, fit="theilslopes(t.y, t.x)")
        self.compare(
            "Theil–Sen, 10,000",
            build_fit_command("theil-sen"),
            "SciPy",
            peers.build_python_command(script),
            3,
        )
        for rows in (10_000, 100_000, 1_000_000):
            path = self.write_input("short", rows)
            for title, method, function in (
                ("Theil–Sen", "theil-sen", "TheilSen"),
                ("Passing–Bablok", "passing-bablok", "PassingBablok"),
            ):
                if script := peers.build_robslopes_command(path, function):
                    self.compare(
                        f"{title}, {rows:,}", build_fit_command(method), "robslopes", script, 3
                    )
                else:
                    print_row(
                        f"{title}, {rows:,}",
                        format_seconds(time_interleaved({"": build_fit_command(method)}, 3)[""]),
                        "-",
                        "-",
                    )
        plain = build_fit_command("least-squares")
        self.compare("Deming, 1,000,000", build_fit_command("deming"), "least squares", plain, 3)
        york = [*plain, "--sigma", "0.5", "--sigma-x", "0.5"]
        self.compare("York, 1,000,000", york, "least squares", plain, 3)
        script = peers.build_python_command(peers.STATSMODELS_CHECKS.format(path=path))
        self.compare("`check`, 1,000,000", [LINFIT, "check", path], "statsmodels", script, 3)

    def measure_segments(self):
        print_heading("Seasons and segments", "job", "linfit", "compared with", "ratio")
        seed, fit = self.settings.seed, [LINFIT, "fit", "--json"]
        short_path, long_path = self.directory / "few.csv", self.directory / "many.csv"
        data.build_piecewise_frame(10_000, seed).write_csv(short_path)
        data.build_piecewise_frame(100_000, seed).write_csv(long_path)
        split = [*fit, "--split", "auto"]
        assert all(
            len(json.loads(run_command([*split, path]))) == 4 for path in (short_path, long_path)
        )
        if importlib.util.find_spec("ruptures"):
            script = peers.build_python_command(peers.RUPTURES.format(path=short_path))
            self.compare(
                "`--split auto`, 10,000", [*split, short_path], "ruptures", script, self.runs
            )
        self.compare(
            "`--split auto`, 100,000",
            [*split, long_path],
            "10,000",
            [*split, short_path],
            self.runs,
        )
        for rows, wells, length in ((1_000_000, 1, 1000), (100, 384, 7)):
            data.build_growth_curves(rows, wells, seed).write_csv(long_path)
            linfit_command = [
                *fit,
                long_path,
                "-x",
                "x",
                "-y",
                f"w1..w{wells}",
                "--steepest",
                str(length),
            ]
            script = peers.build_python_command(
                peers.PANDAS_ROLLING.format(path=long_path, length=length)
            )
            job = f"`--steepest {length}`, {wells} × {rows:,}"
            self.compare(job, linfit_command, "pandas", script, self.runs)
        plain = [*fit, self.write_input("dates", 1_000_000)]
        self.compare(
            "`--season hour`, 1,000,000", [*plain, "--season", "hour"], "without", plain, 3
        )

    def measure_long_output(self):
        print_heading("Long output", "job", "linfit")
        path, seed = self.directory / "data.csv", self.settings.seed

        def time_job(job, *arguments):
            print_row(
                job, format_seconds(time_interleaved({"": [LINFIT, *arguments, path]}, 3)[""])
            )

        data.build_plain_frame(500_000, seed).write_csv(path)
        time_job("`residuals --format table`, 500,000 rows", "residuals", "--format", "table")
        data.add_groups(data.build_plain_frame(500_000, seed), 100_000, seed).write_csv(path)
        time_job("`predict`, 100,000 groups", "predict", "--by", "site", "--at", "5")
        time_job("`plot`, 100,000 groups", "plot", "--by", "site")
        path.write_text(
            "x,y\n1,3\n2,5\n\n" + "".join(f"Remark no{n:x} on the run\n" for n in range(10**6))
        )
        time_job("a footer of a million lines", "fit")

    def measure_startup(self):
        print_heading("Start-up", "job", "linfit", "compared with", "ratio")
        linfit_command = [LINFIT, "fit", self.write_input("short", 51)]
        self.compare(
            "51 rows as a table", linfit_command, "importing click and Rich", peers.IMPORTS, 41
        )
        self.compare(
            "51 rows as a table", linfit_command, "and NumPy", peers.IMPORTS_WITH_NUMPY, 41
        )

    def measure_memory(self):
        print_heading("Memory, from a pipe", "rows", "time", "peak")
        for rows, copies, method in (
            (SIZES[-1], 1, None),
            (SIZES[-1], 10, None),
            (10**6, 1, "theil-sen"),
        ):
            path, options = self.write_input("short", rows), ["--method", method] if method else []
            feed = "cat" + f" {path}" * copies
            peak, duration, result = run_command(
                [*peers.build_python_command(MEASURE_PIPE), feed, LINFIT, "fit", *options]
            ).split(None, 2)
            assert json.loads(result)["n"] == copies * rows
            megabytes = int(peak) * (1 if sys.platform == "darwin" else 1024) / 1e6
            print_row(
                f"{copies * rows:,}{', Theil–Sen' * bool(method)}",
                f"{float(duration):.2f} s",
                f"{megabytes:.0f} MB",
            )

    def measure_accuracy(self):
        """Exact lines, so that the true slope is known."""
        cases = {
            "`linfit synth`": "",
            "x from 1.8e9, step 0.1": "--start 1800000000 --stop 1800000005",
            "x from 1.8e18, step 1": "--start 1.8e18 --stop 1800000000000000050 --step 1",
        }
        print_heading("Accuracy: the slope of an exact line with slope 0.3", "tool", *cases)
        results = {}
        for options in cases.values():
            path = self.directory / "exact.csv"
            run_command([LINFIT, "synth", *options.split(), "-o", path])
            for name, command in self.build_commands(path, data.SHAPES["short"]).items():
                try:
                    answer = repr(parse_slopes(name, run_command(command))[0])
                except subprocess.CalledProcessError, ValueError, IndexError:
                    answer = "no answer"
                results.setdefault(name, []).append(answer)
        for name, answers in results.items():
            print_row(name, *answers)


def main():
    prefix = "measure_"
    sections = " ".join(
        name.removeprefix(prefix) for name in vars(Benchmark) if name.startswith(prefix)
    )
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", default=sections.split(), help=sections)
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--shapes", default=",".join(data.SHAPES))
    parser.add_argument("--baseline", help="another linfit, for the section baseline")
    settings = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory:
        benchmark = Benchmark(Path(directory), settings)
        for section in settings.sections:
            getattr(benchmark, prefix + section)()


if __name__ == "__main__":
    main()
