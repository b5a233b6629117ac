"""Checks the home folder, the port, the database and the vector store, without changing any of them."""

import asyncio
import os
import shutil
from collections.abc import AsyncIterator, Iterator
from contextlib import suppress
from pathlib import Path

import aiohttp
from sqlalchemy import URL, Connection, Engine, NullPool, create_engine
from sqlalchemy.exc import DBAPIError

from mercury_bot.ops.doctor import Finding, fail, ok, warn
from mercury_bot.people import rows
from mercury_bot.people.rows import Person
from mercury_bot.settings import Section, Settings
from mercury_bot.settings.config import FILE_NAME
from mercury_bot.settings.schema import ServerSettings
from mercury_bot.store import StoreError
from mercury_bot.store.encryption import KEY_FILE
from mercury_bot.store.migrations import REVISION, revision_of
from mercury_bot.store.sqlite import FILE_NAME as DATABASE_FILE
from mercury_bot.store.stores import refuse_if_not_moved

RESTORE = "Check its owner and disk. If it is damaged, stop Mercury and run `mercury restore --replace FILE`."

LITTLE_SPACE_MEGABYTES = 500


async def check_home(config: Section, channels: list[str]) -> AsyncIterator[Finding]:
    config.child("channels").refuse_keys_outside(channels)
    yield ok(f"The settings are valid. The home folder is {config.home}.")
    for finding in await asyncio.to_thread(list, _check_files(config)):
        yield finding


