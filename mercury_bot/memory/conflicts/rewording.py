"""The default for facts that are built differently: the same words with another value contradict."""

from collections import defaultdict

from mercury_bot.memory.conflicts.frames import Phrase
from mercury_bot.memory.conflicts.kinds import CONTENT, Token, has
from mercury_bot.memory.conflicts.lexicon import family_of
from mercury_bot.memory.conflicts.slots import AMOUNTS, INHERENT
from mercury_bot.memory.conflicts.statements import Statement
from mercury_bot.memory.conflicts.values import differ, value_of

_TELLING = CONTENT - {"slight", "unit"}
_SHARED_PREFIX = 4
_CHILDREN = frozenset({"child", "son", "daughter"})


def rewords_a_value(changed: set[str], one: Statement, other: Statement) -> bool:
    """Most words are shared and the `changed` slots differ, whichever word is the subject."""
    changed = changed or _crossed(one, other) or _crossed(other, one)
    counts = changed & AMOUNTS
    if not counts and not changed & (one.single | other.single):
        return _fronts_a_name(one, other) or _fronts_a_name(other, one)
    same_count = counts and one.topic == other.topic and not one.personal
    if (one.past or other.past) and not (same_count or (one.definite and other.definite)):
        return False
    first, second = _words(one, changed), _words(other, changed)
    extras = _unmatched(first, second), _unmatched(second, first)
    apart = extras[0] + extras[1]
    shared = len(first) - len(extras[0]) + len(_slight(one) & _slight(other))
    if not apart:
        return bool(shared) or one.topic == other.topic
    # People keep the wording when they mean a contrast: "2 sugars in coffee", "1 sugar in tea".
    if _is_parallel(one, other) or any(_tells_apart(token, one, other) for token in apart):
        return False
    if not counts:
        # Sharing a person is not sharing a matter.
        shared -= len(one.marks & other.marks - one.verbs - {"name"})
        # A verb may stand for another, or for a noun: "the lease lapses", "the expiry of the lease".
        nouns = [token for token in apart if token.sense not in one.verbs | other.verbs]
        if one.past == other.past and len(nouns) < min(2, len(apart)) and not (nouns and one.personal):
            return shared > 0
    return shared > min(map(len, extras)) and len(apart) <= 2 * shared + 1


def _crossed(one: Statement, other: Statement) -> set[str]:
    """A name whose slot is unclear is held against the only name that the other side gives."""
    if "proper" in one.single and "proper" not in other.values:
        for slot in other.single & {"name", "where", "from", "tool"} - one.values.keys():
            if other.values[slot][0].named and differ(one.values["proper"], other.values[slot]):
                return {"proper", slot}
    return set()


def _fronts_a_name(cleft: Statement, plain: Statement) -> bool:
    """As in "Rome is where I live", whose subject is the value."""
    name, rest = cleft.tokens[: cleft.verb_at], cleft.tokens[cleft.verb_at :]
    slots = {"where", "from", *INHERENT} & plain.single
    if not slots or not name or not has(rest[:1], "be"):
        return False
    said, repeated = _words(plain, slots), [token for token in rest if token.kind in _TELLING]
    if (
        not said
        or _unmatched(said, repeated)
        or _unmatched(repeated, said)
        or _slight(plain) - _slight(cleft)
    ):
        return False
    fronted = value_of(name, Phrase(), cleft.language)
    return fronted.named and all(differ([fronted], plain.values[slot]) for slot in slots)


def _words(statement: Statement, slots: set[str]) -> list[Token]:
    """What it says besides the values of `slots`."""
    values = {word for slot in slots for value in statement.values.get(slot, ()) for word in value.words}
    # The number already says these: "my age is 41", "7 people work there".
    values |= {"age", "work"} - statement.topic
    return [
        token
        for token in statement.tokens
        if token.kind in _TELLING and token.sense not in values and token.word not in values
    ]


def _slight(statement: Statement) -> set[str]:
    return {token.sense for token in statement.tokens if token.kind == "slight"}


def _unmatched(words: list[Token], others: list[Token]) -> list[Token]:
    senses, other_senses = {word.sense for word in words}, {other.sense for other in others}
    spare = [other for other in others if other.sense not in senses]
    # Only words that open alike, and children, can be alike. One of each sort stands for the rest.
    children = {one.sense: one for one in spare if one.kind == "person" and one.sense in _CHILDREN}
    by_opening: defaultdict[str, dict[tuple[str, bool], Token]] = defaultdict(dict)
    for one in spare:
        by_opening[one.word[:_SHARED_PREFIX]][one.kind, one.capital] = one

    def is_matched(word: Token) -> bool:
        candidates = (*by_opening[word.word[:_SHARED_PREFIX]].values(), *children.values())
        return word.sense in other_senses or any(_alike(word, one) for one in candidates)

    return [word for word in words if not is_matched(word)]


def _alike(one: Token, other: Token) -> bool:
    """A shared opening joins a noun to its verb ("lançamento", "lançar"), but not two names."""
    if one.kind == other.kind == "person":
        return "child" in (one.sense, other.sense) and {one.sense, other.sense} <= _CHILDREN
    if "unknown" not in (one.kind, other.kind) or (one.capital and other.capital and one.kind == other.kind):
        return False
    return len(one.word) >= _SHARED_PREFIX and one.word[:_SHARED_PREFIX] == other.word[:_SHARED_PREFIX]


def _is_parallel(one: Statement, other: Statement) -> bool:
    shapes = [["" if token.kind in CONTENT else token.kind for token in each.tokens] for each in (one, other)]
    verbs = [[token.word for token in each.tokens[each.verb_at :][:1]] for each in (one, other)]
    return shapes[0] == shapes[1] or verbs[0] == verbs[1]


def _tells_apart(token: Token, one: Statement, other: Statement) -> bool:
    """A name, a kind or the thing counted cannot be mere wording."""
    counted = one.counted | other.counted
    if token.sense in counted:
        return True
    is_verb = token.kind == "unknown" and token.sense in one.verbs | other.verbs
    if is_verb or (token.sense in ("mother", "father") and counted & _CHILDREN):
        return False
    return token.sense in one.marks | other.marks and family_of(token.sense) != "month"
