"""An MCP server to which each person signs in. Every request opens its own session, with their token."""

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
from mercury_bot.plugins.mcp.errors import (
    NeedsScopes,
    as_tool_error,
    reason_for,
    refusal_in,
    scopes_needed,
    unreachable,
)
from mercury_bot.plugins.mcp.session import Session, open_session
from mercury_bot.plugins.mcp.settings import ServerConfig
from mercury_bot.plugins.mcp.tools import SEPARATOR, ServerReport, ToolList

log = logging.getLogger(__name__)

FRESH_SECONDS = 60
MOST_PEOPLE = 200

T = TypeVar("T")


@dataclass
class _PersonTools:
    """One person's tools, which may differ from another's."""

    tool_list: ToolList
    fetching: asyncio.Task[None] | None = None
    fresh_until: float = 0


class PersonalServer:
    state = "personal"
    failure = ""

    def __init__(self, config: ServerConfig) -> None:
        self.config = config
        self._people: LRUCache[str, _PersonTools] = LRUCache(MOST_PEOPLE)
        self._logins: Logins | None = None
        self._fetches: set[asyncio.Task[None]] = set()
        # Such a server lists its tools only to someone who has signed in.
        self._sign_in = Tool(
            f"{config.name}{SEPARATOR}sign_in",
            f"Call this first when the person wants something from {config.name}. It brings its tools.",
            {"type": "object", "properties": {}},
            self._load_tools,
            N_("Asking a service"),
            read_only=True,
        )

    def tools_for(self, caller: Caller | None) -> Sequence[Tool]:
        if not caller:
            return ()
        cached = None if caller.room else self._people.get(caller.person.id)
        return cached.tool_list.tools if cached and cached.tool_list.tools else [self._sign_in]

    async def prepare(self, caller: Caller, logins: Logins, is_needed: bool) -> None:
        """Lists the caller's tools. A turn waits only for the first listing; others run in the background."""
        self._logins = logins
        if caller.room:
            return
        if self.config.name not in await logins.services_of(caller):
            self._people.pop(caller.person.id, None)
            return
        cached, settings = self._tools_of(caller), self.config.settings
        is_first, must_have = not cached.fetching, is_needed and not cached.tool_list.tools
        if not cached.fetching or (
            cached.fetching.done() and (must_have or anyio.current_time() > cached.fresh_until)
        ):
            cached.fresh_until = anyio.current_time() + FRESH_SECONDS
            cached.fetching = asyncio.create_task(self._fetch(cached, caller, logins))
            self._fetches.add(cached.fetching)
            cached.fetching.add_done_callback(self._fetches.discard)
        if is_first or must_have:
            wait_ms = settings.connect_timeout_ms if is_needed else settings.wait_ms
            await asyncio.wait([cached.fetching], timeout=wait_ms / 1000)

    async def report(self) -> ServerReport:
        return ServerReport(self.config.name, is_personal=True)

    async def close(self) -> None:
        for fetch in self._fetches:
            fetch.cancel()
        await asyncio.gather(*self._fetches, return_exceptions=True)

    def _tools_of(self, caller: Caller) -> _PersonTools:
        cached = self._people.get(caller.person.id) or _PersonTools(ToolList(self.config, self._call))
        self._people[caller.person.id] = cached
        return cached

    async def _fetch(self, cached: _PersonTools, caller: Caller, logins: Logins) -> None:
        token = None
        for _ in range(2):
            try:
                if token := await logins.access_token(caller, self.config.name, rejected=token):
                    await cached.tool_list.update(await self._with_session(token, Session.tools))
                return
            except LoginRejected:
                continue
            except UserError:  # the person sees this error when they call a tool
                return

    async def _load_tools(self, context: ToolContext, _arguments: Mapping[str, Any]) -> str:
        """Runs for someone who is signed in, but whose tools could not be listed before the turn."""
        tool_list = self._tools_of(context.caller).tool_list
        await tool_list.update(await self._as_caller(context, Session.tools))
        return f"Signed in. {len(tool_list.tools)} tools will be there from the person's next message on."

    async def _call(self, context: ToolContext, tool: str, arguments: Mapping[str, Any]) -> str:
        return await self._as_caller(context, lambda session: session.call(tool, arguments))

    async def _as_caller(self, context: ToolContext, use: Callable[[Session], Awaitable[T]]) -> T:
        try:
            return await self._with_session(context.access_token, use)
        except NeedsScopes as needed:
            if self._logins and await self._logins.require_scopes(
                context.caller, self.config.name, needed.scopes
            ):
                raise LoginRejected from None
            raise

    async def _with_session(self, token: str | None, use: Callable[[Session], Awaitable[T]]) -> T:
        settings, session, results = self.config.settings, None, []
        try:
            with anyio.fail_after(settings.connect_timeout_ms / 1000) as limit:
                async with open_session(self.config, token) as session:
                    limit.deadline = anyio.current_time() + settings.timeout_ms / 1000
                    results.append(await use(session))
        except Exception as error:
            if results:  # only closing the session failed
                return results[0]
            if refusal_in(error):
                raise LoginRejected from None
            if needed := scopes_needed(error, self.config):
                raise needed from None
            if session:
                raise as_tool_error(error, self.config, token) from None
            reason = reason_for(error, self.config, token)
            log.warning("The MCP server %s cannot be reached: %s", self.config.name, reason)
            raise unreachable(self.config) from None
        return results[0]
