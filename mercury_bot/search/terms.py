"""Turns text into the terms of the word index on disk: hashes of word stems, each within a language."""

import hashlib
from collections.abc import Iterable, Sequence
from functools import lru_cache

from mercury_bot.search.keyword_index import LONGEST_STEMMED, stemmer_for
from mercury_bot.search.tokenizer import fold, is_stop_word, languages_of, words_of

MOST_QUERY_WORDS = 96


def language_of(text: str, hint: str) -> str:
    return languages_of(words_of(fold(text[:20_000])), hint)[0]


def terms_of(text: str, language: str) -> list[int]:
    """Returns a term for each word, in order, without the language's stop words."""
    words = words_of(fold(text))
    return [_term(word, language) for word in words if not is_stop_word(word, language)]


def query_terms(query: str, hint: str, languages: Iterable[str]) -> list[tuple[int, ...]]:
    """Returns, for each word in order, its terms in the `languages` of the documents."""
    words = words_of(fold(query))
    own, languages = languages_of(words, hint)[0], sorted(languages)
    kept = [word for word in words if not is_stop_word(word, own)][:MOST_QUERY_WORDS]
    return [forms for word in kept if (forms := _forms(word, languages))]


def _forms(word: str, languages: Sequence[str]) -> tuple[int, ...]:
    return tuple(_term(word, each) for each in languages if not is_stop_word(word, each))


@lru_cache(maxsize=2**14)
def _term(word: str, language: str) -> int:
    stem = stemmer_for(language).stemWord(word) if len(word) <= LONGEST_STEMMED else word
    return int.from_bytes(hashlib.blake2b(f"{language} {stem}".encode(), digest_size=8).digest(), signed=True)
