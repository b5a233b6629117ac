"""Manages all configured MCP servers. The rest of Mercury uses them only through `McpServers`."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

from mercury_bot.auth.oauth import OAuth
from mercury_bot.auth.oauth_clients import OAuthClients
from mercury_bot.auth.service_logins import Discovery, Logins
from mercury_bot.people import Caller
from mercury_bot.plugins.contract import Plugin, Tool
from mercury_bot.plugins.mcp.settings import ServerConfig
from mercury_bot.plugins.mcp.tools import SEPARATOR, ServerReport

if TYPE_CHECKING:
    from mercury_bot.plugins.mcp.discovering import DiscoveringServer


class Server(Protocol):
    config: ServerConfig

    @property
    def state(self) -> str: ...

    @property
    def failure(self) -> str: ...

    def tools_for(self, caller: Caller | None) -> Sequence[Tool]: ...

    async def prepare(self, caller: Caller, logins: Logins, is_needed: bool) -> None: ...

    async def report(self) -> ServerReport: ...

    async def close(self) -> None: ...


class McpServers:
    """Nothing is imported, started or contacted before `start` or the first `prepare`."""

    def __init__(self, configs: Sequence[ServerConfig] = (), public_url: str | None = None) -> None:
        self.discoveries: dict[str, Discovery] = {
            each.name: partial(self._client, each.name) for each in configs if each.discovers_login
        }
        """The servers that may turn out to want a login, and how to find the client for each."""
        self._configs = configs
        self._public_url = public_url
        self._discovering: dict[str, DiscoveringServer] = {}
        self._servers: dict[str, Server] = {}
        self._starting: asyncio.Task[None] | None = None

    @property
    def states(self) -> dict[str, dict[str, Any]]:
        """Maps each server to its tool count and state: connecting, connected, down, or personal (OAuth).

        One that is down also has a `reason`, in English, for the operator.
        """
        return {
            each.name: {"state": server.state, "tools": len(server.tools_for(None))}
            | ({"reason": server.failure} if server.state == "down" and server.failure else {})
            if (server := self._servers.get(each.name))
            else {"state": "connecting", "tools": 0}
            for each in self._configs
        }

    def plugins_for(self, caller: Caller | None = None) -> list[Plugin]:
        """Returns one plugin for each server, with the tools that are known now."""
        return [
            Plugin(
                each.name,
                server.tools_for(caller) if (server := self._servers.get(each.name)) else (),
                role=each.settings.role,
                login=self._login_of(each),
            )
            for each in self._configs
        ]

    def start(self) -> None:
        """Starts connecting in the background, and returns at once."""
        if self._configs and not self._starting:
            self._starting = asyncio.create_task(self._start())

    async def prepare(self, caller: Caller, logins: Logins, tool: str | None = None) -> None:
        """Waits briefly for the caller's servers to list their tools; given a `tool`, only for its server."""
        if wanted := self._names_for(caller, tool):
            await self._started()
            await asyncio.gather(
                *(self._servers[name].prepare(caller, logins, bool(tool)) for name in wanted)
            )

    async def try_each(self, scratch: Path) -> list[ServerReport]:
        """Tests each server once. A command whose working folder does not exist yet runs in `scratch`."""

        def placed(config: ServerConfig) -> ServerConfig:
            stays = bool(config.settings.cwd) or config.folder.exists()
            return config if stays else replace(config, folder=scratch / config.name)

        self._configs = [await asyncio.to_thread(placed, each) for each in self._configs]
        self.start()
        try:
            if self._starting:
                await asyncio.shield(self._starting)
            return await asyncio.gather(*(server.report() for server in self._servers.values()))
        finally:
            await self.close()

    def down_server_of(self, tool: str, caller: Caller) -> str | None:
        """Returns the name of the server that this tool belongs to, if that server is down."""
        return next((n for n in self._names_for(caller, tool) if self.states[n]["state"] == "down"), None)

    def _names_for(self, caller: Caller, tool: str | None) -> list[str]:
        return [
            each.name
            for each in self._configs
            if (not each.settings.role or each.settings.role in caller.roles)
            and (tool is None or tool.startswith(each.name + SEPARATOR))
        ]

    async def close(self) -> None:
        if self._starting:
            await self._starting
            await asyncio.gather(*(server.close() for server in self._servers.values()))

    def _login_of(self, config: ServerConfig) -> OAuth | Discovery | None:
        server = self._discovering.get(config.name)
        return self.discoveries[config.name] if server and server.is_personal else config.login

    async def _client(
        self, name: str, clients: OAuthClients, added_scopes: Sequence[str], is_fresh: bool
    ) -> OAuth:
        await self._started()
        return await self._discovering[name].client(clients, added_scopes, is_fresh)

    async def _started(self) -> None:
        self.start()
        assert self._starting
        await asyncio.shield(self._starting)

    async def _start(self) -> None:
        await asyncio.to_thread(_import_the_sdk)
        from mercury_bot.plugins.mcp.discovering import DiscoveringServer
        from mercury_bot.plugins.mcp.personal import PersonalServer
        from mercury_bot.plugins.mcp.shared import SharedServer

        for each in self._configs:
            if each.discovers_login:
                self._discovering[each.name] = DiscoveringServer(each, self._public_url)
                self._servers[each.name] = self._discovering[each.name]
            else:
                self._servers[each.name] = PersonalServer(each) if each.login else SharedServer(each)


def _import_the_sdk() -> None:
    """Imports the modules that need the MCP SDK, which takes about a second."""
    for module in ("discovering", "personal", "shared"):
        import_module(f"{__package__}.{module}")
