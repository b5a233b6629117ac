"""The words that say what a text is about."""

from mercury_bot.search.language import GRAMMAR_WORDS, fold, words_of

# A model words a fact as "The user lives in…".
_THE_SPEAKER = ("user", "person", "utente", "nutzer", "benutzer", "utilisateur", "usuario")
_COMMON = frozenset(_THE_SPEAKER).union(*GRAMMAR_WORDS.values())


def keywords(text: str) -> list[str]:
    """In order, without case or accents."""
    return [word for word in words_of(fold(text)) if word not in _COMMON]
