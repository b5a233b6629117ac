"""Finds the installed plugins, and checks that their names are usable."""

import re
from collections.abc import Iterable
from dataclasses import replace

from mercury_bot.plugins.commands import Command
from mercury_bot.plugins.contract import API_VERSION, Plugin
from mercury_bot.plugins.mcp import McpServers
from mercury_bot.plugins.mcp.settings import read_server_configs
from mercury_bot.settings import ConfigError, Section
from mercury_bot.util.entry_points import entry_points_in

GROUP = "mercury_bot.plugins"
# These are the strictest rules among the chat platforms, and among the model providers.
_COMMAND_NAME, LONGEST_SUMMARY = re.compile(r"[a-z][a-z0-9_]{0,31}"), 100
_TOOL_NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")


def installed_plugins(section: Section) -> list[Plugin]:
    """Calls each entry point with its table of settings, unless the table says `enabled = false`."""
    points = sorted(entry_points_in(GROUP), key=lambda point: point.name)
    section.refuse_keys_outside({"mcp", *(point.name for point in points)})
    plugins: list[Plugin] = []
    for point in points:
        if not (own := _unless_disabled(section, point.name)):
            continue
        if not callable(create := point.load()):
            raise ConfigError(
                f"plugins.{point.name}: its entry point {point.value} must name a function that takes the "
                "plugin's settings and returns a Plugin."
            )
        if made := create(own):
            plugins += [made] if isinstance(made, Plugin) else made
    return plugins


def mcp_servers(section: Section, public_url: str | None = None) -> McpServers:
    """Reads the servers in `[plugins.mcp]`, unless an installed plugin called `mcp` owns that table."""
    own = _unless_disabled(section, "mcp")
    if own and own.values and "mcp" not in entry_points_in(GROUP).names:
        return McpServers(read_server_configs(own), public_url)
    return McpServers()


def _unless_disabled(section: Section, name: str) -> Section | None:
    own = section.child(name)
    values = dict(own.values)
    enabled = values.pop("enabled", True)
    if not isinstance(enabled, bool):
        raise ConfigError(f"plugins.{name}.enabled: write true or false, without quotes.")
    return replace(own, values=values) if enabled else None


def check_names(plugins: Iterable[Plugin]) -> None:
    names: set[str] = set()
    tools: set[str] = set()
    commands: set[str] = set()
    for plugin in plugins:
        if plugin.api_version > API_VERSION:
            raise ConfigError(f"The plugin {plugin.name} needs a newer Mercury. Upgrade, or disable it.")
        if plugin.name in names:
            raise ConfigError(f"Two plugins are named {plugin.name}. Rename or disable one.")
        names.add(plugin.name)
        for tool in plugin.tools:
            if not _TOOL_NAME.fullmatch(tool.name):
                raise ConfigError(f"The plugin {plugin.name} has a tool with an unusable name: {tool.name}.")
            if tool.name in tools:
                raise ConfigError(
                    f"Two plugins have a tool named {tool.name}. Disable {plugin.name} or the other."
                )
            tools.add(tool.name)
        for command in plugin.commands:
            if not (_COMMAND_NAME.fullmatch(command.name) and 0 < len(command.summary) <= LONGEST_SUMMARY):
                raise ConfigError(
                    f"The plugin {plugin.name} has an unusable command, /{command.name}. A name has up to 32 "
                    f"lower-case letters, digits and _, and a summary 1 to {LONGEST_SUMMARY} characters."
                )
            if command.name in commands:
                raise ConfigError(
                    f"Two plugins have a command /{command.name}. Disable {plugin.name} or the other."
                )
            commands.add(command.name)


def commands_of(plugins: Iterable[Plugin]) -> list[Command]:
    """Returns the plugins' commands. Each needs its plugin's role, and its group defaults to the plugin."""
    return [
        replace(command, group=command.group or plugin.name, role=plugin.role or command.role)
        for plugin in plugins
        for command in plugin.commands
    ]
