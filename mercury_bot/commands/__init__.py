"""The built-in slash commands, written against the plugin API. They work in every channel."""

from dataclasses import replace

from mercury_bot.commands import chat, data, knowledge, memory, models, profile, reminders
from mercury_bot.plugins import N_

_GROUPS = {
    N_("Chat"): chat.COMMANDS,
    N_("Memory"): (*memory.COMMANDS, *knowledge.COMMANDS),
    N_("You"): (*profile.COMMANDS, *data.COMMANDS),
    N_("Models and health"): models.COMMANDS,
    N_("Reminders"): reminders.COMMANDS,
}
BUILT_IN = tuple(replace(each, group=group) for group, commands in _GROUPS.items() for each in commands)
