"""A server that everyone uses through one connection, which is kept alive."""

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
from mercury_bot.plugins.mcp.failures import explained, reason_for, unreachable
from mercury_bot.plugins.mcp.session import Session, open_session
from mercury_bot.plugins.mcp.settings import Declared
from mercury_bot.plugins.mcp.tools import Listing, Report
from mercury_bot.util.backoff import Backoff

log = logging.getLogger(__name__)

CHECK_SECONDS = 30
SHORTEST_PAUSE_SECONDS = 1
LONGEST_PAUSE_SECONDS = 60


class SharedServer:
    """Its tools stay on offer through a restart, so the prompt's prefix holds, unless that fails."""

    def __init__(self, declared: Declared) -> None:
        self.declared = declared
        self.state = "connecting"
        self._connect_seconds = declared.settings.connect_timeout_ms / 1000
        self._listing = Listing(declared, self._call)
        self._session: Session | None = None
        self._has_connected = False
        """In the attempt that is under way."""
        self._is_out_of_reach = False
        self._calls_running = 0
        self._last_reason = ""
        self._look_again = asyncio.Event()
        self._attempt_ended = asyncio.Event()
        self._turns_wait_until = anyio.current_time() + declared.settings.wait_ms / 1000
        # Unlike Task.cancel, a scope lets the SDK finish ending the server's processes.
        self._life = anyio.CancelScope()
        self._task = asyncio.create_task(self._stay_connected())

    def tools_for(self, caller: Caller | None) -> Sequence[Tool]:
        return () if self._is_out_of_reach else self._listing.tools

    async def prepare(self, caller: Caller, logins: Logins, is_needed: bool) -> None:
        if is_needed and not self.tools_for(caller):
            await self._connected()
        elif self.state == "connecting":
            with anyio.CancelScope(deadline=self._turns_wait_until):
                await self._attempt_ended.wait()

    async def report(self) -> Report:
        if self.state == "connecting":
            await self._attempt_ended.wait()
        names = [tool.name for tool in self.tools_for(None)]
        return Report(self.declared.name, names, self._listing.left_out, self._last_reason)

    async def close(self) -> None:
        self._life.cancel()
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
                self._look_again.set()
            except Exception as error:
                self._look_again.set()
                raise explained(error, self.declared) from None
            finally:
                self._calls_running -= 1
        raise unreachable(self.declared)

    async def _connected(self) -> Session | None:
        """Someone is waiting, so the back-off is cut short."""
        with anyio.move_on_after(self._connect_seconds):
            for _ in range(2):  # the first end may be that of the connection which was lost
                if not self._session or self._session.has_ended:
                    self._look_again.set()
                    await self._attempt_ended.wait()
        return self._session

    async def _stay_connected(self) -> None:
        backoff = Backoff(SHORTEST_PAUSE_SECONDS, LONGEST_PAUSE_SECONDS)
        with self._life:
            while True:
                began, self._has_connected = anyio.current_time(), False
                try:
                    await self._connect_and_watch()
                except Exception as error:
                    self._report(reason_for(error, self.declared))
                self._is_out_of_reach = not self._has_connected
                if anyio.current_time() - began > LONGEST_PAUSE_SECONDS:
                    backoff.reset()
                self._look_again.clear()
                self._settle("down")
                with anyio.move_on_after(backoff.next_delay()):
                    await self._look_again.wait()

    async def _connect_and_watch(self) -> None:
        """Ends only by raising."""
        with anyio.fail_after(self._connect_seconds) as connecting:
            async with open_session(self.declared, on_change=self._look_again.set) as session:
                await session.follow_changes()
                self._look_again.clear()
                await self._listing.update(await session.tools())
                connecting.deadline = math.inf
                self._session, self._last_reason = session, ""
                self._has_connected, self._is_out_of_reach = True, False
                self._settle("connected")
                try:
                    while True:
                        await self._check(session)
                finally:
                    self._session, self.state = None, "down"

    async def _check(self, session: Session) -> None:
        """Listing the tools again also shows that the server is alive."""
        with anyio.move_on_after(CHECK_SECONDS):
            await self._look_again.wait()
        self._look_again.clear()
        if session.has_ended:
            raise ConnectionError("the connection ended")
        # Some servers do one thing at a time, and must not be ended in the middle of it.
        with suppress(TimeoutError), anyio.fail_after(self._connect_seconds):
            await self._listing.update(await session.tools())
            return await anyio.sleep(0.1)  # a server may announce a change with every listing
        if not self._calls_running:
            raise TimeoutError

    def _settle(self, state: str) -> None:
        self.state = state
        self._attempt_ended.set()
        self._attempt_ended = asyncio.Event()

    def _report(self, reason: str) -> None:
        if reason != self._last_reason:
            log.warning("The MCP server %s is down, and will be tried again: %s", self.declared.name, reason)
        self._last_reason = reason
