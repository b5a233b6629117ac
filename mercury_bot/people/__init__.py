"""Accounts, the people behind them, and how two become one."""

from mercury_bot.people.caller import Caller, Client, InvalidSetting, NotAdmitted
from mercury_bot.people.directory import Directory, Member
from mercury_bot.people.linking import Linking
from mercury_bot.people.registry import People

__all__ = ["Caller", "Client", "Directory", "InvalidSetting", "Linking", "Member", "NotAdmitted", "People"]
