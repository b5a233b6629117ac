"""The SQLite file that a restore finds in its way, which may be in use or beyond reading."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from mercury_bot.ops.backup.archive import BackupError

_DAMAGE = ("SQLITE_CORRUPT", "SQLITE_NOTADB")
_SUFFIXES = ("-shm", "-wal", "")


def require_unused(file: Path) -> None:
    """SQLite refuses this lock while any other connection is open, even an idle one."""
    with _opened(file) as connection:
        connection.executescript("PRAGMA locking_mode=EXCLUSIVE; BEGIN EXCLUSIVE; ROLLBACK")


def is_damaged(file: Path) -> bool:
    verdicts = []
    with _opened(file) as connection:
        verdicts = connection.execute("PRAGMA quick_check(1)").fetchall()
    return verdicts != [("ok",)]


@contextmanager
def set_aside(file: Path, aside: Path) -> Iterator[None]:
    """It is put back if the block fails, since Mercury would otherwise start empty."""
    places = {Path(f"{file}{suffix}"): Path(f"{aside}{suffix}") for suffix in _SUFFIXES}
    for old, new in places.items():
        if old.exists():
            old.rename(new)
    try:
        yield
    except BaseException:
        for old, new in places.items():
            if new.exists():
                new.replace(old)
            else:
                old.unlink(missing_ok=True)
        raise


@contextmanager
def _opened(file: Path) -> Iterator[sqlite3.Connection]:
    """Damage only ends the block. A file that is not there counts as an empty one."""
    with closing(sqlite3.connect(file if file.exists() else ":memory:", timeout=0)) as connection:
        try:
            yield connection
        except sqlite3.DatabaseError as error:
            if error.sqlite_errorname.startswith("SQLITE_BUSY"):
                raise BackupError(f"{file} is in use. Stop Mercury first.") from None
            if not error.sqlite_errorname.startswith(_DAMAGE):
                raise BackupError(f"{file} cannot be opened: {error}.") from None
