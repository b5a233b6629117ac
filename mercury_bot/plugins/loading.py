"""Finding the installed plugins, and what they offer to whom."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from mercury_bot.models import ToolSpec
from mercury_bot.people import Caller
from mercury_bot.plugins.contract import API_VERSION, Plugin, Tool
from mercury_bot.plugins.mcp import McpServers
from mercury_bot.plugins.mcp.settings import declared_in
from mercury_bot.plugins.skills import Skill, skills_in
from mercury_bot.settings.config import ConfigError, Section
from mercury_bot.settings.schema import SpaceSettings
from mercury_bot.tools.memory import plugin_for
from mercury_bot.tools.reminders import REMINDERS
from mercury_bot.tools.skills import read_skill
from mercury_bot.util.entry_points import points_in

GROUP = "mercury_bot.plugins"
# The strictest of the providers' rules.
_TOOL_NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")
# OpenAI takes 128, and a turn adds up to three of its own.
_MOST_TOOLS = 125
_SKILL_READER = Plugin("skills", [read_skill])


def installed_plugins(section: Section) -> list[Plugin]:
    """Calls each entry point with its own table, unless that says `enabled = false`."""
    points = sorted(points_in(GROUP), key=lambda point: point.name)
    section.refuse_keys_outside({"mcp", *(point.name for point in points)})
    plugins: list[Plugin] = []
    for point in points:
        if (own := _unless_disabled(section, point.name)) and (made := point.load()(own)):
            plugins += [made] if isinstance(made, Plugin) else made
    return plugins


def mcp_servers(section: Section) -> McpServers:
    """An installed plugin that is itself called `mcp` keeps its table."""
    own = _unless_disabled(section, "mcp")
    if own and own.values and "mcp" not in points_in(GROUP).names:
        return McpServers(declared_in(own))
    return McpServers()


def _unless_disabled(section: Section, name: str) -> Section | None:
    own = section.child(name)
    values = dict(own.values)
    enabled = values.pop("enabled", True)
    if not isinstance(enabled, bool):
        raise ConfigError(f"plugins.{name}.enabled: write true or false, without quotes.")
    return replace(own, values=values) if enabled else None


@dataclass(frozen=True)
class Offer:
    """What one person is offered."""

    plugins: Sequence[tuple[Plugin, Sequence[Skill]]]
    tools: dict[str, tuple[Plugin, Tool]]
    skills: dict[str, Skill]
    unlisted: frozenset[str] = frozenset()
    """The model is not told of these tools. If it calls one anyway, the tool answers for itself."""

    @property
    def specs(self) -> list[ToolSpec]:
        return [tool.spec for name, (_, tool) in self.tools.items() if name not in self.unlisted]

    def lists(self, name: str) -> bool:
        return name in self.tools and name not in self.unlisted


class Plugins:
    def __init__(
        self, plugins: Sequence[Plugin], operators_skills: Path, mcp: McpServers | None = None
    ) -> None:
        """Reads the skills' files. This blocks."""
        self.mcp = mcp or McpServers()
        self.calls: Counter[tuple[str, ...]] = Counter()
        """Since this process started, by tool and outcome."""
        self.all = [*plugins, *self.mcp.plugins_for()]
        _check([*self.all, _SKILL_READER])
        self._with_skills = [
            (plugin, skills_in(plugin.skills) if plugin.skills else []) for plugin in plugins
        ]
        self._operators_skills = skills_in(operators_skills)

    def offered_to(
        self, roles: frozenset[str], memory: SpaceSettings | None, caller: Caller | None = None
    ) -> Offer:
        """Without `caller`, it lacks the tools of MCP servers to which each person signs in."""
        offered = [
            (plugin, skills)
            for plugin, skills in self._with_skills
            if not plugin.role or plugin.role in roles
        ]
        # The operator's come last, so that theirs replaces a plugin's of the same name.
        skills = [*(skill for _, own in offered for skill in own), *self._operators_skills]
        with_tools = [*(plugin for plugin, _ in offered), *([_SKILL_READER] if skills else [])]
        tools = {tool.name: (plugin, tool) for plugin in with_tools for tool in plugin.tools}
        # With no `memory`, the window is too small for Mercury's own tools.
        for own in [REMINDERS, *([plugin_for(memory)] if memory.enabled else [])] if memory else []:
            for tool in own.tools:
                tools.setdefault(tool.name, (own, tool))  # a plugin's tool of the same name goes on working
        for server in self.mcp.plugins_for(caller):  # last, so that they can displace nothing
            if not server.role or server.role in roles:
                fitting = [tool for tool in server.tools if tool.name not in tools]
                fitting = fitting[: max(0, _MOST_TOOLS - len(tools))]
                offered.append((replace(server, tools=fitting), []))
                tools |= {tool.name: (server, tool) for tool in fitting}
        return Offer(offered, tools, {skill.name: skill for skill in skills})


def _check(plugins: Iterable[Plugin]) -> None:
    names: set[str] = set()
    tools: set[str] = set()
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
