"""Normalizes a clause into one order: the entity that it describes, its verbs, and then its objects."""

from dataclasses import dataclass, field

from mercury_bot.memory.conflicts.clauses import Clause, looks_past
from mercury_bot.memory.conflicts.tokens import CONTENT, DETERMINERS, NUMBERS, VERBS, Token, has, has_sense

_IS = Token("be", "be", "")
_SOURCES = ("source", "supplier")


@dataclass(slots=True)
class Phrase:
    preposition: str = ""
    article: str = ""
    words: list[Token] = field(default_factory=list)
    counted: bool = False
    first: bool = False


@dataclass(slots=True)
class ParsedClause:
    entity: list[Token]
    verbs: list[Token]
    objects: list[Token]
    language: str
    # This is a key of the `relation` table in `words/verbs.toml`, or "source", or empty.
    relation: str = ""

    @property
    def personal(self) -> bool:
        """Whether the entity is a person or pet, which unlike a thing can have many places and dates."""
        heads = [token for token in self.entity if token.kind not in DETERMINERS]
        return bool(heads) and heads[-1].kind in ("i", "kin", "person") and heads[-1].sense != "we"

    @property
    def definite(self) -> bool:
        return has(self.entity, "the", "my", "owner") and not self.personal

    @property
    def linking(self) -> bool:
        kinds = {verb.kind for verb in self.verbs}
        return bool(kinds) and kinds - {"have"} <= {"be", "link", "past"} and kinds != {"have"}


def parse_clause(clause: Clause) -> ParsedClause:
    count = _verb_count(clause.predicate, clause.language)
    parsed = ParsedClause(clause.subject, clause.predicate[:count], clause.predicate[count:], clause.language)
    if clause.language == "de" and len(parsed.objects) > 1:
        last = parsed.objects[-1]
        if not last.capital and (
            last.kind in VERBS or (last.kind == "unknown" and looks_past(last.word, "de"))
        ):
            parsed.verbs, parsed.objects = [*parsed.verbs, last], parsed.objects[:-1]
    _put_entity_first(parsed)
    _find_relation(parsed)
    if parsed.relation == "name" and not has(parsed.entity, *CONTENT):
        _take_entity_from_objects(parsed)
    return parsed


def phrases_in(tokens: list[Token]) -> list[Phrase]:
    phrases = [Phrase(first=True)]
    for token in tokens:
        phrase = phrases[-1]
        if token.kind in ("prep", "and", "if", "than"):
            preposition = phrase.preposition if token.kind == "and" else token.sense
            if phrase.words or phrase.counted:
                phrases.append(Phrase(preposition, first=token.kind == "and" and phrase.first))
            elif not phrase.preposition:
                phrase.preposition = preposition
        elif token.kind in ("the", "a", "my"):
            if phrase.words:
                phrases.append(phrase := Phrase())
            phrase.article = token.kind
        elif token.kind in NUMBERS:
            phrase.counted = True
        elif token.kind in CONTENT:
            phrase.words.append(token)
    return [phrase for phrase in phrases if phrase.words or phrase.counted]


def _verb_count(predicate: list[Token], language: str) -> int:
    count = next((at for at, token in enumerate(predicate) if token.kind not in VERBS), len(predicate))
    if count == len(predicate) or predicate[count].kind != "unknown":
        return count
    helped = count and predicate[count - 1].kind in ("be", "past", "have") and count + 1 < len(predicate)
    word = predicate[count]
    return (
        count + 1 if not count or (helped and not word.capital and looks_past(word.word, language)) else count
    )


