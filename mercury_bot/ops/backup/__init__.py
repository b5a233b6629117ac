"""Backing up, restoring, and moving an instance to PostgreSQL. Everything here blocks."""

from mercury_bot.ops.backup.archive import BackupError
from mercury_bot.ops.backup.operations import back_up, move, restore

__all__ = ["BackupError", "back_up", "move", "restore"]
