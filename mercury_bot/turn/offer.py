"""Which tools a turn has, and which of them the model is told of."""

from dataclasses import replace

from mercury_bot.models import Traits
from mercury_bot.plugins import Plugin, Tool
from mercury_bot.plugins.loading import Offer, Plugins
from mercury_bot.settings.schema import SpaceSettings
from mercury_bot.tools.memory import correct, journal, recall, reflect, retain
from mercury_bot.tools.models import SIDE_TOOLS, ask_advisor, delegate, seat
from mercury_bot.turn.briefing import ROOM_FOR_MEMORY_TOOLS, Briefing

_ON_REQUEST = ("set_reminder", "web_fetch", "retain", "correct")
# Code does a small model's recalling, and it gains nothing from the rest.
_NOT_FOR_SMALL_MODELS = (recall, reflect, seat, delegate)


def offer_in_a_turn(briefing: Briefing, plugins: Plugins, is_advised: bool) -> Offer | None:
    """A plugin's tool of the same name goes on working, and a crewmate gets only tools that read."""
    if not (offer := briefing.offer(plugins)):
        return None
    if briefing.is_for_a_crewmate:
        tools = {name: pair for name, pair in offer.tools.items() if pair[1].read_only}
    else:
        own = [*([seat, delegate] if briefing.has_room else []), *([ask_advisor] if is_advised else [])]
        tools = offer.tools | {each.name: (SIDE_TOOLS, each) for each in own if each.name not in offer.tools}
    if briefing.is_small:
        # These come and go, and the model's server reads again all that follows a change.
        last = {name: tools[name] for name in _ON_REQUEST if name in tools}
        tools = {name: pair for name, pair in tools.items() if name not in last} | last
    unlisted = (name for name, (plugin, tool) in tools.items() if not _is_of_use(briefing, plugin, tool))
    return replace(offer, tools=tools, unlisted=frozenset(unlisted))


def widest_offer(plugins: Plugins, memory: SpaceSettings, traits: Traits | None) -> list[Tool]:
    """Every tool that a turn on this model may be offered, whatever the person's roles."""
    has_room = not traits or traits.input_tokens >= ROOM_FOR_MEMORY_TOOLS
    roles = frozenset(plugin.role for plugin in plugins.all if plugin.role)
    offered = plugins.offered_to(roles, memory if has_room else None).tools
    own = [each for each in SIDE_TOOLS.tools if each.name not in offered]
    tools = (*(each for _, each in offered.values()), *own)
    return [each for each in tools if not (traits and traits.is_small and each in _NOT_FOR_SMALL_MODELS)]


def _is_of_use(briefing: Briefing, plugin: Plugin, tool: Tool) -> bool:
    visit = briefing.visit
    if visit.caller.room and (tool.private or plugin.login):
        return False
    if tool.attended and (visit.is_scheduled or briefing.is_for_a_crewmate):
        return False
    if tool is journal:
        return visit.session is not None
    if not briefing.is_small:
        return True
    # Each tool that a small model is shown makes its choice worse.
    if tool is retain:
        return briefing.asked.to_keep
    if tool is correct:
        return briefing.asked.to_change
    if tool.name == "set_reminder":
        return not briefing.asked.to_be_reminded_now
    if tool.name == "web_fetch":  # with no search and no page named, it would invent an address
        return briefing.asked.names_the_web or any(each.name == "web_search" for each in plugin.tools)
    return tool not in _NOT_FOR_SMALL_MODELS
