"""Detects by rules, in six languages, whether a new fact contradicts or repeats a saved one.

Start with `index.py`. A fact passes through `tokens`, `clauses`, `clause_structure`, `slot_filling` and
`statements`. Then `contradictions` and `duplicates` compare it with saved facts.
"""

from mercury_bot.memory.conflicts.duplicates import duplicate_words
from mercury_bot.memory.conflicts.index import ConflictIndex
from mercury_bot.memory.conflicts.lexicon import lexicon


def load() -> None:
    """Reads the word lists once, at start-up, so that no turn has to. This blocks."""
    duplicate_words()
    lexicon()
