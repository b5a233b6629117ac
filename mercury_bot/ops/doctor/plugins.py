"""Checks that plugins load and MCP servers answer, and reports tools that cannot be offered to a model."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from pathlib import Path

import anyio

from mercury_bot.app import check_public_url, directory_of
from mercury_bot.models import ToolSpec, Traits
from mercury_bot.ops.doctor import Finding, fail, ok, warn
from mercury_bot.plugins.loading import installed_plugins, mcp_servers
from mercury_bot.plugins.mcp.tools import ServerReport
from mercury_bot.settings import Section, Settings
from mercury_bot.turn.tool_registry import ToolRegistry
from mercury_bot.util.text import excerpt

LONGEST_NAME = 80
_FIX_THE_SCHEMA = "Correct its schema, or stop offering it."


class PluginCheck:
    def __init__(self, config: Section, settings: Settings) -> None:
        self._config = config
        self._settings = settings
        self._plugins: ToolRegistry | None = None
        self.has_run = asyncio.Event()

    async def run(self) -> AsyncIterator[Finding]:
        try:
            plugins = self._plugins = await asyncio.to_thread(self._load)
            check_public_url(plugins.all, self._settings)
            yield ok(f"Loaded: {', '.join(plugin.name for plugin in plugins.all) or 'none'}.")
            for tool in (tool for plugin in plugins.all for tool in plugin.tools if tool.spec.problem):
                yield warn(f"The tool {tool.name} is left out: {tool.spec.problem}.", _FIX_THE_SCHEMA)
            async with anyio.TemporaryDirectory() as scratch:
                reports = await plugins.mcp.try_each(Path(scratch))
            offered = plugins.for_anyone(self._settings.memory, None)
            for report in reports:
                for finding in _check_server(report, {tool.name for tool in offered}):
                    yield finding
        finally:
            self.has_run.set()

    async def tools(self, traits: Traits) -> list[ToolSpec]:
        """Returns the tools of a person with every role; only built-in ones if `run` loaded no plugins."""
        plugins = self._plugins or await asyncio.to_thread(ToolRegistry, [], self._config.home / "no-skills")
        offered = plugins.for_anyone(self._settings.memory, traits)
        return [tool.spec for tool in sorted(offered, key=lambda tool: not tool.read_only)]

    def _load(self) -> ToolRegistry:
        installed = installed_plugins(section := self._config.child("plugins"))
        directory_of(installed, self._settings)
        servers = mcp_servers(section, self._settings.server.public_url)
        return ToolRegistry(installed, self._config.home / "skills", servers)


def _check_server(report: ServerReport, offered: set[str]) -> Iterator[Finding]:
    name, table = report.name, f"[plugins.mcp.{report.name}]"
    if report.is_personal and report.failure:
        yield fail(f"Nobody can sign in to the MCP server {name}: {report.failure}.", f"Check {table}.")
    elif report.issuer:
        yield ok(f"People sign in to the MCP server {name} at {report.issuer}. Its tools are not checked.")
    elif report.is_personal:
        yield ok(
            f"The MCP server {name} lists its tools only to people who sign in, so they are not checked."
        )
    elif report.failure:
        yield fail(f"The MCP server {name} cannot be reached: {report.failure}", f"Check {table}.")
    else:
        yield ok(f"The MCP server {name} answers. Tools: {len(report.tools)}.")
    for tool, reason in report.left_out.items():
        text = f"The tool {excerpt(tool, LONGEST_NAME)} of the MCP server {name} is left out: {reason}."
        yield warn(text, f"Correct it in the server, or choose other `tools` in {table}.")
    if crowded_out := [tool for tool in report.tools if tool not in offered]:
        text = f"These are left out, over the limit or under a name that is taken: {', '.join(crowded_out)}."
        yield warn(text, f"Choose fewer `tools` in {table}.")
