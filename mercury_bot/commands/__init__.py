"""Slash commands: one registry for every channel. None calls the model."""

from mercury_bot.commands import accounts, data, memory, profile, talk
from mercury_bot.commands.registry import Command, CommandContext, Commands, Download, SignInLink, without_ask

BUILT_IN = (*talk.COMMANDS, *memory.COMMANDS, *profile.COMMANDS, *accounts.COMMANDS, *data.COMMANDS)

__all__ = ["BUILT_IN", "Command", "CommandContext", "Commands", "Download", "SignInLink", "without_ask"]
