"""Detects a connection pooler, such as PgBouncer, that runs in transaction mode."""

from typing import Any

import psycopg

from mercury_bot.store.database import StoreError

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
