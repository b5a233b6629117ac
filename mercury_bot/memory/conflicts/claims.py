"""An index of one space's facts, for finding what a new fact contradicts or restates."""

from collections.abc import Hashable, Iterator
from itertools import islice
from typing import NamedTuple

from mercury_bot.memory.conflicts.conflicts import conflict
from mercury_bot.memory.conflicts.quantities import with_digits
from mercury_bot.memory.conflicts.restating import essence
from mercury_bot.memory.conflicts.slots import INHERENT
from mercury_bot.memory.conflicts.statements import Statement, statements_in
from mercury_bot.memory.conflicts.tokens import tokens_in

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
        self._cache: dict[Hashable, dict[str, None]] = {}

    def put(self, key: str, text: str, speaker: str | None = None) -> None:
        self.remove(key)
        self._facts[key] = fact = _read(text, speaker)
        for label in _labels(fact):
            self._cache.setdefault(label, {})[key] = None

    def remove(self, key: str) -> None:
        if fact := self._facts.pop(key, None):
            for label in set(_labels(fact)):
                del self._cache[label][key]
                if not self._cache[label]:
                    del self._cache[label]

    def contradicted(self, text: str, speaker: str | None = None) -> str | None:
        """The key of a fact that cannot be true together with `text`."""
        fact = _read(text, speaker)
        if fact.essence in self._cache:
            return None
        for statement in fact.statements:
            for key in self._neighbours(statement):
                if any(conflict(statement, other) for other in self._facts[key].statements):
                    return key
        return None

    def restated(self, text: str, speaker: str | None = None) -> str | None:
        """The key of a fact that says the same in other words or order."""
        return next(iter(self._cache.get(_read(text, speaker).essence, ())), None)

    def _neighbours(self, statement: Statement) -> dict[str, None]:
        opposite = not statement.denied
        cache = self._found([*_slot_labels(statement), (opposite, statement.words)])
        about = statement.topic | statement.subject
        cache += self._rarest(opposite, statement.words) + self._rarest(statement.denied, about)
        # What one wording gives as a value, another has as its subject.
        cache += self._rarest(statement.denied, statement.words - about)[:1]
        return {key: None for shelf in cache for key in islice(reversed(shelf), _READ_PER_SHELF)}

    def _rarest(self, denied: bool, words: frozenset[str]) -> list[dict[str, None]]:
        return sorted(self._found([(denied, word) for word in words]), key=len)[:_RAREST_WORDS]

    def _found(self, labels: list[Hashable]) -> list[dict[str, None]]:
        return [self._cache[label] for label in labels if label in self._cache]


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
