"""An index of one space's facts, for finding what a new fact contradicts or restates."""

from collections.abc import Hashable, Iterator
from itertools import islice
from typing import NamedTuple

from mercury_bot.phrasing.conflicts import conflict
from mercury_bot.phrasing.quantities import with_digits
from mercury_bot.phrasing.restating import essence
from mercury_bot.phrasing.slots import INHERENT
from mercury_bot.phrasing.statements import Statement, statements_in
from mercury_bot.phrasing.tokens import tokens_in

# A look-up reads this many of the newest facts on a shelf, which bounds its cost.
_READ_PER_SHELF = 12
_RAREST_WORDS = 2


class _Fact(NamedTuple):
    essence: Hashable
    statements: list[Statement]


class Claims:
    """In a group room, `speaker` tells one person's "I" from another's."""

    def __init__(self) -> None:
        self._facts: dict[str, _Fact] = {}
        self._shelves: dict[Hashable, dict[str, None]] = {}

    def put(self, key: str, text: str, speaker: str | None = None) -> None:
        self.remove(key)
        self._facts[key] = fact = _read(text, speaker)
        for label in _labels(fact):
            self._shelves.setdefault(label, {})[key] = None

    def remove(self, key: str) -> None:
        if fact := self._facts.pop(key, None):
            for label in set(_labels(fact)):
                del self._shelves[label][key]
                if not self._shelves[label]:
                    del self._shelves[label]

    def contradicted(self, text: str, speaker: str | None = None) -> str | None:
        """The key of a fact that cannot be true together with `text`."""
        fact = _read(text, speaker)
        if fact.essence in self._shelves:
            return None
        for statement in fact.statements:
            for key in self._neighbours(statement):
                if any(conflict(statement, other) for other in self._facts[key].statements):
                    return key
        return None

    def restated(self, text: str, speaker: str | None = None) -> str | None:
        """The key of a fact that says the same in other words or order."""
        return next(iter(self._shelves.get(_read(text, speaker).essence, ())), None)

    def _neighbours(self, statement: Statement) -> dict[str, None]:
        opposite = not statement.denied
        shelves = self._found([*_slot_labels(statement), (opposite, statement.words)])
        about = statement.topic | statement.subject
        shelves += self._rarest(opposite, statement.words) + self._rarest(statement.denied, about)
        # What one wording gives as a value, another has as its subject.
        shelves += self._rarest(statement.denied, statement.words - about)[:1]
        return {key: None for shelf in shelves for key in islice(reversed(shelf), _READ_PER_SHELF)}

    def _rarest(self, denied: bool, words: frozenset[str]) -> list[dict[str, None]]:
        return sorted(self._found([(denied, word) for word in words]), key=len)[:_RAREST_WORDS]

    def _found(self, labels: list[Hashable]) -> list[dict[str, None]]:
        return [self._shelves[label] for label in labels if label in self._shelves]


def _read(text: str, speaker: str | None) -> _Fact:
    tokens, language = tokens_in(text)
    tokens = with_digits(tokens)
    return _Fact(essence(text, tokens, language, speaker), statements_in(tokens, language, speaker))


def _labels(fact: _Fact) -> Iterator[Hashable]:
    yield fact.essence
    for statement in fact.statements:
        yield statement.denied, statement.words
        yield from _slot_labels(statement)
        for word in statement.words | statement.topic:
            yield statement.denied, word


def _slot_labels(statement: Statement) -> list[Hashable]:
    return [(slot, statement.holder if slot in INHERENT else statement.topic) for slot in statement.single]
