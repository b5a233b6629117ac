"""Stored conversations, and the history that the model reads of each."""

from mercury_bot.conversations.archive import Archive, Entry, Listing, Mark, Transcript
from mercury_bot.conversations.compaction import Compactor
from mercury_bot.conversations.history import Exchange, History, as_read
from mercury_bot.conversations.live import LiveHistories

__all__ = [
    "Archive",
    "Compactor",
    "Entry",
    "Exchange",
    "History",
    "Listing",
    "LiveHistories",
    "Mark",
    "Transcript",
    "as_read",
]
