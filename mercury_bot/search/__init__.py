"""Searches facts and messages by keyword and by meaning. Start at `index.py`."""

from mercury_bot.search.chroma_monitor import Watch
from mercury_bot.search.fact_index import FactIndex
from mercury_bot.search.message_index import MessageIndex
from mercury_bot.search.types import Document, Hit, Ranking
from mercury_bot.search.vectors import Vectors

__all__ = ["Document", "FactIndex", "Hit", "MessageIndex", "Ranking", "Vectors", "Watch"]
