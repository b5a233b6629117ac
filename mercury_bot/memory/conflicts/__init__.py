"""Whether a new fact contradicts or restates a saved one, in six languages and without a model."""

from mercury_bot.memory.conflicts.duplicates import duplicate_words
from mercury_bot.memory.conflicts.index import Claims
from mercury_bot.memory.conflicts.lexicon import lexicon

__all__ = ["Claims", "load"]


def load() -> None:
    """Reads the word lists once, at start-up, so that no turn has to. This blocks."""
    duplicate_words()
    lexicon()
