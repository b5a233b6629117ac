"""The default for frames that no rule lists: the same sentence with another value contradicts it."""

from mercury_bot.memory.conflicts.frames import Phrase
from mercury_bot.memory.conflicts.kinds import CONTENT, NOUNS, NUMBERS, Token, has, says
from mercury_bot.memory.conflicts.lexicon import family_of
from mercury_bot.memory.conflicts.slots import AMOUNTS, CALENDAR
from mercury_bot.memory.conflicts.statements import Statement
from mercury_bot.memory.conflicts.values import differ, value_of

_LONGEST_VALUE = 5
_DATE_FAMILIES = ("month", "weekday", "daytime")
_PLACING = ("in", "at", "on", "under", "from", "by", "of", "as")


def swaps_a_value(one: Statement, other: Statement) -> bool:
    """They differ in one span after the subject, and nothing shows that there is room for both."""
    start = _common_length(one.tokens, other.tokens)
    end = _common_length(one.tokens[start:][::-1], other.tokens[start:][::-1])
    first, second = (each.tokens[start : len(each.tokens) - end] for each in (one, other))
    if first and second and all(map(_is_figure, first + second)):
        return _swaps_a_figure(start, one, other)
    if one.denied or start <= min(one.verb_at, other.verb_at) or not _are_values(first, second):
        return False
    before = one.tokens[min(one.verb_at, other.verb_at) : start]
    if has(before, "if") or not _exclude_each_other(first, second, before, one.language):
        return False
    if one.sole or other.sole:
        return not (one.past and other.past)
    if one.lists or other.lists or has(before + first + second, "a", "and"):
        return False
    prepositions = [token.sense for token in before + first[:1] if token.kind == "prep"]
    if says(before[-2:], "with") or has(first + second, "quality", "label"):
        return False
    if _is_named(first, one.language) and _is_named(second, other.language):
        # "I call Ann" is one of many; "I take my car to Ann" is not.
        return one.definite or len(before) > 1
    if not one.definite:
        return False
    return prepositions[-1] in _PLACING if prepositions else has(before[-1:], "be", "link")


def _is_figure(token: Token) -> bool:
    return token.kind in (*NUMBERS, "label", "code") and token.sense[0].isdigit()


def _swaps_a_figure(at: int, one: Statement, other: Statement) -> bool:
    """For the numbers that were not read as a quantity: "I wear size 42"."""
    if not (AMOUNTS | CALENDAR).isdisjoint(one.values.keys() & other.values.keys()) or one.past:
        return False
    figure, after = one.tokens[at], one.tokens[at + 1 :]
    if figure.sense.rstrip(".") == other.tokens[at].sense.rstrip("."):
        return False
    if at <= one.verb_at:
        # Here a number mostly names the subject ("Room 4"), unless it counts something.
        return has(after[:1], "unit") or (figure.kind in ("number", "numeral") and has(after[:1], *NOUNS))
    return bool(one.verb_at) and not has(after, *NUMBERS) and (figure.kind != "label" or not one.lists)


def _common_length(one: list[Token], other: list[Token]) -> int:
    for at, (first, second) in enumerate(zip(one, other, strict=False)):
        if first.sense != second.sense and first.word != second.word:
            return at
    return min(len(one), len(other))


def _are_values(*spans: list[Token]) -> bool:
    """Numbers and dates are compared by what they measure, not here."""
    return all(
        has(span, *NOUNS, "verb", "many")
        and len(span) <= _LONGEST_VALUE
        and not has(span, *NUMBERS, "be", "have", "link", "if")
        and not any(family_of(token.sense) in _DATE_FAMILIES for token in span)
        for span in spans
    )


def _exclude_each_other(first: list[Token], second: list[Token], before: list[Token], language: str) -> bool:
    """Values of one type, neither of which may lie within the other."""
    families = [{family_of(token.sense) for token in span} - {""} for span in (first, second)]
    if families[0] and families[1] and families[0].isdisjoint(families[1]):
        return False
    openings = [span[0].sense if span[0].kind == "prep" else "" for span in (first, second)]
    names = [_is_named(span, language) for span in (first, second)]
    if openings[0] != openings[1] and (
        (any(names) and language != "de") or not set(openings) <= set(_PLACING)
    ):
        return False
    if names[0] != names[1] and (families[0] or families[1]):
        return False
    phrase = Phrase(openings[0] or before[-1].sense, "the")
    values = [
        [value_of([word for word in span if word.kind in CONTENT], phrase, language)]
        for span in (first, second)
    ]
    return differ(*values)


def _is_named(span: list[Token], language: str) -> bool:
    """German gives every noun a capital, so there a name is a word that is not listed."""
    return any(
        token.kind in ("place", "code") or (token.capital and (language != "de" or token.kind == "unknown"))
        for token in span
    )
