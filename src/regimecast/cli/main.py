"""The `regimecast` program."""

import gc
import io
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import Annotated, NoReturn, cast

import typer

from regimecast import RegimecastError, __version__
from regimecast.cli import messages
from regimecast.cli.command import as_command

BAD_INPUT = 2
INTERRUPTED = 130
_OBJECTS_BETWEEN_COLLECTIONS = 700_000
COMMANDS = (
    "analyze",
    "regimes",
    "forecast",
    "backtest",
    "compare",
    "allocate",
    "check",
    "fit",
    "update",
    "scan",
    "portfolio",
    "study",
)

# Typer 0.27.0 exports no name for the base of its errors about arguments.
_UsageError = cast(type[typer.BadParameter], typer.BadParameter.__base__)


def _show_version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"regimecast {__version__}")
        raise typer.Exit


def _program(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Which regime a market is in, what may come next, and how such forecasts have held up.

    \b
    Examples:
      regimecast analyze              the S&P 500 sample, written to report.html
      regimecast analyze prices.csv   your own file
      regimecast backtest --help      the options of one command
    """


def build_app(names: Sequence[str] = COMMANDS) -> typer.Typer:
    """Return the program with each command, which is the function `cli.NAME.NAME`."""
    app = typer.Typer(
        callback=_program,
        add_completion=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    for name in names:
        app.command(name)(as_command(getattr(import_module(f"regimecast.cli.{name}"), name)))
    return app


def run(arguments: Sequence[str] | None = None) -> int:
    """Run one command line, by default this process's, and return its exit status."""
    words = sys.argv[1:] if arguments is None else arguments
    # Building a command's options takes time, so the one that is asked for is built alone.
    named = [name for name in COMMANDS if name in words[:1]]
    program = typer.main.get_command(build_app(named or COMMANDS))
    if not words:
        arguments = ["--help"]
    try:
        # Typer expands wildcards on Windows only when it is left to fetch the arguments.
        status = program.main(arguments, "regimecast", standalone_mode=False)
    except _UsageError as error:
        messages.say(f"error: {error.format_message()}")
        return BAD_INPUT
    except RegimecastError as error:
        messages.say(f"error: {error}")
        return BAD_INPUT
    if status == INTERRUPTED:
        messages.say("Interrupted.")
    return int(status or 0)


def main() -> NoReturn:
    """Run the program on this process's arguments."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # a symbol may be outside the terminal's alphabet
        sys.stdout.reconfigure(errors="replace")
    # Importing makes many lasting objects, which the collector would search again and again.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    status = run()
    gc.freeze()
    sys.exit(status)
