"""Slash commands: one registry for every channel. Only `/console` calls a model."""

from dataclasses import replace

from mercury_bot.commands import accounts, chat, data, memory, models, profile, reminders, status
from mercury_bot.commands.registry import (
    Command,
    CommandContext,
    Commands,
    ConsoleQuestion,
    Download,
    SignInLink,
    without_ask,
)
from mercury_bot.i18n import N_

_GROUPS = {
    N_("Chat"): chat.COMMANDS,
    N_("Memory"): memory.COMMANDS,
    N_("You"): (*profile.COMMANDS, *accounts.COMMANDS, *data.COMMANDS),
    N_("Models and health"): (*models.COMMANDS, *status.COMMANDS),
    N_("Reminders"): reminders.COMMANDS,
}
BUILT_IN = tuple(replace(each, group=group) for group, commands in _GROUPS.items() for each in commands)

__all__ = [
    "BUILT_IN",
    "Command",
    "CommandContext",
    "Commands",
    "ConsoleQuestion",
    "Download",
    "SignInLink",
    "without_ask",
]
