"""Slash commands: one registry for every channel. Only `/console` calls a model."""

from mercury_bot.commands import accounts, data, memory, models, profile, reminders, status, talk
from mercury_bot.commands.registry import (
    Command,
    CommandContext,
    Commands,
    ConsoleQuestion,
    Download,
    SignInLink,
    without_ask,
)

BUILT_IN = (
    *talk.COMMANDS,
    *memory.COMMANDS,
    *profile.COMMANDS,
    *accounts.COMMANDS,
    *data.COMMANDS,
    *models.COMMANDS,
    *status.COMMANDS,
    *reminders.COMMANDS,
)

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
