"""General contradiction rules for statements that no slot rule covers: same topic, but another value."""

from collections import defaultdict

from mercury_bot.memory.conflicts.clause_structure import Phrase
from mercury_bot.memory.conflicts.lexicon import family_of
from mercury_bot.memory.conflicts.slot_rules import AMOUNTS, CALENDAR, INHERENT
from mercury_bot.memory.conflicts.statements import Statement
from mercury_bot.memory.conflicts.tokens import CONTENT, NOUNS, NUMBERS, Token, has, has_sense
from mercury_bot.memory.conflicts.values import differ, value_of

_LONGEST_VALUE = 5
_SIGNIFICANT = CONTENT - {"slight", "unit"}
_SHARED_PREFIX = 4
_CHILDREN = frozenset({"child", "son", "daughter"})
_DATE_FAMILIES = ("month", "weekday", "daytime")
_LOCATIVE = ("in", "at", "on", "under", "from", "by", "of", "as")


def swaps_a_value(one: Statement, other: Statement) -> bool:
    """Whether the statements differ in just one span after the subject, and both spans cannot be true."""
    start = _common_length(one.tokens, other.tokens)
    end = _common_length(one.tokens[start:][::-1], other.tokens[start:][::-1])
    first, second = (each.tokens[start : len(each.tokens) - end] for each in (one, other))
    if first and second and all(map(_is_number, first + second)):
        return _swaps_a_number(start, one, other)
    if one.denied or start <= min(one.verb_at, other.verb_at) or not _are_values(first, second):
        return False
    before = one.tokens[min(one.verb_at, other.verb_at) : start]
    if has(before, "if") or not _exclude_each_other(first, second, before, one.language):
        return False
    if one.sole or other.sole:
        return not (one.past and other.past)
    if one.multi_valued or other.multi_valued or has(before + first + second, "a", "and"):
        return False
    prepositions = [token.sense for token in before + first[:1] if token.kind == "prep"]
    if has_sense(before[-2:], "with") or has(first + second, "quality", "label"):
        return False
    if _is_named(first, one.language) and _is_named(second, other.language):
        # "I call Ann" allows other names too, but "I take my car to Ann" does not.
        return one.definite or len(before) > 1
    if not one.definite:
        return False
    return prepositions[-1] in _LOCATIVE if prepositions else has(before[-1:], "be", "link")


def _is_number(token: Token) -> bool:
    return token.kind in (*NUMBERS, "label", "code") and token.sense[0].isdigit()


def _swaps_a_number(at: int, one: Statement, other: Statement) -> bool:
    """Compares numbers that were not read as a quantity, as in "I wear size 42"."""
    if not (AMOUNTS | CALENDAR).isdisjoint(one.values.keys() & other.values.keys()) or one.past:
        return False
    figure, after = one.tokens[at], one.tokens[at + 1 :]
    if figure.sense.rstrip(".") == other.tokens[at].sense.rstrip("."):
        return False
    if at <= one.verb_at:
        # Here a number mostly names the subject ("Room 4"), unless it counts something.
        return has(after[:1], "unit") or (figure.kind in ("number", "numeral") and has(after[:1], *NOUNS))
    return bool(one.verb_at) and not has(after, *NUMBERS) and (figure.kind != "label" or not one.multi_valued)


def _common_length(one: list[Token], other: list[Token]) -> int:
    for at, (first, second) in enumerate(zip(one, other, strict=False)):
        if first.sense != second.sense and first.word != second.word:
            return at
    return min(len(one), len(other))


def _are_values(*spans: list[Token]) -> bool:
    """Whether each span is a short value. Numbers and dates are excluded: they are compared as quantities."""
    return all(
        has(span, *NOUNS, "verb", "many")
        and len(span) <= _LONGEST_VALUE
        and not has(span, *NUMBERS, "be", "have", "link", "if")
        and not any(family_of(token.sense) in _DATE_FAMILIES for token in span)
        for span in spans
    )


