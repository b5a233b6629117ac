"""A token, and groups of its kinds. Most kinds are the tables of the files under concepts/."""

from collections.abc import Iterable
from typing import NamedTuple


class Token(NamedTuple):
    kind: str
    sense: str
    word: str
    capital: bool = False


VERBS = frozenset({"be", "have", "relation", "office", "like", "use", "link", "many", "once", "verb", "past"})
DETERMINERS = frozenset({"the", "a", "my", "owner"})
NUMBERS = frozenset({"number", "numeral", "ordinal"})
ADVERBS = frozenset({"not", "anti", "always", "also", "unsure", "modal"})
COMMON_NOUNS = frozenset({"unknown", "word", "slight", "attribute", "narrowing", "person"})
NOUNS = COMMON_NOUNS | {"code", "label", "place", "choice", "kin", "quality", "unit"}
CONTENT = NOUNS | VERBS - {"be", "have", "link", "past"}


def has(tokens: Iterable[Token], *kinds: str) -> bool:
    for token in tokens:  # noqa: SIM110 (a generator is three times slower, and this is the hottest path)
        if token.kind in kinds:
            return True
    return False


def says(tokens: Iterable[Token], *senses: str) -> bool:
    for token in tokens:  # noqa: SIM110
        if token.sense in senses:
            return True
    return False
