"""What a fact states: about whom, whether it affirms or denies, and which values it gives."""

from dataclasses import dataclass

from mercury_bot.memory.conflicts.clauses import Clause, clauses_in
from mercury_bot.memory.conflicts.filling import Filling, filling_of
from mercury_bot.memory.conflicts.frames import Frame
from mercury_bot.memory.conflicts.kinds import CONTENT, NUMBERS, Token, has, says
from mercury_bot.memory.conflicts.values import Value

# Senses that stand for the speaker begin with this.
SPEAKER = "@"

_TELLING = (CONTENT | NUMBERS) - {"slight"}
# A denial and what it denies may differ in these: "has no car", "owns a car".
_UNSTRESSED = frozenset({"include", "give", "make", "own", "bring", "use"})
_PASTIMES = frozenset({"eat", "drink", "play", "listen", "watch", "big"})
_IMPLIED = {"can": {"allow"}, "must": {"allow", "require"}, "always": {"allow", "require"}}
_MARKING = frozenset(
    {"label", "code", "place", "kin", "person", "narrowing", "choice", "many", "once", "relation"}
)


@dataclass(slots=True)
class Statement:
    subject: frozenset[str]
    # Everything that is said, values included.
    words: frozenset[str]
    # Not said, but meant: what must be done is allowed.
    implied: frozenset[str]
    # Words that limit when it holds.
    conditions: frozenset[str]
    # Words that pick out one thing among its like, and so cannot be mere wording.
    marks: frozenset[str]
    # Capitalised words by their stems, which cannot tell Mario from Maria.
    spellings: dict[str, str]
    unlisted_verb: str
    denied: bool
    # Holds in every case, as a rule with "always" does.
    universal: bool
    past: bool

    # What the values belong to, which is not the subject in "Ann leads the project".
    holder: frozenset[str]
    verbs: frozenset[str]
    # The holder, the verbs and the objects that are not values.
    topic: frozenset[str]
    values: dict[str, list[Value]]
    single: frozenset[str]
    counted: frozenset[str]
    personal: bool
    habit: bool

    # The clause in order, less its adverbs and definite articles.
    tokens: list[Token]
    verb_at: int
    language: str
    # About one known thing, such as "the printer".
    definite: bool
    # Says "only", which leaves no room for another value.
    sole: bool
    # Of a sort that takes many values: likings, belongings, experiences.
    lists: bool
    also: bool


def statements_in(tokens: list[Token], language: str, speaker: str | None) -> list[Statement]:
    me = SPEAKER + (speaker or "")
    clauses = [clause for clause in clauses_in(tokens, language) if not has(clause.adverbs, "unsure")]
    return [_statement(clause, me, sole=len(clauses) == 1 and says(tokens, "only")) for clause in clauses]


def _statement(clause: Clause, me: str, sole: bool) -> Statement:
    denied = has(clause.adverbs, "not") != sum(adverb.kind == "anti" for adverb in clause.adverbs) % 2
    filling = Filling(clause.subject) if denied or has(clause.adverbs, "also") else filling_of(clause)
    tokens = clause.subject + clause.predicate
    names = [
        token for token in tokens if token.capital and token.kind == "unknown" and clause.language != "de"
    ]
    subject, holder, verbs = (
        _holding(clause.subject, me),
        _holding(filling.holder, me),
        _senses(filling.verbs),
    )
    said = _senses(clause.predicate) - _UNSTRESSED
    implied = {sense for adverb in clause.adverbs for sense in _IMPLIED.get(adverb.sense, ())}
    if "like" in said:
        implied |= said & _PASTIMES
        said -= _PASTIMES
    if says(clause.predicate, "i"):
        implied.add(me)
    if "require" in said:
        implied.add("allow")
    return Statement(
        subject=subject,
        words=subject | said,
        implied=frozenset(implied),
        conditions=_conditions(clause.predicate),
        marks=frozenset(token.sense for token in tokens if token.kind in _MARKING).union(
            token.sense for token in names
        ),
        spellings={token.sense: token.word.removesuffix("s") for token in names},
        unlisted_verb=clause.predicate[0].sense if has(clause.predicate[:1], "unknown") else "",
        denied=denied,
        universal=says(clause.adverbs, "always", "must"),
        past=clause.past,
        holder=holder,
        verbs=verbs or _senses(clause.predicate[:1]),
        topic=holder | verbs | _senses(filling.rest, slight=all(word == me for word in holder)),
        values=filling.values,
        single=frozenset(filling.single),
        counted=frozenset(filling.counted),
        personal=filling.personal,
        habit=filling.habit,
        tokens=[token for token in tokens if token.kind != "the"],
        verb_at=sum(token.kind != "the" for token in clause.subject),
        language=clause.language,
        definite=Frame(clause.subject, [], [], clause.language).definite,
        sole=sole,
        lists=_lists(clause),
        also=has(clause.adverbs, "also"),
    )


def _lists(clause: Clause) -> bool:
    if (not clause.subject and says(clause.adverbs, "always")) or says(clause.adverbs, "can"):
        return True
    return (
        clause.past or has(clause.predicate, "many", "like", "have", "use") or says(clause.predicate, "own")
    )


def _senses(tokens: list[Token], slight: bool = False) -> frozenset[str]:
    return frozenset(
        token.sense for token in tokens if token.kind in _TELLING or (slight and token.kind == "slight")
    )


def _holding(tokens: list[Token], me: str) -> frozenset[str]:
    """A slight word counts when nothing else is there: "my team"."""
    senses = _senses(tokens) or _senses(tokens, slight=not has(tokens, "i"))
    return senses | {me} if says(tokens, "i", "my") else senses


def _conditions(predicate: list[Token]) -> frozenset[str]:
    at = next((at for at, token in enumerate(predicate) if token.kind == "if"), len(predicate))
    return _senses([token for token in predicate[:at] if token.kind == "narrowing"] + predicate[at:])
