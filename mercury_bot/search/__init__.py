"""Finding facts and messages by their words and by their meaning."""

from mercury_bot.search.facts import FactIndex
from mercury_bot.search.messages import MessageIndex
from mercury_bot.search.types import Document, Hit, Ranking
from mercury_bot.search.vectors import Vectors
from mercury_bot.search.watch import Watch

__all__ = ["Document", "FactIndex", "Hit", "MessageIndex", "Ranking", "Vectors", "Watch"]
