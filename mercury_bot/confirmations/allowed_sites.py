"""The hosts that a space has always allowed `web_fetch` to read."""

from contextlib import suppress

from sqlalchemy import Connection, delete, insert, select
from yarl import URL

from mercury_bot.people import Audience
from mercury_bot.store.tables import allowed_sites
from mercury_bot.util.http_responses import LONGEST_URL, site_of


class AllowedSites:
    def __init__(self, audience: Audience) -> None:
        self._audience = audience
        self._database = audience.database

    async def all(self) -> list[str]:
        host = allowed_sites.c.host
        query = select(host).filter_by(space=self._audience.space.key).order_by(host)
        return await self._database.read(lambda connection: list(connection.scalars(query)))

    async def allow(self, site: str) -> None:
        def work(connection: Connection) -> None:
            self._remove(connection, site)
            connection.execute(insert(allowed_sites), {"space": self._audience.space.key, "host": site})

        await self._database.write(work)

    async def revoke(self, typed: str) -> bool:
        """Removes a site, given as a host or a whole URL. Returns False if it was not allowed."""
        if len(typed) > LONGEST_URL:  # Parsing normalises the host, which takes quadratic time.
            return False
        site = typed = typed.strip()
        with suppress(ValueError):
            site = site_of(URL(typed if "://" in typed else f"http://{typed}"))
        return await self._database.write(self._remove, site)

    def _remove(self, connection: Connection, site: str) -> bool:
        removal = delete(allowed_sites).filter_by(space=self._audience.space.key, host=site)
        return bool(connection.execute(removal).rowcount)
