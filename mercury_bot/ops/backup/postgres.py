"""Backs up and restores an instance that keeps its data in PostgreSQL."""

from collections.abc import Iterator
from contextlib import closing
from io import BytesIO
from pathlib import Path

from sqlalchemy import Connection, select

from mercury_bot.ops.backup import rows
from mercury_bot.ops.backup.archive import VAULT, BackupError, Writer, occupied, split_vault_path
from mercury_bot.ops.backup.sqlite import BackUpExisting
from mercury_bot.ops.backup.staging import StagedBackup
from mercury_bot.store import tables
from mercury_bot.store.migrations import revision_of
from mercury_bot.store.postgres import Postgres
from mercury_bot.store.sql_vault import page_row
from mercury_bot.store.stores import refuse_if_not_moved
from mercury_bot.util import clock

# Each replica holds a shared lock on its own name for as long as it lives.
_REPLICAS = """
    SELECT count(*) FROM pg_locks JOIN pg_database ON pg_database.oid = database
    WHERE locktype = 'advisory' AND mode = 'ShareLock' AND datname = current_database()
"""


class PostgresStorage:
    place = "PostgreSQL"

    def __init__(self, url: str, home: Path, has_chroma_server: bool) -> None:
        self._url = url
        self._home = home
        self._has_chroma_server = has_chroma_server

    def save(self, archive: Writer) -> None:
        with closing(Postgres(self._url, migrates=False)) as database:
            # Without this check, an empty backup could overwrite a good one.
            database.read_now(lambda connection: refuse_if_not_moved(connection, self._home))
            database.read_now(lambda connection: _save(connection, archive))

    def replace(self, backup: StagedBackup, back_up_old: BackUpExisting | None) -> list[str]:
        """Restores in one transaction. A replica that starts meanwhile waits for it."""

        def work(connection: Connection) -> None:
            if running := connection.exec_driver_sql(_REPLICAS).scalar():
                raise BackupError(f"The database is in use. Stop every replica first ({running} running).")
            # A longer timeout is safe, since no replica is running, and the archives may be on a slow disk.
            connection.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = '60s'")
            if rows.has_any(connection, tables.people, tables.spaces, tables.vault_pages):
                if not back_up_old:
                    raise occupied(self.place)
                back_up_old(lambda archive: _save(connection, archive))
            backup.replace_rows(connection, self._has_chroma_server)
            rows.insert_all(connection, tables.vault_pages, _pages_of(backup))

        mended = backup.replace_nuls()
        with closing(Postgres(self._url, migrates=False)) as database:
            database.write_now(work)
        notice = f"PostgreSQL cannot store the character NUL. Texts in which it became U+FFFD: {mended}."
        return [notice] if mended else []


def _save(connection: Connection, archive: Writer) -> None:
    instant = clock.now()
    if not revision_of(connection):
        raise BackupError("The database at DATABASE_URL holds no data.")
    rows.save(connection, archive, instant)
    c = tables.vault_pages.c
    for page in rows.stream(connection, select(c.folder, c.path, c.text, c.raw, c.modified_ns)):
        if split_vault_path(name := f"{page.folder}/{page.path}"):
            content = page.raw if page.text is None else page.text.encode()
            archive.add_file(VAULT + name, BytesIO(content), page.modified_ns)
        else:
            archive.left_out.append(name)


def _pages_of(backup: StagedBackup) -> Iterator[dict[str, object]]:
    for name, modified_ns in backup.archive.files_under(VAULT).items():
        if place := split_vault_path(name):
            with backup.archive.open(VAULT + name) as member:
                yield page_row(*place, member.read(), modified_ns)
