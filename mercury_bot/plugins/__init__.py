"""The plugin API. The built-in tools are written against it too."""

from mercury_bot.auth.oauth import OAuth
from mercury_bot.confirmations import Choice, Consent
from mercury_bot.i18n import N_
from mercury_bot.people import Directory, Member
from mercury_bot.plugins.contract import API_VERSION, LoginRejected, Plugin, Tool, ToolContext, ToolError
from mercury_bot.plugins.decorator import tool
from mercury_bot.settings.config import Env, Section, Table

__all__ = [
    "API_VERSION",
    "N_",
    "Choice",
    "Consent",
    "Directory",
    "Env",
    "LoginRejected",
    "Member",
    "OAuth",
    "Plugin",
    "Section",
    "Table",
    "Tool",
    "ToolContext",
    "ToolError",
    "tool",
]
