"""Loads a backup into a temporary database and migrates it there, to validate it before a restore."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from sqlalchemy import URL, Connection, create_engine, delete, exc, func, insert, select, update

from mercury_bot.knowledge import sources
from mercury_bot.ops.backup import rows
from mercury_bot.ops.backup.archive import DAMAGE_ERRORS, Reader, damaged, too_new
from mercury_bot.search import deletions
from mercury_bot.store import tables
from mercury_bot.store.encryption import Sealer
from mercury_bot.store.migrations import REVISION, migrate

SEALED = (
    tables.logins.c.sealed_grant,
    tables.login_attempts.c.sealed_verifier,
    tables.oauth_clients.c.sealed_client,
    tables.chat_events.c.job,
    tables.chat_cards.c.card,
    tables.knowledge_sources.c.sealed_address,
)


@dataclass(frozen=True)
class StagedBackup:
    archive: Reader
    connection: Connection
    """Connects to the temporary database, which holds the backup's rows at the current revision."""

    def replace_rows(self, target: Connection, has_chroma_server: bool) -> None:
        migrate(target)
        spaces = select(tables.spaces.c.key)
        vanishing = set(target.scalars(spaces)) - set(self.connection.scalars(spaces))
        vanishing.update(each.index_key for each in sources.every(target))
        pending_erasures = target.execute(select(tables.vector_erasures)).mappings().all()
        for table in reversed(tables.metadata.sorted_tables):
            target.execute(delete(table))
        for portable in rows.tables_at(REVISION):
            rows.insert(target, portable, portable.c.keys(), rows.read(self.connection, portable))
        rows.skip_ids(target, self.archive.manifest.last_ids)
        # A Chroma server may hold a later state of a source, so each gets a new store of vectors.
        for source in sources.every(target):
            afresh = {"embedded_number": 0, "embedded_revision": 0, "index_key": sources.new_index_key()}
            sources.change(target, source.id, **afresh)
        # The Chroma server is not restored, so its pending deletions must be kept.
        for order in pending_erasures:
            target.execute(delete(tables.vector_erasures).filter_by(id=order["id"]))
            target.execute(insert(tables.vector_erasures).values(**order))
        for space in vanishing if has_chroma_server else ():
            deletions.place(target, space, None)

    def extract(self, name: str, file: Path) -> None:
        for folder in reversed(file.parents):
            if not folder.is_dir():
                folder.mkdir(mode=0o700)
        with self.archive.open(name) as member, file.open("xb") as copy:
            file.chmod(0o600)
            shutil.copyfileobj(member, copy)
        modified_ns = self.archive.manifest.files[name]
        os.utime(file, ns=(modified_ns, modified_ns))

    def reseal(self, old: Sealer | None, new: Sealer | None) -> int:
        """Re-encrypts secrets with the target's key. Returns how many values neither key can decrypt."""
        unreadable = 0
        for column in SEALED:
            for sealed in self.connection.scalars(select(column).where(column.is_not(None))).all():
                if new and new.unseal(sealed) is not None:
                    continue
                if old and new and (secret := old.unseal(sealed)) is not None:
                    resealing = update(column.table).where(column == sealed)
                    self.connection.execute(resealing.values({column: new.seal(secret)}))
                else:
                    unreadable += 1
        return unreadable

    def replace_nuls(self) -> int:
        """Replaces NUL characters, which PostgreSQL cannot store. Returns how many values had one."""
        mended = 0
        self.connection.connection.create_function("mended", 1, lambda text: text.replace("\0", "\ufffd"))
        for table in rows.tables_at(REVISION):
            for column in table.c:
                mending = update(table).where(func.typeof(column) == "text", func.instr(column, "\0") > 0)
                mended += self.connection.execute(mending.values({column: func.mended(column)})).rowcount
        return mended


@contextmanager
def staged(archive: Reader, scratch: Path) -> Iterator[StagedBackup]:
    if int(archive.manifest.revision) > int(REVISION):
        raise too_new(archive.file)
    engine = create_engine(URL.create("sqlite", database=str(scratch / "staged.db")), hide_parameters=True)
    try:
        with engine.connect() as connection:
            for pragma in ("journal_mode=OFF", "synchronous=OFF", "foreign_keys=ON"):
                connection.exec_driver_sql(f"PRAGMA {pragma}")
            try:
                archive.check_names()
                archive.check_files()
                _load(archive, connection)
            except exc.OperationalError:  # a full disk is not the archive's fault
                raise
            except (*DAMAGE_ERRORS, exc.StatementError):
                raise damaged(archive.file, "a part of it is not as it was written") from None
            migrate(connection)
            yield StagedBackup(archive, connection)
    finally:
        engine.dispose()


def _load(archive: Reader, connection: Connection) -> None:
    listed, schema = archive.manifest.tables, rows.tables_at(archive.manifest.revision)
    expected = {table.name: sorted(table.c.keys()) for table in schema}
    if {name: sorted(table.columns) for name, table in listed.items()} != expected:
        raise damaged(archive.file, "its tables are not those of its revision")
    migrate(connection, archive.manifest.revision)
    for table in schema:
        columns, count = listed[table.name].columns, listed[table.name].count
        if rows.insert(connection, table, columns, archive.rows(table.name)) != count:
            raise damaged(archive.file, f"the table {table.name} does not have {count} rows")