def _exclude_each_other(first: list[Token], second: list[Token], before: list[Token], language: str) -> bool:
    """Whether the spans are values of the same type, and neither can be contained in the other."""
    families = [{family_of(token.sense) for token in span} - {""} for span in (first, second)]
    if families[0] and families[1] and families[0].isdisjoint(families[1]):
        return False
    openings = [span[0].sense if span[0].kind == "prep" else "" for span in (first, second)]
    names = [_is_named(span, language) for span in (first, second)]
    if openings[0] != openings[1] and (
        (any(names) and language != "de") or not set(openings) <= set(_LOCATIVE)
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


def rewords_a_value(changed: set[str], one: Statement, other: Statement) -> bool:
    """Whether differently built sentences share most words but differ in the `changed` slots."""
    changed = changed or _clashing_names(one, other) or _clashing_names(other, one)
    counts = changed & AMOUNTS
    if not counts and not changed & (one.single | other.single):
        return _fronts_a_name(one, other) or _fronts_a_name(other, one)
    same_count = counts and one.topic == other.topic and not one.personal
    if (one.past or other.past) and not (same_count or (one.definite and other.definite)):
        return False
    first, second = _words_besides(one, changed), _words_besides(other, changed)
    extras = _unmatched(first, second), _unmatched(second, first)
    apart = extras[0] + extras[1]
    shared = len(first) - len(extras[0]) + len(_minor_words(one) & _minor_words(other))
    if not apart:
        return bool(shared) or one.topic == other.topic
    # Parallel wording signals a contrast, not a correction: "2 sugars in coffee", "1 sugar in tea".
    if _is_parallel(one, other) or any(_distinguishes(token, one, other) for token in apart):
        return False
    if not counts:
        # A shared name does not make the topic the same.
        shared -= len(one.identifiers & other.identifiers - one.verbs - {"name"})
        # A verb may stand for another, or for a noun: "the lease lapses", "the expiry of the lease".
        nouns = [token for token in apart if token.sense not in one.verbs | other.verbs]
        if one.past == other.past and len(nouns) < min(2, len(apart)) and not (nouns and one.personal):
            return shared > 0
    return shared > min(map(len, extras)) and len(apart) <= 2 * shared + 1


def _clashing_names(one: Statement, other: Statement) -> set[str]:
    """Compares a name in an unknown slot with the other statement's only name. Returns slots that differ."""
    if "proper" in one.single and "proper" not in other.values:
        for slot in other.single & {"name", "where", "from", "tool"} - one.values.keys():
            if other.values[slot][0].named and differ(one.values["proper"], other.values[slot]):
                return {"proper", slot}
    return set()


def _fronts_a_name(inverted: Statement, plain: Statement) -> bool:
    """Whether `inverted` has a value as its subject ("Rome is where I live") that differs from `plain`'s."""
    name, rest = inverted.tokens[: inverted.verb_at], inverted.tokens[inverted.verb_at :]
    slots = {"where", "from", *INHERENT} & plain.single
    if not slots or not name or not has(rest[:1], "be"):
        return False
    said, repeated = _words_besides(plain, slots), [token for token in rest if token.kind in _SIGNIFICANT]
    if (
        not said
        or _unmatched(said, repeated)
        or _unmatched(repeated, said)
        or _minor_words(plain) - _minor_words(inverted)
    ):
        return False
    fronted = value_of(name, Phrase(), inverted.language)
    return fronted.named and all(differ([fronted], plain.values[slot]) for slot in slots)


def _words_besides(statement: Statement, slots: set[str]) -> list[Token]:
    """Returns the statement's significant words, except the values of `slots`."""
    values = {word for slot in slots for value in statement.values.get(slot, ()) for word in value.words}
    # A number already implies these words: "my age is 41", "7 people work there".
    values |= {"age", "work"} - statement.topic
    return [
        token
        for token in statement.tokens
        if token.kind in _SIGNIFICANT and token.sense not in values and token.word not in values
    ]


def _minor_words(statement: Statement) -> set[str]:
    return {token.sense for token in statement.tokens if token.kind == "slight"}


def _unmatched(words: list[Token], others: list[Token]) -> list[Token]:
    senses, other_senses = {word.sense for word in words}, {other.sense for other in others}
    spare = [other for other in others if other.sense not in senses]
    # Only words with the same prefix, and words for children, can match. One of each sort is enough to test.
    children = {one.sense: one for one in spare if one.kind == "person" and one.sense in _CHILDREN}
    by_opening: defaultdict[str, dict[tuple[str, bool], Token]] = defaultdict(dict)
    for one in spare:
        by_opening[one.word[:_SHARED_PREFIX]][one.kind, one.capital] = one

    def is_matched(word: Token) -> bool:
        candidates = (*by_opening[word.word[:_SHARED_PREFIX]].values(), *children.values())
        return word.sense in other_senses or any(_alike(word, one) for one in candidates)

    return [word for word in words if not is_matched(word)]


def _alike(one: Token, other: Token) -> bool:
    """A shared prefix matches a noun with its verb ("lançamento", "lançar"), but never two names."""
    if one.kind == other.kind == "person":
        return "child" in (one.sense, other.sense) and {one.sense, other.sense} <= _CHILDREN
    if "unknown" not in (one.kind, other.kind) or (one.capital and other.capital and one.kind == other.kind):
        return False
    return len(one.word) >= _SHARED_PREFIX and one.word[:_SHARED_PREFIX] == other.word[:_SHARED_PREFIX]


def _is_parallel(one: Statement, other: Statement) -> bool:
    shapes = [["" if token.kind in CONTENT else token.kind for token in each.tokens] for each in (one, other)]
    verbs = [[token.word for token in each.tokens[each.verb_at :][:1]] for each in (one, other)]
    return shapes[0] == shapes[1] or verbs[0] == verbs[1]


def _distinguishes(token: Token, one: Statement, other: Statement) -> bool:
    """Whether the word is a name, a type or the thing counted, and so is not just wording."""
    counted = one.counted | other.counted
    if token.sense in counted:
        return True
    is_verb = token.kind == "unknown" and token.sense in one.verbs | other.verbs
    if is_verb or (token.sense in ("mother", "father") and counted & _CHILDREN):
        return False
    return token.sense in one.identifiers | other.identifiers and family_of(token.sense) != "month"
