"""The plugin API. The built-in tools are written against it too."""

from mercury_bot.config import Env, Section, Table
from mercury_bot.i18n import N_
from mercury_bot.plugins.contract import API_VERSION, Plugin, Tool, ToolContext, ToolError
from mercury_bot.plugins.decorator import tool

__all__ = [
    "API_VERSION",
    "N_",
    "Env",
    "Plugin",
    "Section",
    "Table",
    "Tool",
    "ToolContext",
    "ToolError",
    "tool",
]
