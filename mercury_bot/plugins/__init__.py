"""The plugin API, as docs/plugins.md describes it. The built-in tools and commands use nothing else."""

from mercury_bot.auth.oauth import LoginSettings, OAuth
from mercury_bot.confirmations import Choice, Consent
from mercury_bot.i18n import N_, UserError
from mercury_bot.knowledge.contract import AccessWithdrawn, Connector, SourceDocument, SyncRequest
from mercury_bot.memory.saving import Conflict
from mercury_bot.people import Directory, Member
from mercury_bot.plugins.commands import Command, ConsoleQuestion, Context, Download, Reply, SignInLink
from mercury_bot.plugins.contract import API_VERSION, LoginRejected, Plugin, Tool, ToolContext, ToolError
from mercury_bot.plugins.decorator import tool
from mercury_bot.reminders import Schedule
from mercury_bot.settings import CommaSeparated, ConfigError, Credential, Env, Section, Table, Url
from mercury_bot.util.text import escape_markdown

__all__ = [
    "API_VERSION",
    "N_",
    "AccessWithdrawn",
    "Choice",
    "CommaSeparated",
    "Command",
    "ConfigError",
    "Conflict",
    "Connector",
    "Consent",
    "ConsoleQuestion",
    "Context",
    "Credential",
    "Directory",
    "Download",
    "Env",
    "LoginRejected",
    "LoginSettings",
    "Member",
    "OAuth",
    "Plugin",
    "Reply",
    "Schedule",
    "Section",
    "SignInLink",
    "SourceDocument",
    "SyncRequest",
    "Table",
    "Tool",
    "ToolContext",
    "ToolError",
    "Url",
    "UserError",
    "escape_markdown",
    "tool",
]
