"""The commands `mercury backup`, `mercury restore` and `mercury move`."""

import os
import signal
from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import typer

from mercury_bot.settings import config

Replace = Annotated[
    bool, typer.Option("--replace", help="If the target holds data, back that up and then replace it.")
]


def backup(file: Annotated[Path, typer.Argument(help="The ZIP file to write.")]) -> None:
    """Write all data, settings and the generated secret key to one file. Works beside a live server."""
    from mercury_bot.ops.backup import back_up

    _run(lambda home: back_up(home, file), "No backup was made.")


def restore(file: Annotated[Path, typer.Argument(help="A backup.")], replace: Replace = False) -> None:
    """Restore a backup into this home folder, or into DATABASE_URL if that is set. Stop Mercury first."""
    from mercury_bot.ops.backup import restore

    _run(lambda home: restore(home, file, replace), "Nothing was restored.")


def move(replace: Replace = False) -> None:
    """Copy this home folder's data into the PostgreSQL database at DATABASE_URL. Stop Mercury first."""
    from mercury_bot.ops.backup import move

    _run(lambda home: move(home, replace), "Nothing was moved.")


def _run(operation: Callable[[config.Section], list[str]], if_it_fails: str) -> None:
    import sqlite3

    from sqlalchemy.exc import DBAPIError

    from mercury_bot.ops.backup import BackupError
    from mercury_bot.store import StoreError

    signal.signal(signal.SIGTERM, signal.default_int_handler)  # lets temporary files be removed
    try:
        lines = operation(config.load(os.environ))
    except (BackupError, StoreError, OSError, sqlite3.Error, DBAPIError) as error:
        raise SystemExit(f"mercury: {_reason(error).rstrip('.')}. {if_it_fails}") from None
    print(*lines, sep="\n")


def _reason(error: Exception) -> str:
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return str(getattr(error, "orig", error))
