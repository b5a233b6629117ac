"""Searches facts and messages by keyword and by meaning. Start at `index.py`."""

from mercury_bot.search.chroma_monitor import ChromaMonitor
from mercury_bot.search.embedding_service import EmbeddingService
from mercury_bot.search.fact_index import FactIndex
from mercury_bot.search.message_index import MessageIndex
from mercury_bot.search.types import Document, Hit, Ranking
