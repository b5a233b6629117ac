"""Slash commands: one registry for every channel. None calls the model."""

from mercury_bot.commands import accounts, profile, talk
from mercury_bot.commands.registry import Command, CommandContext, Commands, without_ask

BUILT_IN = (*talk.COMMANDS, *profile.COMMANDS, *accounts.COMMANDS)

__all__ = ["BUILT_IN", "Command", "CommandContext", "Commands", "without_ask"]
