"""Finding the installed plugins."""

import re
from collections.abc import Iterable
from dataclasses import replace
from importlib.metadata import entry_points

from mercury_bot.config import ConfigError, Section
from mercury_bot.plugins.contract import API_VERSION, Plugin, Tool

GROUP = "mercury_bot.plugins"
# The strictest of the providers' rules.
_TOOL_NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")


def installed_plugins(section: Section) -> list[Plugin]:
    """Calls each entry point with its own table, unless that says `enabled = false`."""
    points = sorted(entry_points(group=GROUP), key=lambda point: point.name)
    section.refuse_keys_outside(point.name for point in points)
    plugins = []
    for point in points:
        own = section.child(point.name)
        values = dict(own.values)
        enabled = values.pop("enabled", True)
        if not isinstance(enabled, bool):
            raise ConfigError(f"plugins.{point.name}.enabled: write true or false, without quotes.")
        if enabled and (plugin := point.load()(replace(own, values=values))):
            plugins.append(plugin)
    return plugins


def tools_of(plugins: Iterable[Plugin]) -> dict[str, Tool]:
    tools: dict[str, Tool] = {}
    for plugin in plugins:
        if plugin.api_version > API_VERSION:
            raise ConfigError(f"The plugin {plugin.name} needs a newer Mercury. Upgrade, or disable it.")
        for tool in plugin.tools:
            if not _TOOL_NAME.fullmatch(tool.name):
                raise ConfigError(f"The plugin {plugin.name} has a tool with an unusable name: {tool.name}.")
            if tool.name in tools:
                raise ConfigError(
                    f"Two plugins have a tool named {tool.name}. Disable {plugin.name} or the other."
                )
            tools[tool.name] = tool
    return tools
