"""Detects duplicate facts by reducing each to a canonical form that does not depend on its wording."""

import re
from functools import cache
from itertools import pairwise
from typing import NamedTuple

from mercury_bot.memory import word_lists
from mercury_bot.memory.conflicts.tokens import LONGEST_FACT, Token, has
from mercury_bot.util.text import normalized

_PUNCTUATION = frozenset(".,;!:¡()–—")
_SIGNED = re.compile(r"(?<!\w)-\d")


class WordLists(NamedTuple):
    ignored: frozenset[str]
    articles: frozenset[str]
    plain_relations: frozenset[str]
    same: dict[str, str]


@cache
def duplicate_words() -> WordLists:
    lists = word_lists.read("conflicts/words", "duplicates")
    same = lists.pop("same")
    return WordLists(same=same, **{name: frozenset(words.split()) for name, words in lists.items()})


def canonical_form(text: str, tokens: list[Token], language: str, speaker: str | None) -> tuple[object, ...]:
    """Returns a value that is equal for two facts only if they say the same."""
    if len(text) > LONGEST_FACT:
        return speaker, text
    if all(token.kind in ("unknown", "code", "mark", "stop") for token in tokens):
        # In a language that is not listed, any word may mean "I" and any accent may matter.
        return speaker, " ".join(normalized("NFC", text).lower().split()).rstrip(".!。")
    personal = language in ("it", "es", "pt") or has(tokens, "i", "my")
    tokens = _fronted_last(tokens)
    kept = [token for before, token in pairwise([tokens[0], *tokens]) if not _is_ignored(token, before)]
    if simple := _simple_relation(kept):
        return speaker if personal else None, simple
    forms = _lists_sorted(kept, [_form(token, language) for token in kept])
    return speaker if personal else None, len(_SIGNED.findall(text)), _unordered_sides(kept, forms)


def _simple_relation(tokens: list[Token]) -> tuple[str, ...] | None:
    """Gives "I work at Acme", "I work for Acme" and "My employer is Acme" the same form."""
    relations = [at for at, token in enumerate(tokens) if token.kind == "relation"]
    if len(relations) != 1 or tokens[relations[0]].word not in duplicate_words().plain_relations:
        return None
    before, relation, after = tokens[: relations[0]], tokens[relations[0]], tokens[relations[0] + 1 :]
    links = ("be", "at", "for") if relation.sense == "work" else ("be", "in", "at")
    before = before[:-1] if before and before[-1].kind in ("be", "owner") else before
    after = after[1:] if after and after[0].sense in links else after
    if not after or not all(token.capital or token.kind == "place" for token in after):
        return None
    if any(
        token.kind not in ("i", "my", "unknown", "kin", "person") or token.sense == "we" for token in before
    ):
        return None
    entity = ["i" if token.kind in ("i", "my") else token.word for token in before]
    if not entity and relation.word.endswith("o"):
        entity = ["i"]
    return *dict.fromkeys(entity), f"<{relation.sense}>", *(token.word for token in after)


def _is_ignored(token: Token, before: Token) -> bool:
    if token.kind in ("the", "a"):
        # "A" is kept after "is", because being a manager differs from being the manager.
        return token.word in duplicate_words().articles if token.kind == "the" else before.kind != "be"
    return token.word in _PUNCTUATION or (
        token.word in duplicate_words().ignored and token.kind in ("filler", "i")
    )


def _form(token: Token, language: str) -> str:
    """Mostly returns the word itself, because a sense is too coarse: "wife" and "husband" share one."""
    if token.kind in ("numeral", "my") or (token.kind == "be" and language == "en"):
        return token.sense
    word = duplicate_words().same.get(token.word, token.word)
    inflected = (
        language == "en" and token.kind not in ("code", "past", "pronoun", "prep") and not token.capital
    )
    return word.removesuffix("s") if inflected and len(word) > 3 else word


def _fronted_last(tokens: list[Token]) -> list[Token]:
    """Turns "On Fridays I work" into "I work on Fridays"."""
    if not tokens or tokens[0].kind != "prep" or any(token.kind == "stop" for token in tokens[:-1]):
        return tokens
    at = next((at for at, token in enumerate(tokens[:6]) if token.kind in ("comma", "i")), 0)
    return tokens[at:] + tokens[:at]


def _lists_sorted(tokens: list[Token], forms: list[str]) -> list[str]:
    """Orders the two words of a closing "tea and coffee", when they are all that the verb governs."""
    if (
        len(tokens) > 3
        and tokens[-2].kind == "and"
        and tokens[-4].kind in ("like", "many", "have", "be", "use", "prep")
    ):
        first, last = sorted((forms[-3], forms[-1]))
        return [*forms[:-3], first, forms[-2], last]
    return forms


def _unordered_sides(tokens: list[Token], forms: list[str]) -> object:
    """Gives "Rossi is my dentist" and "My dentist is Rossi" the same form."""
    verbs = [at for at, token in enumerate(tokens) if token.kind == "be"]
    if len(verbs) == 1 and not has(tokens, "not", "than", "if", "stop", "a"):
        return frozenset({tuple(forms[: verbs[0]]), tuple(forms[verbs[0] + 1 :])})
    return tuple(forms)
