"""The named locks that order writes on PostgreSQL. On SQLite every write excludes every other.

A write to a space holds the lock named by the space's key. Locks are taken in the order of their names, so
two writes never wait for each other. Only a write that holds `INSTANCE`, which sorts first, may take the
locks of further people as it goes.
"""

import hashlib
from collections.abc import Iterable

from sqlalchemy import Connection

INSTANCE = "!instance"
"""For what belongs to no space: who an account is, sign-ins, usage. A write that names no lock holds this."""
KNOWLEDGE = "knowledge"
CURATED_WIKI = "wiki"


def lock_key(name: str) -> int:
    """Hashes a name to the 64-bit integer that identifies an advisory lock."""
    return int.from_bytes(hashlib.blake2b(name.encode(), digest_size=8).digest(), signed=True)


def statements_to_take(names: Iterable[str]) -> str:
    # Earlier versions take one lock for every write, and a migration must wait for those.
    keys = (lock_key("mercury/writing" if name == INSTANCE else f"writing/{name}") for name in sorted(names))
    return "; ".join(f"SELECT pg_advisory_xact_lock({key})" for key in keys)


def take(connection: Connection, names: Iterable[str]) -> None:
    """Adds locks to a write that is under way. Read again whatever they guard."""
    if connection.dialect.name == "postgresql" and (statements := statements_to_take(names)):
        connection.exec_driver_sql(statements)
