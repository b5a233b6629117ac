"""Stored conversations, and the history that the model reads of each."""

from mercury_bot.conversations.archive import Archive, Checkpoint, Entry, Listing, Transcript
from mercury_bot.conversations.citation import Citation
from mercury_bot.conversations.compaction import Compactor
from mercury_bot.conversations.history import Exchange, History, HistoryCache, as_read
