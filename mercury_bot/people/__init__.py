"""Accounts, the people behind them, and how two become one."""

from mercury_bot.people.caller import Caller, Client, InvalidSetting, NotAdmitted, Room
from mercury_bot.people.directory import Directory, Member, Standing
from mercury_bot.people.linking import Linking
from mercury_bot.people.registry import People

__all__ = [
    "Caller",
    "Client",
    "Directory",
    "InvalidSetting",
    "Linking",
    "Member",
    "NotAdmitted",
    "People",
    "Room",
    "Standing",
]
