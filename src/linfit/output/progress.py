"""A progress bar on stderr. It appears on a terminal after one second."""

import math
import sys
import time

lazy from rich import progress
lazy from rich.console import Console
lazy from rich.progress import Progress

DELAY_SECONDS = 1.0


class ProgressBar:
    def __init__(self, label: str) -> None:
        self.label, self.started = label, time.monotonic()
        self.bar: Progress | None = None

    def __call__(self, completed: int, total: int | None) -> None:
        if self.bar is None:
            if time.monotonic() - self.started < DELAY_SECONDS or not sys.stderr.isatty():
                return
            self.bar = progress.Progress(
                progress.TextColumn(self.label),
                progress.BarColumn(),
                progress.TaskProgressColumn() if total else progress.FileSizeColumn(),
                progress.TimeRemainingColumn() if total else progress.TimeElapsedColumn(),
                console=Console(stderr=True),
                transient=True,
                redirect_stdout=False,
            )
            self.task = self.bar.add_task("", total=total, completed=completed)
            self.bar.start()
        self.bar.update(self.task, completed=completed, total=total)

    def disable(self) -> None:
        self.started = math.inf
        self.close()

    def close(self) -> None:
        if self.bar:
            self.bar.stop()
            self.bar = None