def _put_entity_first(parsed: ParsedClause) -> None:
    """Turns "Rossi is my dentist" and "Ann leads the project" around, so that the name is the value."""
    if not parsed.entity or not parsed.verbs or not parsed.objects:
        return
    offices = [verb for verb in parsed.verbs if verb.kind == "office"]
    opening, is_be = parsed.objects[0], parsed.verbs[-1].kind == "be"
    names_one = all(token.kind in ("unknown", "code", "place") for token in parsed.entity)
    names_one = names_one and not has(parsed.objects, "a", *NUMBERS)
    passive = opening.sense in ("by", "to") or (
        opening.kind == "prep" and parsed.objects[-1].capital and not names_one
    )
    if offices and passive:
        parsed.entity, parsed.verbs, parsed.objects = parsed.entity + offices, [_IS], parsed.objects[1:]
    elif (
        (offices and names_one)
        or (is_be and has_sense(parsed.objects, "favourite", *_SOURCES) and not has(parsed.objects, "a"))
        or (is_be and names_one and opening.kind in ("my", "the") and not has(parsed.objects, "person"))
    ):
        parsed.entity, parsed.verbs, parsed.objects = parsed.objects + offices, [_IS], parsed.entity


def _find_relation(parsed: ParsedClause) -> None:
    if verb := next((verb for verb in reversed(parsed.verbs) if verb.kind == "relation"), None):
        parsed.relation = verb.sense
    elif noun := next((one for at, one in enumerate(parsed.entity) if _is_head(parsed.entity, at)), None):
        parsed.relation, parsed.entity = noun.sense, [token for token in parsed.entity if token is not noun]
    elif noun := next((one for at, one in enumerate(parsed.objects[:4]) if _is_object(parsed, at)), None):
        parsed.relation, parsed.objects = noun.sense, [token for token in parsed.objects if token is not noun]
    elif has_sense(parsed.entity, *_SOURCES):
        supplied = [token for token in parsed.entity if token.sense not in _SOURCES]
        parsed.relation, parsed.entity = "source", supplied if has(supplied, *CONTENT) else parsed.entity
    elif has_sense(parsed.objects, "married") and has_sense(parsed.objects, "with"):
        parsed.relation = "wed"
    elif _is_my_company(parsed):
        parsed.relation = "work"
    if parsed.relation in ("work", "job", "live", "born"):
        # In "the company where I work", the entity is only "I".
        entities = [token for token in parsed.entity if token.kind not in ("slight", "choice")]
        parsed.entity = entities if has(entities, "i", "my", *CONTENT) else parsed.entity


def _is_my_company(parsed: ParsedClause) -> bool:
    entity = [token.sense for token in parsed.entity if token.kind != "the"]
    return entity == ["my", "company"] and bool(parsed.objects) and parsed.objects[0].capital


def _is_head(entity: list[Token], at: int) -> bool:
    """Whether the word is a relation that heads the phrase, as in "my work" but not in "my work laptop"."""
    if entity[at].kind != "relation" or (
        entity[at].sense == "job" and at and entity[at - 1].kind == "unknown"
    ):
        return False
    rest = entity[at + 1 :]
    return not rest or rest[0].kind in ("prep", "the", "my", "i", "slight") or has(entity[:at], "slight")


def _is_object(parsed: ParsedClause, at: int) -> bool:
    """Whether the object names the relation, as in "has a job at". "Has a pet called" is one of several."""
    token, earlier = parsed.objects[at], parsed.objects[:at]
    if (
        token.kind != "relation"
        or has(parsed.verbs, "like", "many")
        or token.sense in ("drive", "study", "report")
    ):
        return False
    if token.sense == "name":
        return not has(earlier, "a", *NUMBERS)
    return (parsed.language == "de" and not token.capital) or not has(earlier, "prep", "word", "person")


def _take_entity_from_objects(parsed: ParsedClause) -> None:
    """Finds the entity among the objects, as with "the baby" in "We named the baby Isla"."""
    if parsed.objects and parsed.objects[0].kind in DETERMINERS and parsed.objects[-1].capital:
        name = next(
            at for at, token in enumerate(parsed.objects) if token.capital or at == len(parsed.objects) - 1
        )
        parsed.entity, parsed.objects = parsed.objects[:name], parsed.objects[name:]
    elif parsed.language == "de" and has(parsed.objects[1:2], "my", "the"):
        parsed.entity, parsed.objects = parsed.objects[1:], parsed.objects[:1]
    elif has_sense(parsed.entity, "we"):
        parsed.entity = [token for token in parsed.objects if not token.capital]
        parsed.objects = [token for token in parsed.objects if token.capital]
