"""Memory as Markdown: facts on pages, and the ledger of sessions. Everything here blocks."""

from mercury_bot.library.edit import Edit
from mercury_bot.library.fact import End, Fact, Grade, Source, new_key
from mercury_bot.library.ledger import Ending, LedgerEntry, Lineage
from mercury_bot.library.library import Library

__all__ = ["Edit", "End", "Ending", "Fact", "Grade", "LedgerEntry", "Library", "Lineage", "Source", "new_key"]
