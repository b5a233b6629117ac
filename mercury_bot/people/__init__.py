"""Accounts, and the people behind them."""

from mercury_bot.people.caller import Caller, Client, InvalidSetting
from mercury_bot.people.registry import People

__all__ = ["Caller", "Client", "InvalidSetting", "People"]
