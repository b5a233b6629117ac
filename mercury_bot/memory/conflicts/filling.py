"""Sorting the words of a clause into its values and the topic that they are values of."""

from dataclasses import dataclass, field

from mercury_bot.memory.conflicts.clauses import Clause
from mercury_bot.memory.conflicts.frames import Frame, Phrase, frame_of, phrases_in
from mercury_bot.memory.conflicts.kinds import CONTENT, Token, has, says
from mercury_bot.memory.conflicts.lexicon import family_of
from mercury_bot.memory.conflicts.quantities import split_quantities
from mercury_bot.memory.conflicts.slots import CALENDAR, NAMED_THROUGH, is_fixed, slot_of
from mercury_bot.memory.conflicts.values import Value, value_of

# One value is also these: the home of a company is where it is.
_ALSO_FILLS = {"origin": ("from", "birthplace"), "live": ("home", "where")}


@dataclass(slots=True)
class Filling:
    holder: list[Token]
    verbs: list[Token] = field(default_factory=list)
    # The objects that are not values.
    rest: list[Token] = field(default_factory=list)
    values: dict[str, list[Value]] = field(default_factory=dict)
    # The slots of `values` that leave no room for another value.
    single: set[str] = field(default_factory=set)
    # What the numbers count.
    counted: set[str] = field(default_factory=set)
    personal: bool = False
    # Done again and again, so that another day may have other values.
    habit: bool = False

    def add(self, slot: str, value: Value, single: bool = True) -> None:
        self.values.setdefault(slot, []).append(value)
        if single:
            self.single.add(slot)


def filling_of(clause: Clause) -> Filling:
    frame = frame_of(clause)
    if says(frame.verbs + frame.objects, "like"):
        return Filling(clause.subject)
    filling = Filling(frame.holder, [verb for verb in frame.verbs if verb.kind != "relation"])
    filling.personal, filling.habit = frame.personal, _is_habit(frame)
    quantities, objects = split_quantities(frame.objects, clause.language)
    if not quantities and has(frame.holder[:1], "number", "numeral") and has(frame.holder[1:2], *CONTENT):
        # "Seven sites fall under the contract" counts its subject.
        quantities = split_quantities(frame.holder[:2], clause.language)[0]
        filling.holder = frame.holder[1:]
        filling.counted.add(frame.holder[1].sense)
    phrases = phrases_in(objects)
    slot = None
    for phrase in phrases:
        if slot and phrase.preposition == "of" and not phrase.counted:
            values = filling.values[slot]
            values[-1] = values[-1].extended(value_of(phrase.words, phrase, frame.language))
        else:
            slot = _file_phrase(filling, frame, phrase, always=has(clause.adverbs, "always"))
    for measure, readings in quantities:
        filling.add(measure, Value(readings))
    _file_unsaid_numbers(filling, frame, phrases)
    _file_relation(filling, frame)
    _file_ranking(filling, frame, objects)
    _leave_room(filling, frame, clause)
    return filling


def _is_habit(frame: Frame) -> bool:
    if frame.relation == "born" or says(frame.verbs, "start", "depart", "arrive", "end"):
        return False
    return frame.personal or (
        has(frame.verbs, "unknown", "many") and not frame.definite and has(frame.holder, *CONTENT)
    )


def _file_phrase(filling: Filling, frame: Frame, phrase: Phrase, always: bool) -> str | None:
    """Returns the slot that the phrase filled as a whole, if any."""
    words = phrase.words if frame.relation == "name" and phrase.first else _file_dates(filling, phrase.words)
    if not words:
        return None
    value = value_of(words, phrase, frame.language)
    if phrase.counted:
        filling.counted.update(word.sense for word in words)
    elif value.sort != "thing" or len(words) == len(phrase.words):
        slot = slot_of(phrase, value, frame, at_work="occupation" in filling.values)
        if slot and (slot in ("name", "employer") or not all(word.kind == "choice" for word in words)):
            filling.add(slot, value)
            return slot
        if value.named and _admits_one_name(filling, frame, phrase):
            filling.add("proper", value)
            filling.rest += [word for word in words if not word.capital]
            return "proper"
    for word in words:
        if word.kind == "choice":
            family = family_of(word.sense)
            filling.add(family, Value(frozenset({word.sense})), always or is_fixed(family, phrase, frame))
        else:
            filling.rest.append(word)
    return None


