"""Migrates a database to this version's schema, with the Alembic migrations in `versions/`."""

from sqlalchemy import Connection, inspect

from mercury_bot.store.database import StoreError

REVISION = "16"
"""The revision of the newest migration. It is kept here so that a normal start need not load Alembic."""


class NewerSchema(StoreError):
    pass


def revision_of(connection: Connection) -> str | None:
    """Returns the database's schema revision, or None if Mercury has never opened it."""
    if not inspect(connection).has_table("alembic_version"):
        return None
    return connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalar()


def migrate(connection: Connection, revision: str = REVISION) -> None:
    if revision_of(connection) == revision:
        return
    from alembic import command
    from alembic.config import Config
    from alembic.util import CommandError

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", "mercury_bot.store:migrations")
    try:
        command.upgrade(config, revision)
    except CommandError as error:
        raise NewerSchema("it was written by a newer Mercury. Upgrade to open it.") from error
