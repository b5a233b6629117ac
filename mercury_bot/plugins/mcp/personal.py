"""A server to which each person signs in. Every request opens a session of its own, with their token."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import anyio
from cachetools import LRUCache

from mercury_bot.auth.service_logins import Logins
from mercury_bot.i18n import N_, UserError
from mercury_bot.people import Caller
from mercury_bot.plugins.contract import LoginRejected, Tool, ToolContext
from mercury_bot.plugins.mcp.failures import explained, is_unauthorized, reason_for, unreachable
from mercury_bot.plugins.mcp.session import Session, open_session
from mercury_bot.plugins.mcp.settings import Declared
from mercury_bot.plugins.mcp.tools import SEPARATOR, Listing, Report

log = logging.getLogger(__name__)

FRESH_SECONDS = 60
MOST_PEOPLE = 200

T = TypeVar("T")


@dataclass
class _Known:
    """One person's tools, which may differ from another's."""

    listing: Listing
    fetching: asyncio.Task[None] | None = None
    fresh_until: float = 0


class PersonalServer:
    state = "personal"

    def __init__(self, declared: Declared) -> None:
        self.declared = declared
        self._people: LRUCache[str, _Known] = LRUCache(MOST_PEOPLE)
        self._fetches: set[asyncio.Task[None]] = set()
        # Such a server lists its tools only to someone who has signed in.
        self._sign_in = Tool(
            f"{declared.name}{SEPARATOR}sign_in",
            f"Call this first when the person wants something from {declared.name}. It brings its tools.",
            {"type": "object", "properties": {}},
            self._bring_tools,
            N_("Asking a service"),
            read_only=True,
        )

    def tools_for(self, caller: Caller | None) -> Sequence[Tool]:
        if not caller:
            return ()
        known = None if caller.room else self._people.get(caller.person.id)
        return known.listing.tools if known and known.listing.tools else [self._sign_in]

    async def prepare(self, caller: Caller, logins: Logins, is_needed: bool) -> None:
        """A turn waits only for a person's first listing. Later ones happen beside it."""
        if caller.room:
            return
        if self.declared.name not in await logins.services_of(caller):
            self._people.pop(caller.person.id, None)
            return
        known, settings = self._known(caller), self.declared.settings
        is_first, must_have = not known.fetching, is_needed and not known.listing.tools
        if not known.fetching or (
            known.fetching.done() and (must_have or anyio.current_time() > known.fresh_until)
        ):
            known.fresh_until = anyio.current_time() + FRESH_SECONDS
            known.fetching = asyncio.create_task(self._fetch(known, caller, logins))
            self._fetches.add(known.fetching)
            known.fetching.add_done_callback(self._fetches.discard)
        if is_first or must_have:
            wait_ms = settings.connect_timeout_ms if is_needed else settings.wait_ms
            await asyncio.wait([known.fetching], timeout=wait_ms / 1000)

    async def report(self) -> Report:
        return Report(self.declared.name, is_personal=True)

    async def close(self) -> None:
        for fetch in self._fetches:
            fetch.cancel()
        await asyncio.gather(*self._fetches, return_exceptions=True)

    def _known(self, caller: Caller) -> _Known:
        known = self._people.get(caller.person.id) or _Known(Listing(self.declared, self._call))
        self._people[caller.person.id] = known
        return known

    async def _fetch(self, known: _Known, caller: Caller, logins: Logins) -> None:
        token = None
        for _ in range(2):
            try:
                if token := await logins.access_token(caller, self.declared.name, rejected=token):
                    await known.listing.update(await self._with_session(token, Session.tools))
                return
            except LoginRejected:
                continue
            except UserError:  # the person hears of it when they call a tool
                return

    async def _bring_tools(self, context: ToolContext, _arguments: Mapping[str, Any]) -> str:
        """Runs for someone who is signed in, but whose tools could not be listed before the turn."""
        listing = self._known(context.caller).listing
        await listing.update(await self._with_session(context.access_token, Session.tools))
        return f"Signed in. {len(listing.tools)} tools will be there from the person's next message on."

    async def _call(self, context: ToolContext, tool: str, arguments: Mapping[str, Any]) -> str:
        return await self._with_session(context.access_token, lambda session: session.call(tool, arguments))

    async def _with_session(self, token: str | None, use: Callable[[Session], Awaitable[T]]) -> T:
        settings, session, results = self.declared.settings, None, []
        try:
            with anyio.fail_after(settings.connect_timeout_ms / 1000) as limit:
                async with open_session(self.declared, token) as session:
                    limit.deadline = anyio.current_time() + settings.timeout_ms / 1000
                    results.append(await use(session))
        except Exception as error:
            if results:  # only the goodbye failed
                return results[0]
            if is_unauthorized(error):
                raise LoginRejected from None
            if session:
                raise explained(error, self.declared, token) from None
            reason = reason_for(error, self.declared, token)
            log.warning("The MCP server %s cannot be reached: %s", self.declared.name, reason)
            raise unreachable(self.declared) from None
        return results[0]
