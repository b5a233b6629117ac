from collections.abc import Mapping
from dataclasses import dataclass

from mercury_bot.commands import Commands
from mercury_bot.conversations import LiveHistories
from mercury_bot.models import Model
from mercury_bot.plugins import Tool
from mercury_bot.settings import Settings
from mercury_bot.store import Database


@dataclass(frozen=True)
class Parts:
    """What every turn shares. Nothing here knows who is speaking."""

    settings: Settings
    database: Database
    model: Model
    histories: LiveHistories
    commands: Commands
    tools: Mapping[str, Tool]
