"""Decides whether two statements contradict each other."""

from mercury_bot.memory.conflicts.changed_values import rewords_a_value, swaps_a_value
from mercury_bot.memory.conflicts.slot_rules import AMOUNTS, CALENDAR, INHERENT
from mercury_bot.memory.conflicts.statements import SPEAKER, Statement
from mercury_bot.memory.conflicts.values import differ

_OCCASIONS = ("weekday", "daytime", "month", "calendar year")
_PERIODS = frozenset({"hour", "day", "week", "month", "year"})
# Only one statement may have these words and the topic is still the same: "the (daily) standup".
_IGNORABLE = _PERIODS.union(
    ("meet", "start", "make", "use", "price", "buy", "pay", "capacity", "limit", "people", "amount")
)
_STAGES = frozenset({"start", "end", "depart", "arrive", "opens", "closes", "open", "closed"})
_PERMISSIONS = frozenset({"allow", "require"})
_FEELINGS = frozenset({"like", "prefer", "afraid", "allergic"})
_NEGATING_PREFIXES = frozenset({"un", "in", "im", "ir", "il", "dis", "des", "non"})
_MOST_DETAILS = 3


def contradicts(one: Statement, other: Statement) -> bool:
    if any(
        other.spellings.get(stem, word) != word for stem, word in one.spellings.items() if stem in one.subject
    ):
        return False
    if _speakers(one) and _speakers(other) and _speakers(one) != _speakers(other):
        return False
    if one.denied != other.denied:
        return _denies(one, other) if one.denied else _denies(other, one)
    if one.also or other.also:
        return False
    if _are_opposites(one, other) or swaps_a_value(one, other):
        return True
    changed = {
        slot
        for slot in one.values.keys() & other.values.keys()
        if differ(one.values[slot], other.values[slot])
    }
    if one.conditions != other.conditions or _on_other_occasions(changed, one, other):
        return False
    # Amounts are left to `rewords_a_value`, which also compares what they count.
    if any(_same_topic(slot, one, other) for slot in changed & one.single & other.single - AMOUNTS):
        return True
    return not _timing_differs(one, other) and rewords_a_value(changed, one, other)


def _timing_differs(one: Statement, other: Statement) -> bool:
    return any(
        one.topic & group and other.topic & group and one.topic & group != other.topic & group
        for group in (_PERIODS, _STAGES)
    )


def _speakers(statement: Statement) -> set[str]:
    return {word for word in statement.subject | statement.entity if word.startswith(SPEAKER)}


def _missing_from(words: frozenset[str], others: frozenset[str]) -> set[str]:
    """Returns the `words` that `others` lack. Stems that differ only in a short ending count as equal."""
    spare = others - words
    shorter = {form for other in spare for form in _shorter_forms(other)}
    return {word for word in words - others - shorter if spare.isdisjoint(_shorter_forms(word))}


def _shorter_forms(word: str) -> list[str]:
    return [form for form in (word[:-1], word[:-2]) if len(form) > 3 and word.isalpha()]


def _denies(denial: Statement, claim: Statement) -> bool:
    """A denial must cover the claim: "no coffee" denies "coffee daily"; "no coffee at night" does not."""
    if denial.past != claim.past or not denial.words or _has_swapped_roles(denial, claim):
        return False
    unmet = _missing_from(denial.words, claim.words | claim.implied)
    details = _missing_from(claim.words, denial.words | denial.implied)
    # An instruction is the same whether or not its author words it with "I".
    if not (denial.subject and claim.subject):
        unmet, details = unmet - _speakers(denial), details - _speakers(claim)
    if details & claim.subject or details & claim.conditions or unmet & denial.subject:
        return False
    if denial.words == denial.subject:
        return not details
    if not unmet:
        return len(details) <= _MOST_DETAILS and bool(denial.verbs or not details & _FEELINGS)
    if _swaps_a_feeling(unmet, details, denial, claim):
        return True
    if unmet & (denial.conditions | denial.identifiers - denial.verbs):
        return False
    is_rule = claim.universal or bool(_PERMISSIONS & (claim.words | claim.implied))
    is_about_something = bool(claim.words & denial.words - _PERMISSIONS - _speakers(claim))
    return (
        is_rule and is_about_something and len(unmet) == 1 and details <= _PERMISSIONS and "like" not in unmet
    )


def _swaps_a_feeling(unmet: set[str], details: set[str], denial: Statement, claim: Statement) -> bool:
    """An unlisted verb in the position where the other statement has "like" is assumed to mean "like"."""
    if len(unmet) != 1 or len(details) != 1 or not denial.words & claim.words - claim.subject:
        return False
    return (unmet == {"like"} and claim.unlisted_verb in details) or (
        details == {"like"} and denial.unlisted_verb in unmet
    )


def _are_opposites(one: Statement, other: Statement) -> bool:
    """Whether the statements differ only by a negating prefix on one word: "locked", "unlocked"."""
    apart = sorted(one.words ^ other.words, key=len)
    if len(apart) != 2 or len(one.words) != len(other.words) or one.subject != other.subject or one.denied:
        return False
    return (
        len(apart[0]) > 3 and apart[1].removesuffix(apart[0]) in _NEGATING_PREFIXES and one.past == other.past
    )


def _has_swapped_roles(one: Statement, other: Statement) -> bool:
    """Whether subject and object are swapped. Ann may like Bob although Bob does not like Ann."""
    people = one.identifiers | other.identifiers | _speakers(one) | _speakers(other)
    return (
        len(one.subject) == len(other.subject) == 1
        and one.subject != other.subject
        and one.verbs == other.verbs
        and one.subject | other.subject <= people
    )


def _on_other_occasions(changed: set[str], one: Statement, other: Statement) -> bool:
    """Whether they are about different occasions: "at 7 on Mondays" is compatible with "at 9 on Sundays"."""
    if not changed - CALENDAR - set(_OCCASIONS):
        return False
    repeats = one.habit or other.habit or one.personal or one.counted or other.counted or "money" in changed
    if changed.intersection(_OCCASIONS):
        return bool(repeats)
    return (one.habit or other.habit) and ("weekday" in one.values) != ("weekday" in other.values)


def _same_topic(slot: str, one: Statement, other: Statement) -> bool:
    if not one.topic or not other.topic:
        return False
    if slot in INHERENT:
        return bool(one.entity) and _only_wording_differs(
            _missing_from(one.entity, other.entity) | _missing_from(other.entity, one.entity), one, other
        )
    if one.past != other.past and not (one.topic & other.topic & one.identifiers) - one.entity:
        return False
    if one.topic == other.topic:
        return True
    apart = _missing_from(one.topic, other.topic) | _missing_from(other.topic, one.topic)
    shared = one.topic & other.topic - _PERIODS
    return bool(shared) and not _timing_differs(one, other) and _only_wording_differs(apart, one, other)


def _only_wording_differs(apart: set[str], one: Statement, other: Statement) -> bool:
    """Whether the words in `apart` do not matter. "My printer" can be "the printer", but "I" is unique."""
    shared = one.topic & other.topic - _IGNORABLE - _speakers(one)
    ignores_speakers = shared and not shared & one.identifiers & one.entity
    return not apart - _IGNORABLE - (_speakers(one) | _speakers(other) if ignores_speakers else set())
