import asyncio
import sqlite3

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import insert, select

from mercury_bot.config import ConfigError
from mercury_bot.store import Database, StoreError, tables


@pytest.fixture
def database(tmp_path):
    database = Database(tmp_path / "test.db")
    yield database
    database.close()


async def test_the_migrations_build_the_schema_that_the_code_uses(database):
    assert (
        await database.read(lambda c: compare_metadata(MigrationContext.configure(c), tables.metadata)) == []
    )


async def test_a_failed_transaction_keeps_nothing_and_spares_its_neighbours(database):
    def add(connection, *keys):
        for key in keys:
            connection.execute(insert(tables.spaces), {"key": key})

    writes = database.write(add, "a"), database.write(add, "b", "a"), database.write(add, "c")
    outcomes = await asyncio.gather(*writes, return_exceptions=True)
    assert [type(outcome) for outcome in outcomes] == [type(None), StoreError, type(None)]
    assert await database.read(lambda c: c.scalars(select(tables.spaces)).all()) == ["a", "c"]


def test_a_newer_database_is_refused(database, tmp_path):
    with sqlite3.connect(tmp_path / "test.db") as connection:
        connection.execute("UPDATE alembic_version SET version_num = '999'")
    with pytest.raises(ConfigError, match="newer Mercury"):
        Database(tmp_path / "test.db")


def test_a_file_that_is_no_database_is_refused_and_left_alone(tmp_path):
    (file := tmp_path / "notes.db").write_text("my notes " * 100)
    with pytest.raises(ConfigError, match="not a database"):
        Database(file)
    assert file.read_text() == "my notes " * 100
