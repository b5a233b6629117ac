"""Detects which of the six languages a fact is written in, from its words, spelling and accents."""

import re
from functools import cache, lru_cache

from mercury_bot.memory.conflicts.lexicon import Language, lexicon
from mercury_bot.util.text import normalized

_ACCENTS = {"en": "", "it": "àèìòùÈ", "de": "äöüß", "fr": "àâçéèêîôùœ", "es": "áéíóúñ¿", "pt": "áàâãçéêíóôõú"}
_SPELLING = {
    "en": re.compile(r"(?:ing|ed|ly|ght)$|th|w|ee"),
    "it": re.compile(r"(?:[aei]re|ion[ei]|iamo|[ts]{2}[oi])$|gli|zz|cch"),
    "de": re.compile(r"(?:ung|eit|lich|ern|en)$|sch|tz|pf"),
    "fr": re.compile(r"(?:eu[rx]|eau|ais|ez|ique|ee)s?$|oi"),
    "es": re.compile(r"(?:cion|ciones|dad|[aei]r|[ao]s)$|ll[aeo]|ue"),
    "pt": re.compile(r"(?:ao|oes|dade|[aei]r|[ao]s|em|am)$|[nl]h"),
}
# Languages borrow words of these kinds from each other, so they are weaker evidence.
_BORROWED = {"choice", "word", "slight", "attribute", "narrowing"}


def detect_language(words: list[str], text: str) -> Language:
    languages = _languages()
    evidence = [*map(_evidence, words)]
    if words[:1] in (["o"], ["os"]):
        # This is the Portuguese article. In other languages it means "or", which starts no sentence.
        evidence.append(tuple(float(one.code == "pt") for one in languages))
    if not text.isascii():
        letters = set(normalized("NFC", text))
        evidence.append(tuple(0 if letters.isdisjoint(_ACCENTS[one.code]) else 1.2 for one in languages))
    scores = [sum(column) for column in zip(*evidence, strict=True)] or [0]
    return languages[scores.index(max(scores))]


@cache
def _languages() -> list[Language]:
    return list(lexicon().languages.values())


@lru_cache(maxsize=20_000)
def _evidence(word: str) -> tuple[float, ...]:
    """Returns the word's score for each language. A word scores higher when fewer languages have it."""
    weights = []
    for language in _languages():
        meanings = language.meanings.get(word) or language.meanings.get(word.removesuffix("s"))
        if meanings:
            weights.append(0.6 if meanings[0][0] in _BORROWED or word not in language.meanings else 1)
        else:
            is_likely = word in language.phrase_lengths or _SPELLING[language.code].search(word[-30:])
            weights.append(0.4 if is_likely else 0)
    return tuple(weight * (1 + 1 / max(1, sum(weights))) for weight in weights)
