"""An inverted index of one space's facts, which finds those that a new fact contradicts or repeats."""

from collections.abc import Hashable, Iterator
from itertools import islice
from typing import NamedTuple

from mercury_bot.memory.conflicts.contradictions import contradicts
from mercury_bot.memory.conflicts.duplicates import canonical_form
from mercury_bot.memory.conflicts.slot_rules import INHERENT
from mercury_bot.memory.conflicts.statements import Statement, statements_in
from mercury_bot.memory.conflicts.tokens import tokenize
from mercury_bot.memory.conflicts.values import with_digits

# A look-up reads only this many of the newest facts under each index term, which bounds its cost.
_READ_PER_TERM = 12
_RAREST_WORDS = 2


class _ParsedFact(NamedTuple):
    canonical_form: Hashable
    statements: list[Statement]


class ConflictIndex:
    """Indexes facts by key. In a group room, `speaker` tells one person's "I" from another's."""

    def __init__(self) -> None:
        self._facts: dict[str, _ParsedFact] = {}
        self._postings: dict[Hashable, dict[str, None]] = {}

    def put(self, key: str, text: str, speaker: str | None = None) -> None:
        self.remove(key)
        self._facts[key] = fact = _parse(text, speaker)
        for term in _terms(fact):
            self._postings.setdefault(term, {})[key] = None

    def remove(self, key: str) -> None:
        if fact := self._facts.pop(key, None):
            for term in set(_terms(fact)):
                del self._postings[term][key]
                if not self._postings[term]:
                    del self._postings[term]

    def contradicted(self, text: str, speaker: str | None = None) -> list[str]:
        """Returns the keys of the saved facts that cannot be true together with `text`."""
        fact = _parse(text, speaker)
        if fact.canonical_form in self._postings:
            return []
        keys = (
            key
            for statement in fact.statements
            for key in self._candidates(statement)
            if any(contradicts(statement, other) for other in self._facts[key].statements)
        )
        return list(dict.fromkeys(keys))

    def restated(self, text: str, speaker: str | None = None) -> str | None:
        """Returns the key of a saved fact that says the same as `text`, in other words or order."""
        return next(iter(self._postings.get(_parse(text, speaker).canonical_form, ())), None)

    def _candidates(self, statement: Statement) -> dict[str, None]:
        opposite = not statement.denied
        postings = self._postings_of([*_slot_terms(statement), (opposite, statement.words)])
        about = statement.topic | statement.subject
        postings += self._rarest(opposite, statement.words) + self._rarest(statement.denied, about)
        # A word that is a value in this sentence may be the subject of a saved one.
        postings += self._rarest(statement.denied, statement.words - about)[:1]
        return {key: None for posting in postings for key in islice(reversed(posting), _READ_PER_TERM)}

    def _rarest(self, denied: bool, words: frozenset[str]) -> list[dict[str, None]]:
        return sorted(self._postings_of([(denied, word) for word in words]), key=len)[:_RAREST_WORDS]

    def _postings_of(self, terms: list[Hashable]) -> list[dict[str, None]]:
        return [self._postings[term] for term in terms if term in self._postings]


def _parse(text: str, speaker: str | None) -> _ParsedFact:
    tokens, language = tokenize(text)
    tokens = with_digits(tokens)
    return _ParsedFact(
        canonical_form(text, tokens, language, speaker), statements_in(tokens, language, speaker)
    )


def _terms(fact: _ParsedFact) -> Iterator[Hashable]:
    yield fact.canonical_form
    for statement in fact.statements:
        yield statement.denied, statement.words
        yield from _slot_terms(statement)
        for word in statement.words | statement.topic:
            yield statement.denied, word


def _slot_terms(statement: Statement) -> list[Hashable]:
    return [(slot, statement.entity if slot in INHERENT else statement.topic) for slot in statement.single]
