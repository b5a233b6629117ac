"""The hosts that a space has always allowed `web_fetch` to read."""

from contextlib import suppress

from sqlalchemy import Connection, delete, insert, select
from yarl import URL

from mercury_bot.people import Caller
from mercury_bot.store.tables import allowed_sites


def site_of(url: URL) -> str:
    """In ASCII, so that a look-alike shows as what it is. A port or a leading `www.` makes no other site."""
    host = (url.raw_host or "").lower().rstrip(".")
    return host.removeprefix("www.") if host.count(".") > 1 else host


class AllowedSites:
    def __init__(self, caller: Caller) -> None:
        self._database = caller.database
        self._space = caller.space
        self._own = allowed_sites.c.space == caller.space.key

    async def all(self) -> list[str]:
        query = select(allowed_sites.c.host).where(self._own).order_by(allowed_sites.c.host)
        return await self._database.read(lambda connection: list(connection.scalars(query)))

    async def allow(self, site: str) -> None:
        def work(connection: Connection) -> None:
            self._remove(connection, site)
            connection.execute(insert(allowed_sites), {"space": self._space.key, "host": site})

        await self._database.write(work)

    async def revoke(self, typed: str) -> bool:
        """`typed` is a host or a whole address."""
        site = typed = typed.strip()
        with suppress(ValueError):
            site = site_of(URL(typed if "://" in typed else f"http://{typed}"))
        return await self._database.write(self._remove, site)

    def _remove(self, connection: Connection, site: str) -> bool:
        return bool(
            connection.execute(delete(allowed_sites).where(self._own, allowed_sites.c.host == site)).rowcount
        )
