"""Exports and imports table rows as JSON values, for any schema revision, on SQLite or PostgreSQL."""

import json
from base64 import b64decode, b64encode
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from itertools import islice
from typing import Any

import sqlalchemy as sa
from sqlalchemy import Connection, TableClause

from mercury_bot.ops.backup.archive import Writer
from mercury_bot.store import tables
from mercury_bot.store.migrations import migrate, revision_of

BATCH_ROWS = 200
# Pages are backed up as files, recorded file moves are done first, and queued turns end with their process.
NOT_BACKED_UP = (
    "alembic_version",
    tables.vault_pages.name,
    tables.file_moves.name,
    tables.waiting_turns.name,
)
_TYPES = (
    (sa.JSON, sa.JSON(none_as_null=True)),
    (sa.LargeBinary, sa.LargeBinary()),
    (sa.Boolean, sa.Boolean()),
    (sa.Integer, sa.BigInteger()),
    (sa.String, sa.Text()),
)


@cache
def tables_at(revision: str) -> list[TableClause]:
    """Lists tables in foreign key order, from the migrations, since a database may hold others' tables."""
    engine, metadata = sa.create_engine("sqlite://"), sa.MetaData()
    with engine.begin() as connection:
        migrate(connection, revision)
        metadata.reflect(connection)
    engine.dispose()
    return [
        sa.table(table.name, *map(_portable, table.c))
        for table in metadata.sorted_tables
        if table.name not in NOT_BACKED_UP
    ]


def save(connection: Connection, archive: Writer, made_at: int) -> None:
    revision = str(revision_of(connection))
    for table in tables_at(revision):
        archive.add_table(table.name, table.c.keys(), read(connection, table))
    archive.describe(made_at, revision, last_ids(connection))


def read(connection: Connection, table: TableClause) -> Iterator[list[Any]]:
    """Yields rows. JSON columns are given as text, to tell `null` from NULL, and bytes as base64."""
    columns = (sa.cast(each, sa.Text) if isinstance(each.type, sa.JSON) else each for each in table.c)
    for row in stream(connection, sa.select(*columns)):
        yield [b64encode(value).decode() if isinstance(value, bytes) else value for value in row]


def stream(connection: Connection, query: sa.Select[*tuple[Any, ...]]) -> Iterator[sa.Row[*tuple[Any, ...]]]:
    with connection.execute(query.execution_options(yield_per=BATCH_ROWS)) as rows:
        yield from rows


def insert(connection: Connection, table: TableClause, columns: list[str], rows: Iterable[list[Any]]) -> int:
    decoders = [(name, _decoder(table.c[name])) for name in columns]
    decoded = (
        {
            name: value if value is None else decode(value)
            for (name, decode), value in zip(decoders, row, strict=True)
        }
        for row in rows
    )
    return insert_all(connection, table, decoded)


def insert_all(connection: Connection, table: TableClause, rows: Iterator[dict[str, Any]]) -> int:
    count = 0
    while batch := list(islice(rows, BATCH_ROWS)):
        connection.execute(sa.insert(table), batch)
        count += len(batch)
    return count


def has_any(connection: Connection, *wanted: sa.Table) -> bool:
    present = (table for table in wanted if sa.inspect(connection).has_table(table.name))
    return any(connection.scalar(sa.select(1).select_from(table).limit(1)) for table in present)


def last_ids(connection: Connection) -> dict[str, int]:
    """Returns the highest id that each table has assigned, including ids of deleted rows."""
    if connection.dialect.name == "sqlite":
        return {row.name: row.seq for row in connection.exec_driver_sql("SELECT * FROM sqlite_sequence")}
    query = sa.text("SELECT pg_sequence_last_value(pg_get_serial_sequence(:table, 'id'))")
    present = sa.inspect(connection).get_table_names()
    found = {t.name: connection.scalar(query, {"table": t.name}) for t in _numbered() if t.name in present}
    return {name: last for name, last in found.items() if last}


def skip_ids(connection: Connection, used: dict[str, int]) -> None:
    """Advances each id sequence past `used`, and past every id that this database has assigned or holds."""
    own = last_ids(connection)
    for table in _numbered():
        highest = connection.scalar(sa.select(sa.func.max(table.c.id))) or 0
        values = {"table": table.name, "last": max(used.get(table.name, 0), own.get(table.name, 0), highest)}
        if not values["last"]:
            continue
        if connection.dialect.name != "sqlite":
            connection.execute(sa.text("SELECT setval(pg_get_serial_sequence(:table, 'id'), :last)"), values)
        elif table.dialect_options["sqlite"]["autoincrement"]:
            connection.execute(sa.text("DELETE FROM sqlite_sequence WHERE name = :table"), values)
            connection.execute(sa.text("INSERT INTO sqlite_sequence VALUES (:table, :last)"), values)


def _numbered() -> list[sa.Table]:
    numbered = (table for table in tables.metadata.sorted_tables if table.autoincrement_column is not None)
    return [table for table in numbered if table.name not in NOT_BACKED_UP]


def _portable(column: sa.Column[Any]) -> sa.ColumnClause[Any]:
    return sa.column(column.name, next(ours for kind, ours in _TYPES if isinstance(column.type, kind)))


def _decoder(column: sa.ColumnElement[Any]) -> Callable[[Any], Any]:
    if isinstance(column.type, sa.JSON):
        return lambda text: sa.JSON.NULL if text == "null" else json.loads(text)
    if isinstance(column.type, sa.LargeBinary):
        return lambda text: b64decode(text, validate=True)
    return lambda value: value
