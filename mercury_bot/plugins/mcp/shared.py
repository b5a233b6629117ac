"""An MCP server that everyone uses through one connection, which is monitored and reopened."""

import asyncio
import logging
import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import anyio
from mcp.shared.exceptions import SessionNotFoundError

from mercury_bot.auth.service_logins import Logins
from mercury_bot.people import Caller
from mercury_bot.plugins.contract import Tool, ToolContext
from mercury_bot.plugins.mcp.errors import as_tool_error, reason_for, refusal_in, unreachable
from mercury_bot.plugins.mcp.session import Session, open_session
from mercury_bot.plugins.mcp.settings import ServerConfig
from mercury_bot.plugins.mcp.tools import ServerReport, ToolList
from mercury_bot.util.backoff import Backoff

log = logging.getLogger(__name__)

CHECK_SECONDS = 30
SHORTEST_PAUSE_SECONDS = 1
LONGEST_PAUSE_SECONDS = 60


class SharedServer:
    """Tools stay on offer while the server restarts, to keep the prompt cache, unless reconnecting fails."""

    def __init__(self, config: ServerConfig) -> None:
        self.config = config
        self.state = "connecting"
        self.failure = ""
        self.is_refused = False
        """True if the last connection attempt ended with status 401."""
        self._connect_seconds = config.settings.connect_timeout_ms / 1000
        self._tool_list = ToolList(config, self._call)
        self._session: Session | None = None
        self._has_connected = False
        """True once the current connection attempt has succeeded."""
        self._is_unreachable = False
        self._calls_running = 0
        self._wake_up = asyncio.Event()
        self._attempt_ended = asyncio.Event()
        self._turns_wait_until = anyio.current_time() + config.settings.wait_ms / 1000
        # Unlike Task.cancel, a scope lets the SDK finish ending the server's processes.
        self._cancel_scope = anyio.CancelScope()
        self._task = asyncio.create_task(self._stay_connected())

    def tools_for(self, caller: Caller | None) -> Sequence[Tool]:
        return () if self._is_unreachable else self._tool_list.tools

    async def prepare(self, caller: Caller, logins: Logins, is_needed: bool) -> None:
        if is_needed and not self.tools_for(caller):
            await self._connected()
        elif self.state == "connecting":
            with anyio.CancelScope(deadline=self._turns_wait_until):
                await self._attempt_ended.wait()

    async def report(self) -> ServerReport:
        if self.state == "connecting":
            await self._attempt_ended.wait()
        names = [tool.name for tool in self.tools_for(None)]
        return ServerReport(self.config.name, names, self._tool_list.left_out, self.failure)

    async def refusal(self) -> None:
        """Waits until `is_refused` is true."""
        while not self.is_refused:
            await self._attempt_ended.wait()

    async def close(self) -> None:
        self._cancel_scope.cancel()
        await asyncio.shield(self._task)

    async def _call(self, context: ToolContext, tool: str, arguments: Mapping[str, Any]) -> str:
        for _ in range(2):
            if not (session := await self._connected()):
                break
            self._calls_running += 1
            try:
                return await session.call(tool, arguments)
            except SessionNotFoundError:  # the server has restarted, and did nothing
                session.has_ended = True
                self._wake_up.set()
            except Exception as error:
                self._wake_up.set()
                raise as_tool_error(error, self.config) from None
            finally:
                self._calls_running -= 1
        raise unreachable(self.config)

    async def _connected(self) -> Session | None:
        """Returns the session, or None. A caller is waiting, so any reconnection back-off is cut short."""
        with anyio.move_on_after(self._connect_seconds):
            for _ in range(2):  # the first attempt to end may be the connection that was lost
                if not self._session or self._session.has_ended:
                    self._wake_up.set()
                    await self._attempt_ended.wait()
        return self._session

    async def _stay_connected(self) -> None:
        backoff = Backoff(SHORTEST_PAUSE_SECONDS, LONGEST_PAUSE_SECONDS)
        with self._cancel_scope:
            while True:
                began, self._has_connected = anyio.current_time(), False
                try:
                    await self._connect_and_watch()
                except Exception as error:
                    self.is_refused = bool(refusal_in(error))
                    self._log_failure(reason_for(error, self.config))
                self._is_unreachable = not self._has_connected
                if anyio.current_time() - began > LONGEST_PAUSE_SECONDS:
                    backoff.reset()
                self._wake_up.clear()
                self._end_attempt("down")
                with anyio.move_on_after(backoff.next_delay()):
                    await self._wake_up.wait()

    async def _connect_and_watch(self) -> None:
        """Connects, and then checks the server regularly. It ends only by raising."""
        with anyio.fail_after(self._connect_seconds) as connecting:
            async with open_session(self.config, on_change=self._wake_up.set) as session:
                await session.follow_changes()
                self._wake_up.clear()
                await self._tool_list.update(await session.tools())
                connecting.deadline = math.inf
                self._session, self.failure = session, ""
                self._has_connected, self._is_unreachable, self.is_refused = True, False, False
                self._end_attempt("connected")
                try:
                    while True:
                        await self._check(session)
                finally:
                    self._session, self.state = None, "down"

    async def _check(self, session: Session) -> None:
        """Listing the tools again also shows that the server is alive."""
        with anyio.move_on_after(CHECK_SECONDS):
            await self._wake_up.wait()
        self._wake_up.clear()
        if session.has_ended:
            raise ConnectionError("the connection ended")
        # Some servers do one thing at a time, and must not be ended in the middle of it.
        with suppress(TimeoutError), anyio.fail_after(self._connect_seconds):
            await self._tool_list.update(await session.tools())
            return await anyio.sleep(0.1)  # a server may announce a change with every listing
        if not self._calls_running:
            raise TimeoutError

    def _end_attempt(self, state: str) -> None:
        self.state = state
        self._attempt_ended.set()
        self._attempt_ended = asyncio.Event()

    def _log_failure(self, reason: str) -> None:
        # Where a 401 leads to discovery, it is no failure.
        if reason != self.failure and not (self.is_refused and self.config.discovers_login):
            log.warning("The MCP server %s is down, and will be tried again: %s", self.config.name, reason)
        self.failure = reason
