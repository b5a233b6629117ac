"""Builds a `Statement` from each clause of a fact: its subject, whether it is negated, and its values."""

from dataclasses import dataclass

from mercury_bot.memory.conflicts.clause_structure import ParsedClause
from mercury_bot.memory.conflicts.clauses import Clause, clauses_in
from mercury_bot.memory.conflicts.slot_filling import FilledSlots, fill_slots
from mercury_bot.memory.conflicts.tokens import CONTENT, NUMBERS, Token, has, has_sense
from mercury_bot.memory.conflicts.values import Value

# Senses that refer to the speaker start with this prefix.
SPEAKER = "@"

_SIGNIFICANT = (CONTENT | NUMBERS) - {"slight"}
# These verbs are ignored when a denial is compared with a claim: "has no car", "owns a car".
_WEAK_VERBS = frozenset({"include", "give", "make", "own", "bring", "use"})
_PASTIMES = frozenset({"eat", "drink", "play", "listen", "watch", "big"})
_IMPLIED = {"can": {"allow"}, "must": {"allow", "require"}, "always": {"allow", "require"}}
_IDENTIFYING = frozenset(
    {"label", "code", "place", "kin", "person", "narrowing", "choice", "many", "once", "relation"}
)


@dataclass(slots=True)
class Statement:
    subject: frozenset[str]
    # These are the senses of all significant words, including the values.
    words: frozenset[str]
    # These senses are implied but not written: what must be done is also allowed.
    implied: frozenset[str]
    # These words limit when the statement holds.
    conditions: frozenset[str]
    # These words tell one thing from similar ones, so a difference in them is never just wording.
    identifiers: frozenset[str]
    # Maps stems to the capitalized words, because a stem cannot tell Mario from Maria.
    spellings: dict[str, str]
    unlisted_verb: str
    denied: bool
    # True if the statement holds in every case, as a rule with "always" does.
    universal: bool
    past: bool

    # The values describe this entity. In "Ann leads the project" it is not the subject.
    entity: frozenset[str]
    verbs: frozenset[str]
    # The topic is the entity, the verbs, and the objects that are not values.
    topic: frozenset[str]
    values: dict[str, list[Value]]
    single: frozenset[str]
    counted: frozenset[str]
    personal: bool
    habit: bool

    # These are the clause's tokens in order, without adverbs and definite articles.
    tokens: list[Token]
    verb_at: int
    language: str
    # True if the statement is about one specific thing, such as "the printer".
    definite: bool
    # True if the statement says "only", which excludes any other value.
    sole: bool
    # True if many values can hold at once, as with likes, belongings and experiences.
    multi_valued: bool
    also: bool


def statements_in(tokens: list[Token], language: str, speaker: str | None) -> list[Statement]:
    me = SPEAKER + (speaker or "")
    clauses = [clause for clause in clauses_in(tokens, language) if not has(clause.adverbs, "unsure")]
    return [
        _statement(clause, me, sole=len(clauses) == 1 and has_sense(tokens, "only")) for clause in clauses
    ]


def _statement(clause: Clause, me: str, sole: bool) -> Statement:
    denied = has(clause.adverbs, "not") != sum(adverb.kind == "anti" for adverb in clause.adverbs) % 2
    filled = FilledSlots(clause.subject) if denied or has(clause.adverbs, "also") else fill_slots(clause)
    tokens = clause.subject + clause.predicate
    names = [
        token for token in tokens if token.capital and token.kind == "unknown" and clause.language != "de"
    ]
    subject, entity = _entity_senses(clause.subject, me), _entity_senses(filled.entity, me)
    verbs = _senses(filled.verbs)
    said = _senses(clause.predicate) - _WEAK_VERBS
    implied = {sense for adverb in clause.adverbs for sense in _IMPLIED.get(adverb.sense, ())}
    if "like" in said:
        implied |= said & _PASTIMES
        said -= _PASTIMES
    if has_sense(clause.predicate, "i"):
        implied.add(me)
    if "require" in said:
        implied.add("allow")
    return Statement(
        subject=subject,
        words=subject | said,
        implied=frozenset(implied),
        conditions=_conditions(clause.predicate),
        identifiers=frozenset(token.sense for token in tokens if token.kind in _IDENTIFYING).union(
            token.sense for token in names
        ),
        spellings={token.sense: token.word.removesuffix("s") for token in names},
        unlisted_verb=clause.predicate[0].sense if has(clause.predicate[:1], "unknown") else "",
        denied=denied,
        universal=has_sense(clause.adverbs, "always", "must"),
        past=clause.past,
        entity=entity,
        verbs=verbs or _senses(clause.predicate[:1]),
        topic=entity | verbs | _senses(filled.rest, slight=all(word == me for word in entity)),
        values=filled.values,
        single=frozenset(filled.single),
        counted=frozenset(filled.counted),
        personal=filled.personal,
        habit=filled.habit,
        tokens=[token for token in tokens if token.kind != "the"],
        verb_at=sum(token.kind != "the" for token in clause.subject),
        language=clause.language,
        definite=ParsedClause(clause.subject, [], [], clause.language).definite,
        sole=sole,
        multi_valued=_is_multi_valued(clause),
        also=has(clause.adverbs, "also"),
    )


def _is_multi_valued(clause: Clause) -> bool:
    if (not clause.subject and has_sense(clause.adverbs, "always")) or has_sense(clause.adverbs, "can"):
        return True
    return (
        clause.past
        or has(clause.predicate, "many", "like", "have", "use")
        or has_sense(clause.predicate, "own")
    )


def _senses(tokens: list[Token], slight: bool = False) -> frozenset[str]:
    return frozenset(
        token.sense for token in tokens if token.kind in _SIGNIFICANT or (slight and token.kind == "slight")
    )


def _entity_senses(tokens: list[Token], me: str) -> frozenset[str]:
    """Returns the entity's senses. A generic word such as "team" counts only when there is no other."""
    senses = _senses(tokens) or _senses(tokens, slight=not has(tokens, "i"))
    return senses | {me} if has_sense(tokens, "i", "my") else senses


def _conditions(predicate: list[Token]) -> frozenset[str]:
    at = next((at for at, token in enumerate(predicate) if token.kind == "if"), len(predicate))
    return _senses([token for token in predicate[:at] if token.kind == "narrowing"] + predicate[at:])
