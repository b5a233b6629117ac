"""An MCP server that is known only by its address. It is shared, unless it asks people to sign in."""

import asyncio
import logging
from collections.abc import Sequence
from dataclasses import replace

from mercury_bot.auth.named_addresses import DiscoveryFailed
from mercury_bot.auth.oauth import OAuth
from mercury_bot.auth.oauth_clients import AuthorizationServer, OAuthClients
from mercury_bot.auth.service_logins import Logins
from mercury_bot.people import Caller
from mercury_bot.plugins.contract import Tool
from mercury_bot.plugins.mcp.discovery import discover
from mercury_bot.plugins.mcp.personal import PersonalServer
from mercury_bot.plugins.mcp.settings import ServerConfig
from mercury_bot.plugins.mcp.shared import LONGEST_PAUSE_SECONDS, SHORTEST_PAUSE_SECONDS, SharedServer
from mercury_bot.plugins.mcp.tools import ServerReport
from mercury_bot.util.backoff import Backoff

log = logging.getLogger(__name__)


class DiscoveringServer:
    """The shared connection is tried until discovery succeeds, so a stray 401 changes nothing for good."""

    def __init__(self, config: ServerConfig, public_url: str | None) -> None:
        self.config = config
        self._public_url = public_url
        self._personal = PersonalServer(config)
        self._shared = None if config.settings.oauth else SharedServer(config)
        self._found: AuthorizationServer | None = None
        self._failure = ""
        self._discovering: asyncio.Task[AuthorizationServer | None] | None = None
        self._task = asyncio.create_task(self._become_personal())

    @property
    def is_personal(self) -> bool:
        return self._current is self._personal

    @property
    def state(self) -> str:
        if not self.is_personal:
            return self._current.state
        return "down" if self._failure else "personal" if self._found else "connecting"

    @property
    def failure(self) -> str:
        return self._failure if self.is_personal else self._current.failure

    def tools_for(self, caller: Caller | None) -> Sequence[Tool]:
        return self._current.tools_for(caller)

    async def prepare(self, caller: Caller, logins: Logins, is_needed: bool) -> None:
        if not self.is_personal:
            await self._current.prepare(caller, logins, is_needed)
        if self.is_personal:  # it may have become so meanwhile
            await self._personal.prepare(caller, logins, is_needed)

    async def report(self) -> ServerReport:
        report = await self._current.report()
        if not self.is_personal:
            return report
        found = self._found or await self._discover()
        issuer = found.issuer.url if found else ""
        return ServerReport(self.config.name, failure=self._failure, is_personal=True, issuer=issuer)

    async def client(self, clients: OAuthClients, added_scopes: Sequence[str], is_fresh: bool) -> OAuth:
        """Returns the client with which people sign in. `is_fresh` has the metadata read again first."""
        if not (found := await self._discover() if is_fresh or not self._found else self._found):
            raise DiscoveryFailed(self._failure)
        scopes = list(dict.fromkeys([*found.scopes, *added_scopes]))
        try:
            oauth = await clients.at(replace(found, scopes=scopes))
        except DiscoveryFailed as error:
            self._note(error)
            raise
        self._failure = ""
        return oauth

    async def close(self) -> None:
        tasks = [each for each in (self._task, self._discovering) if each]
        for task in tasks:
            task.cancel()
        await asyncio.wait(tasks)
        await asyncio.gather(*(each.close() for each in (self._personal, self._shared) if each))

    @property
    def _current(self) -> SharedServer | PersonalServer:
        if self._shared and not (self._found or self._shared.is_refused):
            return self._shared
        return self._personal

    async def _become_personal(self) -> None:
        backoff = Backoff(SHORTEST_PAUSE_SECONDS, LONGEST_PAUSE_SECONDS)
        while True:
            if self._shared:
                await self._shared.refusal()
            if self._found or await self._discover():
                break
            await asyncio.sleep(backoff.next_delay())
        if self._shared:
            await self._shared.close()

    async def _discover(self) -> AuthorizationServer | None:
        """Runs one discovery for all who wait. If it fails, what an earlier one found still holds."""
        if not self._discovering or self._discovering.done():
            self._discovering = asyncio.create_task(self._try_discovery())
        return await asyncio.shield(self._discovering)

    async def _try_discovery(self) -> AuthorizationServer | None:
        try:
            self._found, self._failure = await discover(self.config, self._public_url), ""
        except DiscoveryFailed as error:
            if self._found:
                log.warning("The metadata of the MCP server %s was not renewed: %s", self.config.name, error)
            else:
                self._note(error)
        return self._found

    def _note(self, error: DiscoveryFailed) -> None:
        if str(error) != self._failure:
            log.warning("Nobody can sign in to the MCP server %s: %s.", self.config.name, error)
        self._failure = str(error)
