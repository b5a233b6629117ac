"""The `mercury` command. Start with `main`. Commands import heavy modules late, to keep `--help` fast."""

import atexit
import gc
import io
import logging
import sys
from collections.abc import Callable
from functools import wraps
from importlib import import_module
from typing import Annotated

import typer

from mercury_bot import __version__
from mercury_bot.cli import backup, doctor, export_import, knowledge, people, serve, setup, usage
from mercury_bot.settings import ConfigError
from mercury_bot.util import garbage_collection
from mercury_bot.util.entry_points import entry_points_in

GROUP = "mercury_bot.cli"


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"mercury {__version__}")
        raise typer.Exit


def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Mercury, a self-hosted assistant for teams."""


def _loading_the_core_first(command: Callable[..., object]) -> Callable[..., object]:
    """A channel's command would import the core with the garbage collector on, which is slower."""

    @wraps(command)
    def run(**options: object) -> object:
        with garbage_collection.paused():
            import_module("mercury_bot.channel")
        return command(**options)

    return run


def main() -> None:
    atexit.register(gc.freeze)  # a last collection would only delay the exit
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # a terminal may not have every character
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s", datefmt="%Y-%m-%d %H:%M:%S")
    app = typer.Typer(
        callback=_options, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False
    )
    for command in (setup.init, setup.token, serve.serve, doctor.doctor, people.web, export_import.export):
        app.command()(command)
    app.command("import")(export_import.import_)
    for operation in (backup.backup, backup.restore, backup.move, usage.audit):
        app.command()(operation)
    app.add_typer(people.app, name="people")
    app.add_typer(usage.app, name="usage")
    app.add_typer(knowledge.app, name="knowledge")
    for point in entry_points_in(GROUP):
        app.command(point.name)(_loading_the_core_first(point.load()))
    try:
        app(prog_name="mercury")
    except ConfigError as error:
        print(f"mercury: {error}", file=sys.stderr)
        sys.exit(2)
