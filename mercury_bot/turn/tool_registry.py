"""Decides which tools a turn has, and which of them the model is told about."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from mercury_bot.memory import Memory
from mercury_bot.models import ToolSpec, Traits
from mercury_bot.people import Caller
from mercury_bot.plugins import Plugin, Tool
from mercury_bot.plugins.loading import check_names
from mercury_bot.plugins.mcp import McpServers
from mercury_bot.plugins.skills import Skill, skills_in
from mercury_bot.rooms import Rooms
from mercury_bot.settings.schema import SpaceSettings
from mercury_bot.tools.files import FILES, make_chart, query_table, read_attachment, send_file
from mercury_bot.tools.knowledge import KNOWLEDGE
from mercury_bot.tools.memory import MEMORY, MEMORY_WITH_JOURNAL, correct, journal, recall, reflect, retain
from mercury_bot.tools.models import MODELS, ask_advisor, delegate, seat
from mercury_bot.tools.reminders import REMINDERS
from mercury_bot.tools.rooms import ROOMS, read_history, stay_silent
from mercury_bot.tools.skills import SKILLS
from mercury_bot.turn.small_models import ROOM_FOR_MEMORY_TOOLS, Intent, has_memory_tools

# OpenAI takes 128 tools, and a turn adds up to eleven from `MODELS`, `ROOMS`, `FILES` and `KNOWLEDGE`.
_MOST_TOOLS = 117
# A small model is shown these only for a message that asks for them.
_ON_REQUEST = (
    "set_reminder",
    "set_preferred_name",
    "web_fetch",
    "retain",
    "correct",
    *(each.name for each in FILES.tools),
)
# Code looks things up for a small model, so it needs no search tool. The others do not help it.
_NOT_FOR_SMALL_MODELS = (recall, reflect, seat, delegate, read_history, *KNOWLEDGE.tools)


@dataclass(frozen=True)
class ToolSet:
    """The tools and skills that one caller has."""

    plugins: Sequence[tuple[Plugin, Sequence[Skill]]]
    tools: dict[str, tuple[Plugin, Tool]]
    skills: dict[str, Skill]
    unlisted: frozenset[str] = frozenset()
    """The model is not told of these tools. If it calls one anyway, the tool's own checks apply."""

    @property
    def specs(self) -> list[ToolSpec]:
        return [tool.spec for name, (_, tool) in self.tools.items() if name not in self.unlisted]

    def lists(self, name: str) -> bool:
        return name in self.tools and name not in self.unlisted

    def listing_only_reads(self) -> "ToolSet":
        writing = {name for name, (_, tool) in self.tools.items() if not tool.read_only}
        return replace(self, unlisted=self.unlisted | writing)


