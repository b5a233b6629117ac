"""The values that facts give, and whether two of them can be the same thing."""

from typing import Literal, NamedTuple

from mercury_bot.memory.conflicts.frames import Phrase
from mercury_bot.memory.conflicts.kinds import Token, has
from mercury_bot.memory.conflicts.lexicon import lexicon


class Value(NamedTuple):
    words: frozenset[str]
    # In turn: "Paris" as listed, "Acme", "on GitHub", "acme", "room 4" and "the drawer".
    sort: Literal["place", "name", "platform", "bare", "numbered", "thing"] = "thing"
    place: str = ""

    @property
    def named(self) -> bool:
        return self.sort in ("place", "name", "platform")

    def extended(self, more: "Value") -> "Value":
        """The office of Marta is one value, and the south of France is in France."""
        return more if more.place and self.sort == "thing" else self._replace(words=self.words | more.words)


def value_of(words: list[Token], phrase: Phrase, language: str) -> Value:
    proper = [word for word in words if word.capital and word.kind not in ("slight", "attribute")]
    place = next((word.sense for word in words if word.kind == "place"), "")
    if place and (language == "de" or all(word.kind == "place" for word in proper)):
        return Value(lexicon().places[place], "place", place)
    if has(words, "label"):
        return Value(frozenset(word.sense for word in words), "numbered")
    # German gives every noun a capital.
    if language == "de" and (phrase.article or has(proper, "word", "choice")):
        proper = [word for word in proper if word.kind == "code" or word.word.isupper()]
    if proper:
        name = frozenset(word.sense if word.kind == "choice" else word.word for word in proper)
        return Value(name, "platform" if phrase.preposition == "on" else "name")
    if not phrase.article and all(word.kind == "unknown" for word in words):
        return Value(frozenset(word.word for word in words), "bare")
    return Value(frozenset(word.sense for word in words))


def differ(first: list[Value], second: list[Value]) -> bool:
    """Neither list fits inside the other."""
    return not (_fits(first, second) or _fits(second, first))


def _fits(few: list[Value], many: list[Value]) -> bool:
    return all(any(_agree(one, other) for other in many) for one in set(few).difference(many))


def _agree(one: Value, other: Value) -> bool:
    if one.words <= other.words or other.words <= one.words:
        return True
    if one.sort == other.sort == "numbered":
        # Room 4 may well be on floor 2.
        return all(word.isdigit() for word in one.words & other.words)
    return _may_contain(one, other) or _may_contain(other, one)


def _may_contain(outer: Value, inner: Value) -> bool:
    if not outer.place:
        return False
    known = lexicon()
    if not inner.place:
        return inner.sort in ("thing", "numbered", "platform") or outer.place in known.areas
    return outer.place in known.regions and inner.place not in known.areas and bool(outer.words & inner.words)
