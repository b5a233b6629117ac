"""What a piece of text asks for and claims, in six languages and without a model."""

from mercury_bot.phrasing import asking, restating
from mercury_bot.phrasing.asking import (
    Shortcut,
    asks_to_change,
    asks_to_keep,
    asks_to_pin,
    points_back,
    shortcut_in,
)
from mercury_bot.phrasing.claims import Claims
from mercury_bot.phrasing.credentials import looks_secret
from mercury_bot.phrasing.lexicon import lexicon
from mercury_bot.phrasing.quoting import typed_words

__all__ = [
    "Claims",
    "Shortcut",
    "asks_to_change",
    "asks_to_keep",
    "asks_to_pin",
    "load",
    "looks_secret",
    "points_back",
    "shortcut_in",
    "typed_words",
]


def load() -> None:
    """Reads the word lists and compiles their patterns, once a process, so that no later call has to."""
    asking.compile_patterns()
    restating.wording()
    lexicon()
