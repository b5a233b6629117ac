"""Opens the database, vault and replica coordination, in their embedded or their PostgreSQL form."""

from pathlib import Path
from typing import NamedTuple

from sqlalchemy import Connection, select

from mercury_bot.settings import ConfigError, Settings
from mercury_bot.settings.schema import DEFAULT_CONNECTIONS
from mercury_bot.store.database import Database
from mercury_bot.store.disk_vault import DiskVault
from mercury_bot.store.encryption import KEY_FILE
from mercury_bot.store.migrations import revision_of
from mercury_bot.store.peers import Peers
from mercury_bot.store.sqlite import FILE_NAME, Sqlite, holds_messages
from mercury_bot.store.tables import people
from mercury_bot.store.vault import Vault


class Stores(NamedTuple):
    database: Database
    vault: Vault
    peers: Peers


def open_stores(settings: Settings, home: Path) -> Stores:
    """Opens the stores that the settings select. This blocks."""
    if not settings.store.database_url:
        return open_embedded(settings, home)
    if not (settings.secret_key or (home / KEY_FILE).exists()):
        raise ConfigError(
            "With DATABASE_URL, every replica needs the same MERCURY_SECRET_KEY. "
            "Make one with `openssl rand -base64 32`, and keep it."
        )
    stores = open_shared(settings.store.database_url.get_secret_value(), settings.store.connections)
    try:
        stores.database.read_now(lambda connection: refuse_if_not_moved(connection, home))
    except ConfigError:
        stores.database.close()
        raise
    return stores


def refuse_if_not_moved(shared: Connection, home: Path) -> None:
    has_people = revision_of(shared) and shared.scalar(select(people.c.id).limit(1))
    if not has_people and holds_messages(home / FILE_NAME):
        raise ConfigError(
            f"The database at DATABASE_URL is empty, while {home / FILE_NAME} holds messages. "
            f"Run `mercury move` to bring them along. To start empty instead, rename {FILE_NAME}."
        )


def open_embedded(settings: Settings, home: Path) -> Stores:
    database = Sqlite(home / FILE_NAME)
    return Stores(database, DiskVault(home / "vault", database, memory_root(settings, home)), Peers())


def memory_root(settings: Settings, home: Path) -> Path | None:
    return home / Path(own).expanduser() if (own := settings.memory.directory) else None


def open_shared(url: str, connections: int = DEFAULT_CONNECTIONS) -> Stores:
    # These imports are late, so that an embedded instance never loads the PostgreSQL driver.
    from mercury_bot.store.postgres import Postgres
    from mercury_bot.store.postgres_peers import PostgresPeers
    from mercury_bot.store.sql_vault import SqlVault

    database = Postgres(url, connections=connections)
    return Stores(database, SqlVault(database), PostgresPeers(url))
