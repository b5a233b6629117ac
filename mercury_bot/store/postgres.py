"""The PostgreSQL database, which replicas share."""

import time
from contextlib import suppress
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict
from sqlalchemy import Connection, create_engine
from sqlalchemy.exc import OperationalError

from mercury_bot.settings import ConfigError
from mercury_bot.settings.schema import DEFAULT_CONNECTIONS
from mercury_bot.store.database import BUSY_TIMEOUT_SECONDS, Database, Locks, StoreError
from mercury_bot.store.locks import statements_to_take
from mercury_bot.store.migrations import migrate

OLDEST_SERVER = 14
RESTART_PATIENCE_SECONDS = 5
RETRY_SECONDS = 0.1
# A replica that is silent for this long loses its locks. The lock timeout for writes must be longer.
FROZEN_AFTER_SECONDS = 20

# With these, each end notices within 15 seconds that the other is gone. The URL can override them.
_CLIENT_DEFAULTS = {
    "application_name": "mercury",
    "connect_timeout": 5,
    "keepalives_idle": 5,
    "keepalives_interval": 2,
    "tcp_user_timeout": 15_000,
}
SESSION_SETTINGS = f"""
    SET tcp_keepalives_idle = 5; SET tcp_keepalives_interval = 2; SET tcp_user_timeout = '15s';
    SET lock_timeout = '{BUSY_TIMEOUT_SECONDS}s'; SET client_encoding = 'UTF8'
"""


_BEGIN_READING = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"
# The server ends a transaction that a frozen replica leaves open, since it blocks other writes.
_BEGIN_WRITING = f"""
    BEGIN ISOLATION LEVEL READ COMMITTED;
    SET LOCAL idle_in_transaction_session_timeout = '{FROZEN_AFTER_SECONDS}s';
"""


def connection_options(url: str) -> dict[str, Any]:
    """Parses the URL. The driver's own errors are hidden, because they could quote the password."""
    with suppress(psycopg.ProgrammingError):
        given = conninfo_to_dict(url)
        if "@" not in f"{given.get('host')}{given.get('port')}{given.get('dbname')}":
            return {**_CLIENT_DEFAULTS, **given, "autocommit": True}
    raise ConfigError(
        "DATABASE_URL is not a valid address. Write postgresql://USER:PASSWORD@HOST/DATABASE, "
        "with any %, @ or / in the password written as %25, %40 or %2F."
    )


class Postgres(Database):
    def __init__(self, url: str, migrates: bool = True, connections: int = DEFAULT_CONNECTIONS) -> None:
        """Connects and migrates. If several replicas start at once, the first migrates. This blocks."""
        options = connection_options(url)
        engine = create_engine(
            "postgresql+psycopg://",
            creator=lambda: _connect(options),
            # The driver must not begin transactions itself, because `_begin` does.
            isolation_level="AUTOCOMMIT",
            pool_size=connections,
            max_overflow=0,
            pool_use_lifo=True,
            use_native_hstore=False,
            hide_parameters=True,
        )
        # Some connections are left over, since a transaction may need a second one to read the vault's pages.
        threads = connections * 3 // 8
        super().__init__(engine, readers=threads, writers=threads)
        # This makes a wrong address fail at once, without retries.
        self._down_since: float | None = float("-inf")
        try:
            self.read_now(check_server)
            # A backup does not migrate, and works through a pooler because it keeps no session state.
            if migrates:
                refuse_transaction_pooler(options)
                self.write_now(migrate)
        except StoreError as error:
            self.close()
            raise ConfigError(f"The database at DATABASE_URL cannot be opened: {error}") from error

    async def purge(self) -> None:
        """Does nothing: vacuuming, the write-ahead log and its archives are managed by the server."""

    def _begin(self, write_locks: Locks | None) -> Connection:
        """Begins a transaction, retrying through a short restart. During a longer outage it fails at once."""
        statements = _BEGIN_WRITING + statements_to_take(write_locks) if write_locks else _BEGIN_READING
        while True:
            try:
                connection = self._begin_with(statements)
            except OperationalError as error:
                self._down_since = since = self._down_since or time.monotonic()
                is_late = time.monotonic() - since > RESTART_PATIENCE_SECONDS
                if is_late or isinstance(error.orig, psycopg.errors.LockNotAvailable):
                    raise
                time.sleep(RETRY_SECONDS)
            else:
                self._down_since = None
                return connection


def _connect(options: dict[str, Any]) -> psycopg.Connection[Any]:
    connection = psycopg.connect(**options)
    connection.execute(SESSION_SETTINGS)
    return connection


def check_server(connection: Connection) -> None:
    if (connection.dialect.server_version_info or ()) < (OLDEST_SERVER,):
        raise StoreError(f"it needs PostgreSQL {OLDEST_SERVER} or newer.")
    if connection.exec_driver_sql("SHOW server_encoding").scalar() != "UTF8":
        raise StoreError("its encoding is not UTF8. Create it again with `createdb -E UTF8 -T template0`.")


ROUNDS = 3


def refuse_transaction_pooler(options: dict[str, Any]) -> None:
    """Raises unless each connection keeps its own server process, as locks and LISTEN need. This blocks."""
    try:
        with psycopg.connect(**options) as first, psycopg.connect(**options) as second:
            # A pooler that reuses its latest process gives both connections the same one. A pooler that
            # rotates its processes gives a connection a different one on its second query.
            turns = (first, first, second, second) * ROUNDS
            seen = {(connection, _process_of(connection)) for connection in turns}
    except psycopg.Error as error:
        raise StoreError(str(error).partition("\n")[0]) from None
    if not len(seen) == len({process for _, process in seen}) == 2:
        raise StoreError(
            "it is behind a pooler in transaction mode, such as PgBouncer with pool_mode = transaction, "
            "which breaks Mercury's locks and notifications. Connect directly, or set pool_mode = session."
        )


def _process_of(connection: psycopg.Connection[Any]) -> object:
    # The statement is not prepared, because a pooler's next server process would not know it.
    return connection.execute("SELECT pg_backend_pid()", prepare=False).fetchone()
