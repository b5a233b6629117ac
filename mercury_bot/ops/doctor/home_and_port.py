"""Checks the home folder's permissions and free space, and what is listening on the HTTP port."""

import asyncio
import os
import shutil
from collections.abc import AsyncIterator, Iterator

import aiohttp

from mercury_bot.ops.doctor import Finding, fail, ok, warn
from mercury_bot.settings import Section
from mercury_bot.settings.config import FILE_NAME
from mercury_bot.settings.schema import ServerSettings
from mercury_bot.store.encryption import KEY_FILE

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
