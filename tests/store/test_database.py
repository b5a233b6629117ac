import asyncio
import threading
from contextlib import closing

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.config import Config
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import create_engine, func, insert, select

from mercury_bot.memory.pages import Fact
from mercury_bot.memory.proposed_changes import ACTION, Change
from mercury_bot.settings import ConfigError
from mercury_bot.store import LastingStoreError, StoreError, tables
from mercury_bot.store.migrations import REVISION, migrate
from mercury_bot.store.postgres import Postgres
from mercury_bot.store.sqlite import Sqlite
from tests.servers.postgres import on_both_stores, on_postgres


@pytest.fixture
def open_database(database_url, tmp_path):
    opened = []

    def open_database():
        opened.append(Postgres(database_url) if database_url else Sqlite(tmp_path / "test.db"))
        return opened[-1]

    yield open_database
    for each in opened:
        each.close()


@pytest.fixture
def database(open_database):
    return open_database()


def add(connection, *keys):
    for key in keys:
        connection.execute(insert(tables.spaces), {"key": key})


def keys(connection):
    return sorted(connection.scalars(select(tables.spaces)))


@on_both_stores
async def test_the_migrations_build_the_schema_that_the_code_uses(database):
    assert (
        await database.read(lambda c: compare_metadata(MigrationContext.configure(c), tables.metadata)) == []
    )


def test_the_revision_that_needs_no_migration_is_the_newest():
    (config := Config()).set_main_option("script_location", "mercury_bot.store:migrations")
    assert ScriptDirectory.from_config(config).get_heads() == [REVISION]


@on_both_stores
async def test_a_failed_write_keeps_nothing_and_spares_those_that_share_its_commit(database):
    def refuse(connection):
        add(connection, "d")
        raise LookupError

    go = threading.Event()
    work = [lambda _: go.wait(), *(lambda c, k=k: add(c, *k) for k in ("a", "ba", "c")), refuse, keys]
    writes = asyncio.gather(*map(database.write, work), return_exceptions=True)
    asyncio.get_running_loop().call_soon(go.set)
    *_, first, repeated, third, refused, seen = await writes
    assert (first, type(repeated), third, type(refused)) == (None, LastingStoreError, None, LookupError)
    assert seen == await database.read(keys) == ["a", "c"]


@on_both_stores
async def test_an_error_does_not_quote_the_row(database):
    await database.write(add, "a private matter")
    with pytest.raises(StoreError) as raised:
        await database.write(add, "a private matter")
    assert "private" not in str(raised.value)


@on_both_stores
async def test_writes_of_several_processes_take_turns(open_database):
    def add_the_next(connection):
        add(connection, str(connection.scalar(select(func.count()).select_from(tables.spaces))))

    databases = [open_database() for _ in range(3)]
    await asyncio.gather(*(each.write_unbatched(add_the_next) for each in databases for _ in range(20)))
    assert await databases[0].read(keys) == sorted(map(str, range(60)))


@on_postgres
async def test_a_write_waits_only_for_those_that_hold_one_of_its_locks(open_database):
    one, other, has_begun, go = open_database(), open_database(), threading.Event(), threading.Event()

    def slowly(connection):
        has_begun.set()
        go.wait()
        add(connection, "slow")

    slow = asyncio.ensure_future(one.locking("ann").write(slowly))
    await asyncio.to_thread(has_begun.wait)
    # There are more of these than threads, and they hold the same two locks named in either order.
    views = [one.locking("ann", "zoe"), other.locking("zoe", "ann"), other.locking("ann")] * 20
    behind = asyncio.gather(*(view.write_unbatched(keys) for view in views))
    try:
        for view in (one, other, one.locking("ben"), other.locking("ben")):
            assert await view.write(keys) == []
    finally:
        go.set()
    assert await behind == [["slow"]] * 60
    await slow


@on_both_stores
async def test_a_read_sees_one_moment(database):
    def read_twice(connection):
        before = keys(connection)
        database.write_now(lambda other: add(other, "later"))
        return before, keys(connection)

    assert await database.read(read_twice) == ([], [])
    assert await database.read(keys) == ["later"]


@on_both_stores
def test_a_newer_database_is_refused(open_database):
    open_database().write_now(lambda c: c.exec_driver_sql("UPDATE alembic_version SET version_num = '999'"))
    with pytest.raises(ConfigError, match="newer Mercury"):
        open_database()


async def test_replicas_that_start_at_once_migrate_once(postgres):
    with postgres.new_database(is_migrated=False) as url:
        for database in await asyncio.gather(*(asyncio.to_thread(Postgres, url) for _ in range(3))):
            assert await database.read(keys) == []
            database.close()


def test_a_wrong_address_is_explained_without_its_password(postgres):
    postgres.execute("CREATE DATABASE latin TEMPLATE template0 ENCODING 'LATIN1'")
    for name, password, cause in (
        ("nowhere", "hunter2", '"nowhere" does not exist'),
        ("latin", "hunter2", "not UTF8"),
        ("postgres", "hunter2%", "written as %25"),
        ("postgres", "hun@ter2", "written as %25"),
        ("postgres", "hun/ter2", "written as %25"),
    ):
        with pytest.raises(ConfigError, match=cause) as raised:
            Postgres(postgres.url(name).replace("@", f":{password}@"))
        assert "ter2" not in str(raised.value)


def test_a_file_that_is_no_database_is_refused_and_left_alone(tmp_path):
    (file := tmp_path / "notes.db").write_text("my notes " * 100)
    with pytest.raises(ConfigError, match="not a database"):
        Sqlite(file)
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


def test_a_waiting_write_outlasts_one_that_a_frozen_replica_left_open(postgres):
    def milliseconds(connection):
        names = ("idle_in_transaction_session_timeout", "lock_timeout")
        query = "SELECT setting::int FROM pg_settings WHERE name = %s"
        return [connection.exec_driver_sql(query, (name,)).scalar() for name in names]

    with postgres.new_database() as url, closing(Postgres(url)) as database:
        left_open, waiting = database.write_now(milliseconds)
    assert left_open == 20_000 < waiting


def test_a_replacement_that_waited_through_the_upgrade_can_still_be_confirmed(tmp_path):
    staged = {
        "key": "0123456789ab",
        "text": "I live in Rome",
        "grade": "stated",
        "pin": False,
        "sources": [[1, 2]],
    }
    waiting = sa.table(
        "confirmations",
        *map(sa.column, ("id", "person_id", "channel", "session_key", "summary", "choices", "expires_at")),
        sa.column("action", sa.JSON),
    )
    with sa.create_engine(f"sqlite:///{tmp_path}/old.db", poolclass=sa.NullPool).begin() as connection:
        migrate(connection, "10")
        row = dict.fromkeys(waiting.c.keys(), "1") | {"action": {"tool": "memory.replace", "staged": staged}}
        connection.execute(waiting.insert(), row)
        migrate(connection)
        action = connection.scalar(sa.select(waiting.c.action))
    expected = Change("I live in Rome", contradicts=[Fact("0123456789ab", "", 0)]).as_json()
    assert action == {"tool": ACTION, "staged": {"changes": [expected], "sources": [[1, 2]]}}
