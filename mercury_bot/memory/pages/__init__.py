"""Stores facts and past sessions as Markdown pages. Start with `library.py`. All of it is blocking code."""

from mercury_bot.memory.pages.edit import Edit
from mercury_bot.memory.pages.fact import EndReason, Fact, Grade, Source, new_key
from mercury_bot.memory.pages.ledger import Ledger, LedgerEntry, SessionEnd
from mercury_bot.memory.pages.library import Library
