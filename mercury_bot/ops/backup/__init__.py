"""Backup, restore and the move to PostgreSQL. Start with `operations.py`. All of it is blocking code."""

from mercury_bot.ops.backup.archive import BackupError
from mercury_bot.ops.backup.operations import back_up, move, restore
