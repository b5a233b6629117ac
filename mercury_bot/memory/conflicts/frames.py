"""Bringing the many ways of wording a clause into one order: holder, verbs, then phrases."""

from dataclasses import dataclass, field

from mercury_bot.memory.conflicts.clauses import Clause
from mercury_bot.memory.conflicts.kinds import CONTENT, DETERMINERS, NUMBERS, VERBS, Token, has, says
from mercury_bot.memory.conflicts.spelling import looks_past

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
class Frame:
    holder: list[Token]
    verbs: list[Token]
    objects: list[Token]
    language: str
    # A sense of the `relation` table, or "source".
    relation: str = ""

    @property
    def personal(self) -> bool:
        """People and pets do many things, where a thing mostly has one place, date and owner."""
        heads = [token for token in self.holder if token.kind not in DETERMINERS]
        return bool(heads) and heads[-1].kind in ("i", "kin", "person") and heads[-1].sense != "we"

    @property
    def definite(self) -> bool:
        return has(self.holder, "the", "my", "owner") and not self.personal

    @property
    def linking(self) -> bool:
        kinds = {verb.kind for verb in self.verbs}
        return bool(kinds) and kinds - {"have"} <= {"be", "link", "past"} and kinds != {"have"}


def frame_of(clause: Clause) -> Frame:
    count = _verb_count(clause.predicate, clause.language)
    frame = Frame(clause.subject, clause.predicate[:count], clause.predicate[count:], clause.language)
    if clause.language == "de" and len(frame.objects) > 1:
        last = frame.objects[-1]
        if not last.capital and (
            last.kind in VERBS or (last.kind == "unknown" and looks_past(last.word, "de"))
        ):
            frame.verbs, frame.objects = [*frame.verbs, last], frame.objects[:-1]
    _put_holder_first(frame)
    _find_relation(frame)
    if frame.relation == "name" and not has(frame.holder, *CONTENT):
        _take_holder_from_objects(frame)
    return frame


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


def _put_holder_first(frame: Frame) -> None:
    """Turns "Rossi is my dentist" and "Ann leads the project" around, so that the name is the value."""
    if not frame.holder or not frame.verbs or not frame.objects:
        return
    offices = [verb for verb in frame.verbs if verb.kind == "office"]
    opening, is_be = frame.objects[0], frame.verbs[-1].kind == "be"
    names_one = all(token.kind in ("unknown", "code", "place") for token in frame.holder)
    names_one = names_one and not has(frame.objects, "a", *NUMBERS)
    passive = opening.sense in ("by", "to") or (
        opening.kind == "prep" and frame.objects[-1].capital and not names_one
    )
    if offices and passive:
        frame.holder, frame.verbs, frame.objects = frame.holder + offices, [_IS], frame.objects[1:]
    elif (
        (offices and names_one)
        or (is_be and says(frame.objects, "favourite", *_SOURCES) and not has(frame.objects, "a"))
        or (is_be and names_one and opening.kind in ("my", "the") and not has(frame.objects, "person"))
    ):
        frame.holder, frame.verbs, frame.objects = frame.objects + offices, [_IS], frame.holder


def _find_relation(frame: Frame) -> None:
    if verb := next((verb for verb in reversed(frame.verbs) if verb.kind == "relation"), None):
        frame.relation = verb.sense
    elif noun := next((one for at, one in enumerate(frame.holder) if _is_head(frame.holder, at)), None):
        frame.relation, frame.holder = noun.sense, [token for token in frame.holder if token is not noun]
    elif noun := next((one for at, one in enumerate(frame.objects[:4]) if _is_object(frame, at)), None):
        frame.relation, frame.objects = noun.sense, [token for token in frame.objects if token is not noun]
    elif says(frame.holder, *_SOURCES):
        supplied = [token for token in frame.holder if token.sense not in _SOURCES]
        frame.relation, frame.holder = "source", supplied if has(supplied, *CONTENT) else frame.holder
    elif says(frame.objects, "married") and says(frame.objects, "with"):
        frame.relation = "wed"
    elif _is_my_company(frame):
        frame.relation = "work"
    if frame.relation in ("work", "job", "live", "born"):
        # In "the company where I work" only "I" holds anything.
        holders = [token for token in frame.holder if token.kind not in ("slight", "choice")]
        frame.holder = holders if has(holders, "i", "my", *CONTENT) else frame.holder


def _is_my_company(frame: Frame) -> bool:
    holder = [token.sense for token in frame.holder if token.kind != "the"]
    return holder == ["my", "company"] and bool(frame.objects) and frame.objects[0].capital


def _is_head(holder: list[Token], at: int) -> bool:
    """Work is what "my work" is about, but not "my work laptop"."""
    if holder[at].kind != "relation" or (
        holder[at].sense == "job" and at and holder[at - 1].kind == "unknown"
    ):
        return False
    rest = holder[at + 1 :]
    return not rest or rest[0].kind in ("prep", "the", "my", "i", "slight") or has(holder[:at], "slight")


def _is_object(frame: Frame, at: int) -> bool:
    """As in "has a job at" and "bears the name". A pet that one has is one of several."""
    token, earlier = frame.objects[at], frame.objects[:at]
    if (
        token.kind != "relation"
        or has(frame.verbs, "like", "many")
        or token.sense in ("drive", "study", "report")
    ):
        return False
    if token.sense == "name":
        return not has(earlier, "a", *NUMBERS)
    return (frame.language == "de" and not token.capital) or not has(earlier, "prep", "word", "person")


def _take_holder_from_objects(frame: Frame) -> None:
    """As in "We named the baby Isla"."""
    if frame.objects and frame.objects[0].kind in DETERMINERS and frame.objects[-1].capital:
        name = next(
            at for at, token in enumerate(frame.objects) if token.capital or at == len(frame.objects) - 1
        )
        frame.holder, frame.objects = frame.objects[:name], frame.objects[name:]
    elif frame.language == "de" and has(frame.objects[1:2], "my", "the"):
        frame.holder, frame.objects = frame.objects[1:], frame.objects[:1]
    elif says(frame.holder, "we"):
        frame.holder = [token for token in frame.objects if not token.capital]
        frame.objects = [token for token in frame.objects if token.capital]
