"""Reduces a sentence to what it says, so that two wordings of one fact can be compared."""

import re
from typing import NamedTuple

from mercury_bot.search.tokenizer import fold, word_starts, words_of

_NEGATION = re.compile(
    r"\b(?:not|no(?!\.? ?\d)|never|cannot|non|nicht|kein\w*|nie|pas|jamais|nunca|nao|mai)\b|n't\b"
)
_SOMEONE_ELSE = frozenset(("he", "she", "his", "her"))
# A model adds these when it words a fact.
_PADDING = word_starts("number named called located currently now")


class Gist(NamedTuple):
    words: frozenset[str]
    is_negated: bool


def gist_of(text: str) -> Gist:
    """Is equal for "My desk is on floor 3" and "The user's desk is located on floor 3"."""
    pronouns = _SOMEONE_ELSE.intersection(words_of(fold(text)))
    return Gist(frozenset(word_starts(text) - _PADDING | pronouns), is_negated(text))


def is_negated(text: str) -> bool:
    return bool(_NEGATION.search(fold(text)))