def _file_dates(filling: Filling, words: list[Token]) -> list[Token]:
    others = []
    for word in words:
        if (family := family_of(word.sense)) in ("month", "weekday", "daytime"):
            filling.add(family, Value(frozenset({word.sense})), single=family == "month" or not filling.habit)
        else:
            others.append(word)
    return others


def _admits_one_name(filling: Filling, frame: Frame, phrase: Phrase) -> bool:
    """A name in no known slot is a value, unless the clause is of a sort that lists things."""
    if frame.relation or has(frame.verbs, "have", "many", "office"):
        return False
    if has(frame.objects, "a") or has(phrase.words, "choice"):
        return False
    if says(frame.verbs, "prefer") or (frame.definite and not has(frame.verbs, "use")):
        return True
    if phrase.preposition in ("in", "at", "for", "from", "as", "by") and not frame.linking:
        return True
    # "I call Ann" is one of many; "I take my car to Ann" is not.
    says_more = bool(filling.rest) or (phrase.article == "the" and not phrase.words[0].capital)
    return says_more and phrase.preposition != "with"


def _file_unsaid_numbers(filling: Filling, frame: Frame, phrases: list[Phrase]) -> None:
    if "number" in filling.values:
        is_age = frame.relation == "age" or (len(frame.objects) == 1 and has(frame.verbs, "be", "have"))
        if is_age:
            filling.add("year", filling.values["number"][0])
    elif filling.rest and filling.rest[-1].kind == "label" and not filling.values and _has_one_label(frame):
        filling.add("number", Value(frozenset({filling.rest.pop().sense})))
    elif frame.language != "en" and has(frame.verbs, "have") and phrases and phrases[0].article == "a":
        # The article is also the word for one.
        filling.add("number", Value(frozenset({"1"})))
        filling.counted.update(word.sense for word in phrases[0].words)


def _has_one_label(frame: Frame) -> bool:
    """One uses version 3 and parks in bay 4, but may own volumes 1 and 2."""
    return bool(frame.holder) and (frame.definite or has(frame.verbs, "use") or has(frame.objects, "prep"))


def _file_relation(filling: Filling, frame: Frame) -> None:
    if frame.relation in NAMED_THROUGH:
        filling.holder = [*frame.holder, Token("word", NAMED_THROUGH[frame.relation], "")]
    elif "people" in filling.counted:
        filling.rest = [word for word in filling.rest if word.sense != "work"]
    elif frame.relation in ("born", "work") or (frame.relation == "live" and frame.personal):
        filling.verbs.append(Token("relation", frame.relation, ""))
    slot, also = _ALSO_FILLS.get(frame.relation, ("", ""))
    if slot in filling.values:
        filling.add(also, filling.values[slot][0])


def _file_ranking(filling: Filling, frame: Frame, objects: list[Token]) -> None:
    """Tea over coffee and coffee over tea are one topic with different winners."""
    dividers = ("than", "to", "at", "as") if says(frame.verbs, "prefer") else ("than",)
    at = next((at for at, token in enumerate(objects) if token.sense in dividers), 0)
    winner = frozenset(word.sense for word in objects[:at] if word.kind in CONTENT)
    if winner and has(objects[at:], *CONTENT):
        filling.rest = [word for word in objects if word.kind in CONTENT]
        filling.add("winner", Value(winner))


def _leave_room(filling: Filling, frame: Frame, clause: Clause) -> None:
    """One can speak many languages and have been to many places."""
    is_passive = (
        frame.definite
        and has(frame.verbs[:1], "be", "link")
        and not says(frame.verbs, "available", "support", "help")
    )
    if has(frame.verbs, "many") and frame.holder and not is_passive and not has(clause.adverbs, "always"):
        filling.single &= {"number", "minutes", "winner", "money"} | CALENDAR
    if not clause.past or frame.relation in ("born", "raised", "name"):
        return
    if has(clause.subject + clause.predicate, "once"):
        filling.single &= CALENDAR | {"from", "where", "number"}
    elif frame.definite and not frame.relation:
        # One thing was made by one maker, but a team met many people.
        filling.single &= CALENDAR | {"from", "money"} | ({"proper"} if has(frame.verbs, "past") else set())
    else:
        # A whole date belongs to one event, where a year may be one of several.
        filling.single &= CALENDAR if "day" in filling.values and not filling.rest else set()
