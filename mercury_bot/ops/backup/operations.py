"""Implements `mercury backup`, `restore` and `move`. Each returns the lines to print for the operator."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from mercury_bot.ops.backup import home_files
from mercury_bot.ops.backup.archive import HOME, SETTINGS_FILES, BackupError, Manifest, reading, writing
from mercury_bot.ops.backup.sqlite import Save, SqliteStorage, require_unused
from mercury_bot.ops.backup.staging import staged
from mercury_bot.settings import Section, Settings
from mercury_bot.store.atomic_files import sync_folder
from mercury_bot.store.encryption import KEY_FILE
from mercury_bot.util import clock

if TYPE_CHECKING:
    from mercury_bot.ops.backup.postgres import PostgresStorage

MOST_PATHS_SHOWN = 10


def back_up(config: Section, file: Path) -> list[str]:
    if file.exists() and not _is_a_backup(file):
        raise BackupError(f"{file} exists and is not a Mercury backup. Choose another name.")
    if not file.parent.is_dir():
        raise BackupError(f"There is no folder {file.parent}.")
    settings = config.read(Settings)
    storage = _storage(settings, config.home)
    manifest, notices = _write(file, storage.save, home_files.present(config.home))
    secrets = [name for name in (*SETTINGS_FILES, KEY_FILE) if HOME + name in manifest.files]
    if secrets:
        notices.append(f"It also holds {', '.join(secrets)}, with their secrets, and is not encrypted.")
    if settings.secret_key:
        notices.append("Logins and waiting chat messages in it need this MERCURY_SECRET_KEY. Keep that too.")
    return [f"Wrote {file} from {storage.place} ({manifest.summary}).", *notices]


def restore(config: Section, file: Path, replaces: bool) -> list[str]:
    storage, notices = _storage(config.read(Settings), config.home), []
    own_files = home_files.present(config.home)

    def back_up_old(save: Save) -> None:
        kept = config.home / f"before-restore-{re.sub('[-:]', '', clock.iso(clock.now()))}.zip"
        manifest, left_out = _write(kept, save, own_files)
        notices.extend([f"What was there before is in {kept} ({manifest.summary}).", *left_out])

    with reading(file) as archive, _scratch(config.home) as scratch, staged(archive, scratch) as backup:
        missing = home_files.MissingFiles(backup, config, scratch)
        with missing.in_place():
            warnings = storage.replace(backup, back_up_old if replaces else None)
    manifest = archive.manifest
    done = f"Restored the data of {clock.iso(manifest.made_at)} to {storage.place} ({manifest.summary})."
    return [done, *notices, *warnings, *missing.notices]


def move(config: Section, replaces: bool) -> list[str]:
    settings, home = config.read(Settings), config.home
    if not settings.store.database_url:
        raise BackupError("Set DATABASE_URL to the PostgreSQL database that the data should move to.")
    source = SqliteStorage(settings, home)
    require_unused(source.file)  # data written from now on would not be moved
    files = home_files.present(home)
    # The old key is included, because the replicas may use a new one.
    old_key = {name: file for name, file in files.items() if name == KEY_FILE}
    with _scratch(home) as scratch:
        manifest, left_out = _write(scratch / "moving.zip", source.save, old_key)
        _, *notices = restore(config, scratch / "moving.zip", replaces)
    key = "the value that it has here" if settings.secret_key else f"the content of {home / KEY_FILE}"
    deployed = dict.fromkeys(name.split("/")[0] for name in files if name != KEY_FILE)
    return [
        f"Moved to PostgreSQL ({manifest.summary}).",
        *left_out,
        *notices,
        "Give each replica:",
        "  DATABASE_URL: the value that it has here",
        f"  MERCURY_SECRET_KEY: {key}",
        "  CHROMA_URL: one Chroma server for all of them; the vectors are made again",
        *([f"  a copy of {', '.join(deployed)} from {home}"] if deployed else []),
        f"{source.file} and the vault's files are untouched, and no longer read.",
        "Erasure does not reach them, so delete them and the index folder once the replicas work.",
    ]


def _storage(settings: Settings, home: Path) -> "SqliteStorage | PostgresStorage":
    if not (url := settings.store.database_url):
        return SqliteStorage(settings, home)
    from mercury_bot.ops.backup.postgres import PostgresStorage  # imported late, since it loads the driver

    return PostgresStorage(url.get_secret_value(), home, bool(settings.store.chroma_url))


def _write(file: Path, save: Save, from_home: dict[str, Path]) -> tuple[Manifest, list[str]]:
    """Writes a backup. The file gets its final name only once it is complete and synced to disk."""
    with _scratch(file.parent) as scratch:
        (draft := scratch / "draft").touch(mode=0o600)
        with draft.open("wb") as stream:
            with writing(stream, scratch) as archive:
                save(archive)
                home_files.save(from_home, archive)
                manifest = archive.finish()
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(file)
    sync_folder(file.parent)
    unknown_files = sorted(archive.left_out)
    more = len(unknown_files) - MOST_PATHS_SHOWN
    shown = ", ".join(unknown_files[:MOST_PATHS_SHOWN]) + (f" and {more} more" if more > 0 else "")
    return manifest, [f"Left out, since Mercury does not read them: {shown}."] if unknown_files else []


@contextmanager
def _scratch(parent: Path) -> Iterator[Path]:
    """Makes a temporary folder in `parent`, because the system's is often small or in memory."""
    parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".mercury-scratch-", dir=parent) as folder:
        yield Path(folder)


def _is_a_backup(file: Path) -> bool:
    if not file.is_file():
        return False
    try:
        with reading(file):
            return True
    except BackupError:
        return False