class ToolRegistry:
    """A plugin's tool wins over a memory, reminder or model tool of the same name."""

    def __init__(
        self, plugins: Sequence[Plugin], operators_skills: Path, mcp: McpServers | None = None
    ) -> None:
        """This reads the skills' files, so it blocks."""
        self.mcp = mcp or McpServers()
        self.calls: Counter[tuple[str, ...]] = Counter()
        """The number of calls since this process started, by tool and outcome."""
        self.all = [*plugins, *self.mcp.plugins_for()]
        check_names([*self.all, SKILLS])
        self._with_skills = [
            (plugin, skills_in(plugin.skills) if plugin.skills else []) for plugin in plugins
        ]
        self._operators_skills = skills_in(operators_skills)

    def for_caller(self, caller: Caller, settings: SpaceSettings) -> ToolSet:
        return self._for_roles(caller.roles, settings, caller)

    def for_model(self, memory: Memory, traits: Traits | None) -> ToolSet | None:
        """Returns the tools, without built-in ones if there is no room, or None if the model calls
        no tools."""
        if traits and not traits.calls_tools:
            return None
        return self._for_roles(
            memory.caller.roles, memory.settings if has_memory_tools(traits) else None, memory.caller
        )

    def for_turn(
        self,
        memory: Memory,
        traits: Traits | None,
        intent: Intent,
        *,
        is_attended: bool,
        is_crewmate: bool,
        has_advisor: bool,
        rooms: Rooms,
        has_knowledge: bool = False,
    ) -> ToolSet | None:
        """Adds the tools that reach other models and the chat, and hides those of no use in this turn."""
        if not (base := self.for_model(memory, traits)):
            return None
        if is_crewmate:
            tools = {name: pair for name, pair in base.tools.items() if pair[1].read_only}
        else:
            added = [seat, delegate] if has_memory_tools(traits) else []
            added += [ask_advisor] if has_advisor else []
            tools = base.tools | {each.name: (MODELS, each) for each in added if each.name not in base.tools}
        if rooms.are_available:
            tools |= {each.name: (ROOMS, each) for each in ROOMS.tools if each.name not in tools}
        if has_memory_tools(traits):
            tools |= {
                t.name: (each, t) for each in (FILES, KNOWLEDGE) for t in each.tools if t.name not in tools
            }
        if is_small := bool(traits and traits.is_small):
            # These tools vary by message, so they go last: a model's server rereads all that follows a
            # change.
            last = {name: tools[name] for name in _ON_REQUEST if name in tools}
            tools = {name: pair for name, pair in tools.items() if name not in last} | last

        def is_listed(plugin: Plugin, tool: Tool) -> bool:
            if (tool.private or plugin.login) and not memory.audience.is_private:
                return False
            if tool.attended and not is_attended:
                return False
            if tool is stay_silent:
                return not (is_crewmate or is_small) and rooms.is_overheard
            if tool is read_attachment:  # For a small model, code searches the conversation's own files.
                return not is_small or bool(rooms.reading.files)
            if plugin is KNOWLEDGE and not has_knowledge:
                return False
            if tool is journal:
                return memory.session is not None
            return not is_small or _helps_a_small_model(plugin, tool, intent)

        return replace(
            base, tools=tools, unlisted=frozenset(n for n, pair in tools.items() if not is_listed(*pair))
        )

    def for_anyone(self, settings: SpaceSettings, traits: Traits | None) -> list[Tool]:
        """Returns every tool that a turn on this model may have, whatever the caller's roles."""
        has_room = not traits or traits.input_tokens >= ROOM_FOR_MEMORY_TOOLS
        roles = frozenset(plugin.role for plugin in self.all if plugin.role)
        base = self._for_roles(roles, settings if has_room else None).tools
        tools = [each for _, each in base.values()]
        tools += [each for each in (*MODELS.tools, *FILES.tools, *KNOWLEDGE.tools) if each.name not in base]
        return [each for each in tools if not (traits and traits.is_small and each in _NOT_FOR_SMALL_MODELS)]

    def _for_roles(
        self, roles: frozenset[str], settings: SpaceSettings | None, caller: Caller | None = None
    ) -> ToolSet:
        """Memory and reminders need `settings`. MCP servers to which each person signs in need `caller`."""
        available = [(each, own) for each, own in self._with_skills if not each.role or each.role in roles]
        # The operator's skills come last, so that they replace a plugin's of the same name.
        skills = [*(skill for _, own in available for skill in own), *self._operators_skills]
        with_tools = [*(plugin for plugin, _ in available), *([SKILLS] if skills else [])]
        tools = {tool.name: (plugin, tool) for plugin in with_tools for tool in plugin.tools}
        built_in = [REMINDERS] if settings else []
        if settings and settings.enabled:
            built_in.append(MEMORY_WITH_JOURNAL if settings.journal else MEMORY)
        for plugin in built_in:
            tools |= {tool.name: (plugin, tool) for tool in plugin.tools if tool.name not in tools}
        # MCP servers come last, so that their tools can displace no others.
        for server in self.mcp.plugins_for(caller):
            if not server.role or server.role in roles:
                fitting = [tool for tool in server.tools if tool.name not in tools]
                fitting = fitting[: max(0, _MOST_TOOLS - len(tools))]
                available.append((replace(server, tools=fitting), []))
                tools |= {tool.name: (server, tool) for tool in fitting}
        return ToolSet(available, tools, {skill.name: skill for skill in skills})


def _helps_a_small_model(plugin: Plugin, tool: Tool, intent: Intent) -> bool:
    """Returns whether to show a small model the tool. Each extra tool makes its choice worse."""
    if tool is retain:
        return intent.to_keep
    if tool is query_table:
        return intent.has_tables
    if tool is make_chart:
        return intent.wants_a_chart
    if tool is send_file:
        return intent.wants_a_file
    if tool is correct:
        return intent.to_change
    if tool.name == "set_reminder":
        return not intent.to_be_reminded_now
    if tool.name == "set_preferred_name":
        return intent.may_give_a_name
    if tool.name == "web_fetch":  # With no search tool and no page named, the model would invent an address.
        return intent.names_the_web or any(each.name == "web_search" for each in plugin.tools)
    return tool not in _NOT_FOR_SMALL_MODELS