def _check_files(config: Section) -> Iterator[Finding]:
    home = config.home
    nearest = next(folder for folder in (home, *home.parents) if folder.exists())
    if not (nearest.is_dir() and os.access(nearest, os.W_OK | os.X_OK)):
        fix = "Run Mercury as the folder's owner, or choose another MERCURY_HOME."
        yield fail(f"{nearest} is not a folder that this user may write to.", fix)
    if (free := shutil.disk_usage(nearest).free // 10**6) < LITTLE_SPACE_MEGABYTES:
        yield (warn if free else fail)(f"Its disk has {free} MB free.", "Make room on it.")
    if home.is_dir() and home.stat().st_mode & 0o001:
        for file in (home / FILE_NAME, home / ".env", home / KEY_FILE):
            if file.exists() and file.stat().st_mode & 0o004:
                yield warn(f"Everyone on this machine can read {file.name}.", f"Run: chmod 600 {file}")


async def check_port(server: ServerSettings) -> AsyncIterator[Finding]:
    if not server.port:
        return
    address = server.model_copy(update={"public_url": None}).address_for_browsers(server.port)
    try:
        async with aiohttp.request("GET", f"{address}/readyz", allow_redirects=False) as response:
            is_ready = {b'{"ok": true}': True, b'{"ok": false}': False}.get(await response.content.read(64))
    except aiohttp.ClientConnectorError:
        yield ok(f"Nothing is listening on {address}.")
        return
    except aiohttp.ClientError:
        is_ready = None
    if is_ready is None:
        yield fail(f"Another program is listening on {address}.", "Choose another HTTP_SURFACE_PORT.")
    elif is_ready:
        yield ok(f"Mercury is running on {address}, and is ready.")
    else:
        fix = "Unless it is stopping, it cannot reach its database. Read its log."
        yield fail(f"Mercury is running on {address}, but is not ready.", fix)


async def check_database(config: Section, settings: Settings) -> AsyncIterator[Finding]:
    url = settings.store.database_url
    home, key = config.home, settings.secret_key
    findings = _check_postgres(url.get_secret_value(), home) if url else _check_sqlite(home, settings)
    for finding in await asyncio.to_thread(list, findings):
        yield finding
    if url and not key:
        has_a_file = await asyncio.to_thread((home / KEY_FILE).exists)
        fix = (
            f"Set the same MERCURY_SECRET_KEY on each{f', to the text of {KEY_FILE}' if has_a_file else ''}."
        )
        yield (warn if has_a_file else fail)("Replicas need one secret key.", fix)


def _check_sqlite(home: Path, settings: Settings) -> Iterator[Finding]:
    if not (file := home / DATABASE_FILE).exists():
        yield ok(f"{file} will be created at the first start.")
        return
    try:
        with _read_only_sqlite(file).connect() as connection:
            if (verdict := connection.exec_driver_sql("PRAGMA quick_check(1)").scalar()) != "ok":
                yield fail(f"{file} is damaged: {verdict}", RESTORE)
                return
            yield _check_schema(connection, str(file))
    except DBAPIError as error:
        yield fail(f"{file} cannot be read: {error.orig}.", RESTORE)
        return
    for path in (file, home / "vault", home / Path(settings.memory.directory or "vault").expanduser()):
        if path.exists() and not os.access(path, os.W_OK):
            yield fail(f"This user cannot write to {path}.", "Run Mercury as its owner, or chown it.")
            break
    if not (settings.secret_key or (home / KEY_FILE).exists()):
        fix = "Put it back or set MERCURY_SECRET_KEY. With a new key, people sign in to services again."
        yield warn(f"{KEY_FILE} is missing.", fix)


def _check_postgres(url: str, home: Path) -> Iterator[Finding]:
    from mercury_bot.store.postgres import check_server, connection_options, refuse_transaction_pooler

    try:
        with _postgres(url).connect() as connection:
            check_server(connection)
            refuse_transaction_pooler(connection_options(url))
            may_write = "SELECT has_schema_privilege(current_schema(), 'CREATE') AND NOT pg_is_in_recovery()"
            if not connection.exec_driver_sql(may_write).scalar():
                fix = "Point DATABASE_URL at the primary server, and make its user the database's owner."
                yield fail("This user cannot create tables there.", fix)
            else:
                refuse_if_not_moved(connection, home)
                yield _check_schema(connection, "PostgreSQL")
    except DBAPIError as error:
        fix = "Check that the server is running, and the host, user, password and database in DATABASE_URL."
        yield fail(f"PostgreSQL cannot be used: {str(error.orig).splitlines()[0]}", fix)
    except StoreError as error:  # its message includes the fix
        yield Finding("fail", f"PostgreSQL cannot be used: {error}")


def stored_people(home: Path, settings: Settings) -> list[Person]:
    """Returns nobody if the database is missing, unreadable or not yet migrated. This blocks."""
    url, file = settings.store.database_url, home / DATABASE_FILE
    engine = _postgres(url.get_secret_value()) if url else _read_only_sqlite(file)
    if url or file.exists():
        with suppress(DBAPIError), engine.connect() as connection:
            return rows.everyone(connection) if revision_of(connection) == REVISION else []
    return []


def _read_only_sqlite(file: Path) -> Engine:
    # With no WAL file, nobody has the database open. It is opened as immutable so as not to create one.
    mode = {"mode": "ro"} if file.with_name(f"{DATABASE_FILE}-wal").exists() else {"immutable": "1"}
    url = URL.create("sqlite", database=file.as_uri(), query={"uri": "true", **mode})
    return create_engine(url, poolclass=NullPool)


def _postgres(url: str) -> Engine:
    from mercury_bot.store.postgres import connection_options

    return create_engine("postgresql+psycopg://", connect_args=connection_options(url), poolclass=NullPool)


def _check_schema(connection: Connection, name: str) -> Finding:
    revision = revision_of(connection)
    if revision == REVISION:
        return ok(f"{name} is up to date.")
    if revision is None or (revision.isdecimal() and int(revision) < int(REVISION)):
        return ok(f"{name} will be {'migrated' if revision else 'set up'} at the next start.")
    return fail(f"{name} was written by a newer Mercury.", "Upgrade to open it.")


async def check_vectors(config: Section, settings: Settings) -> AsyncIterator[Finding]:
    if settings.memory.embedding_model.lower() == "none":
        return
    if url := settings.store.chroma_url:
        try:
            async with aiohttp.request("GET", f"{url.rstrip('/')}/api/v2/heartbeat") as response:
                is_chroma = response.ok and "heartbeat" in await response.text(errors="replace")
            problem = None if is_chroma else f"its answer, with status {response.status}, is not Chroma's"
        except aiohttp.ClientError as error:
            problem = str(error)
        fix = "Check that Chroma 1.0 or newer runs at CHROMA_URL. Meanwhile search goes by words alone."
        yield fail(f"Chroma cannot be used: {problem}", fix) if problem else ok("Chroma answers.")
    else:
        yield await asyncio.to_thread(_check_index, config.home / "index")


def _check_index(folder: Path) -> Finding:
    if folder.exists() and not (folder.is_dir() and os.access(folder, os.W_OK)):
        return fail(f"This user cannot write to {folder}.", "Delete it. It is made again when needed.")
    return ok(f"They are kept in {folder}.")
