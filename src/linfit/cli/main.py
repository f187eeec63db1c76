"""The entry point. It is the only module that converts errors to exit codes."""

import gc
import importlib
import os
import signal
import sys
from typing import Any

import click

from linfit.cli.stdout import discard_stdout, prepare_stdout
from linfit.errors import LinfitError, escape_text
from linfit.numeric.rounding import build_range_error
from linfit.version import __version__
lazy from linfit.output.notices import render_notices

# Each command is the function of that name in the module of that name, imported on demand.
_COMMANDS = ("fit", "check", "predict", "calibration", "residuals", "plot", "synth")
_MEMORY_MESSAGE = "there is not enough memory. Free some, or raise the memory limit."


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name in _COMMANDS:
            command: click.Command = getattr(
                importlib.import_module(f"linfit.cli.{cmd_name}"), cmd_name
            )
            return command
        return None

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        try:
            return super().resolve_command(ctx, args)
        except click.exceptions.NoSuchCommand as error:
            name = error.command_name
            if os.path.isfile(name):
                ctx.fail(f"Name a command before the file, as in: linfit fit {escape_text(name)}")
            # Click draws its suggestions from `self.commands`, which a lazy group leaves empty.
            raise click.exceptions.NoSuchCommand(name, possibilities=_COMMANDS, ctx=ctx) from None

    def invoke(self, ctx: click.Context) -> Any:
        try:
            try:
                super().invoke(ctx)
            finally:
                sys.stdout.flush()
        except click.ClickException, click.exceptions.Exit, click.Abort:
            raise
        except LinfitError as error:
            failure = click.ClickException(" ".join([str(error), *render_notices(error.notices)]))
            failure.exit_code = error.exit_code  # type: ignore[misc]
            raise failure from None
        except KeyboardInterrupt:
            ctx.exit(130)
        except OSError as error:
            _handle_output_error(error)
        except OverflowError:
            raise click.ClickException(str(build_range_error("result"))) from None
        except MemoryError:
            raise click.ClickException(_MEMORY_MESSAGE) from None
        except ImportError as error:
            reason = escape_text(str(error).strip().rpartition("\n")[2])
            raise click.ClickException(
                f"a library could not be loaded ({reason}). There may be too little memory, or the "
                "installation may be incomplete."
            ) from None
        except Exception as error:
            raise click.ClickException(f"internal error in linfit: {error!r}") from None


def _handle_output_error(error: OSError) -> None:
    """A closed pipe is not an error, because its reader needs no more output."""
    discard_stdout()
    if not isinstance(error, BrokenPipeError):
        raise click.ClickException(f"{error.strerror or error}.") from None


@click.group(
    cls=_LazyGroup,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__, prog_name="linfit", message="%(prog)s %(version)s")
def cli() -> None:
    """\b
    Examples:
      linfit fit data.csv
      linfit fit data.csv -x time -y load --json
      linfit plot data.csv -o plot.png
      linfit synth | linfit fit

    Fit a straight line to two columns of a file or of standard input, exactly.
    """


def main() -> None:
    # Rows and fits allocate many objects, but almost no reference cycles.
    gc.set_threshold(10_000_000, 100)
    # BLAS threads are not used, and are slow to start.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # After freeing a block of this size, glibc reuses the memory of NumPy's arrays instead of
    # unmapping it.
    bytes(30 << 20)
    _exit_cleanly_on_signals()
    prepare_stdout()
    try:
        cli(prog_name="linfit", windows_expand_args=False)
    except OSError as error:  # --help and --version print before any command runs.
        try:
            _handle_output_error(error)
        except click.ClickException as failure:
            failure.show()
            sys.exit(failure.exit_code)
    except SystemExit as exit_request:
        if exit_request.code == 0 and "matplotlib" not in sys.modules:
            os._exit(0)  # All output is flushed, and unloading the modules would take up to 20 ms.
        raise


def _exit_cleanly_on_signals() -> None:
    """Exit normally so that temporary files are removed. A signal that nohup ignores stays so."""
    for name in ("SIGTERM", "SIGHUP", "SIGQUIT"):
        if (number := getattr(signal, name, None)) and signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, lambda received, _: sys.exit(128 + received))
