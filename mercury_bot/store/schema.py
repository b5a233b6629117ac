"""Bringing a database up to this version's schema."""

from sqlalchemy import Connection, inspect

from mercury_bot.store.database import StoreError

REVISION = "10"
"""The newest migration's, so that a start with nothing to migrate need not load Alembic."""


class NewerSchema(StoreError):
    pass


def revision_of(connection: Connection) -> str | None:
    """None for a database that Mercury has never opened."""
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
