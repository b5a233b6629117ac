import asyncio
import sqlite3

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import create_engine, insert, select

from mercury_bot.config import ConfigError
from mercury_bot.store import Database, StoreError, tables
from mercury_bot.store.database import migrate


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


async def test_a_database_of_the_first_schema_opens_whole(start, home, model):
    engine = create_engine(f"sqlite:///{home}/mercury.db")
    with engine.begin() as connection:
        await asyncio.to_thread(migrate, connection, "1")
        for row in (
            "people VALUES ('p', 'Ada', 'it', NULL, 1)",
            "spaces VALUES ('person-p')",
            "accounts VALUES ('static:alice', 'p', 1)",
            "conversations VALUES (1, 'person-p', 'http', 'c', 'Title', 1, 1, 0, '', 0)",
            "messages VALUES (1, 1, 1, 'user', 'ciao', 1, 'static:alice', 'UTC', 0, 0, 0, NULL, NULL, NULL)",
        ):
            connection.exec_driver_sql(f"INSERT INTO {row}")
    engine.dispose()
    alice = (await start()).alice
    assert ((await alice.get("/me"))["name"], await alice.transcript()) == ("Ada", [("user", "ciao")])
