"""Slot filling: sorts the words of a clause into values, such as a place or a date, and their topic."""

from dataclasses import dataclass, field

from mercury_bot.memory.conflicts.clause_structure import ParsedClause, Phrase, parse_clause, phrases_in
from mercury_bot.memory.conflicts.clauses import Clause
from mercury_bot.memory.conflicts.lexicon import family_of
from mercury_bot.memory.conflicts.slot_rules import CALENDAR, NAMED_THROUGH, is_fixed, slot_of
from mercury_bot.memory.conflicts.tokens import CONTENT, Token, has, has_sense
from mercury_bot.memory.conflicts.values import Value, split_quantities, value_of

# With these relations, the first slot's value also fills the second: a company's home is where it is.
_ALSO_FILLS = {"origin": ("from", "birthplace"), "live": ("home", "where")}


@dataclass(slots=True)
class FilledSlots:
    entity: list[Token]
    verbs: list[Token] = field(default_factory=list)
    # These are the words of the objects that filled no slot.
    rest: list[Token] = field(default_factory=list)
    values: dict[str, list[Value]] = field(default_factory=dict)
    # These slots can hold only one value, so a different value is a contradiction.
    single: set[str] = field(default_factory=set)
    # These are the senses of the nouns that the clause's numbers count.
    counted: set[str] = field(default_factory=set)
    personal: bool = False
    # True for a repeated action, which may have other values on another day.
    habit: bool = False

    def add(self, slot: str, value: Value, single: bool = True) -> None:
        self.values.setdefault(slot, []).append(value)
        if single:
            self.single.add(slot)


def fill_slots(clause: Clause) -> FilledSlots:
    parsed = parse_clause(clause)
    if has_sense(parsed.verbs + parsed.objects, "like"):
        return FilledSlots(clause.subject)
    filled = FilledSlots(parsed.entity, [verb for verb in parsed.verbs if verb.kind != "relation"])
    filled.personal, filled.habit = parsed.personal, _is_habit(parsed)
    quantities, objects = split_quantities(parsed.objects, clause.language)
    if not quantities and has(parsed.entity[:1], "number", "numeral") and has(parsed.entity[1:2], *CONTENT):
        # "Seven sites fall under the contract" counts its subject.
        quantities = split_quantities(parsed.entity[:2], clause.language)[0]
        filled.entity = parsed.entity[1:]
        filled.counted.add(parsed.entity[1].sense)
    phrases = phrases_in(objects)
    slot = None
    for phrase in phrases:
        if slot and phrase.preposition == "of" and not phrase.counted:
            values = filled.values[slot]
            values[-1] = values[-1].extended(value_of(phrase.words, phrase, parsed.language))
        else:
            slot = _fill_from_phrase(filled, parsed, phrase, always=has(clause.adverbs, "always"))
    for measure, readings in quantities:
        filled.add(measure, Value(readings))
    _fill_implied_numbers(filled, parsed, phrases)
    _fill_relation(filled, parsed)
    _fill_ranking(filled, parsed, objects)
    _allow_multiple_values(filled, parsed, clause)
    return filled


def _is_habit(parsed: ParsedClause) -> bool:
    if parsed.relation == "born" or has_sense(parsed.verbs, "start", "depart", "arrive", "end"):
        return False
    return parsed.personal or (
        has(parsed.verbs, "unknown", "many") and not parsed.definite and has(parsed.entity, *CONTENT)
    )


def _fill_from_phrase(filled: FilledSlots, parsed: ParsedClause, phrase: Phrase, always: bool) -> str | None:
    """Returns the slot that the phrase filled as a whole, if any."""
    words = phrase.words if parsed.relation == "name" and phrase.first else _fill_dates(filled, phrase.words)
    if not words:
        return None
    value = value_of(words, phrase, parsed.language)
    if phrase.counted:
        filled.counted.update(word.sense for word in words)
    elif value.sort != "thing" or len(words) == len(phrase.words):
        slot = slot_of(phrase, value, parsed, at_work="occupation" in filled.values)
        if slot and (slot in ("name", "employer") or not all(word.kind == "choice" for word in words)):
            filled.add(slot, value)
            return slot
        if value.named and _takes_one_name(filled, parsed, phrase):
            filled.add("proper", value)
            filled.rest += [word for word in words if not word.capital]
            return "proper"
    for word in words:
        if word.kind == "choice":
            family = family_of(word.sense)
            filled.add(family, Value(frozenset({word.sense})), always or is_fixed(family, phrase, parsed))
        else:
            filled.rest.append(word)
    return None


def _fill_dates(filled: FilledSlots, words: list[Token]) -> list[Token]:
    others = []
    for word in words:
        if (family := family_of(word.sense)) in ("month", "weekday", "daytime"):
            filled.add(family, Value(frozenset({word.sense})), single=family == "month" or not filled.habit)
        else:
            others.append(word)
    return others


def _takes_one_name(filled: FilledSlots, parsed: ParsedClause, phrase: Phrase) -> bool:
    """Whether a name that fits no known slot is the only possible value, and not one item of a list."""
    if parsed.relation or has(parsed.verbs, "have", "many", "office"):
        return False
    if has(parsed.objects, "a") or has(phrase.words, "choice"):
        return False
    if has_sense(parsed.verbs, "prefer") or (parsed.definite and not has(parsed.verbs, "use")):
        return True
    if phrase.preposition in ("in", "at", "for", "from", "as", "by") and not parsed.linking:
        return True
    # "I call Ann" allows other names too, but "I take my car to Ann" does not.
    says_more = bool(filled.rest) or (phrase.article == "the" and not phrase.words[0].capital)
    return says_more and phrase.preposition != "with"


def _fill_implied_numbers(filled: FilledSlots, parsed: ParsedClause, phrases: list[Phrase]) -> None:
    if "number" in filled.values:
        is_age = parsed.relation == "age" or (len(parsed.objects) == 1 and has(parsed.verbs, "be", "have"))
        if is_age:
            filled.add("year", filled.values["number"][0])
    elif filled.rest and filled.rest[-1].kind == "label" and not filled.values and _has_one_label(parsed):
        filled.add("number", Value(frozenset({filled.rest.pop().sense})))
    elif parsed.language != "en" and has(parsed.verbs, "have") and phrases and phrases[0].article == "a":
        # Outside English, the indefinite article is also the word for "one".
        filled.add("number", Value(frozenset({"1"})))
        filled.counted.update(word.sense for word in phrases[0].words)


def _has_one_label(parsed: ParsedClause) -> bool:
    """Whether a label excludes others. One parks in bay 4 only, but may own volumes 1 and 2."""
    return bool(parsed.entity) and (
        parsed.definite or has(parsed.verbs, "use") or has(parsed.objects, "prep")
    )


def _fill_relation(filled: FilledSlots, parsed: ParsedClause) -> None:
    if parsed.relation in NAMED_THROUGH:
        filled.entity = [*parsed.entity, Token("word", NAMED_THROUGH[parsed.relation], "")]
    elif "people" in filled.counted:
        filled.rest = [word for word in filled.rest if word.sense != "work"]
    elif parsed.relation in ("born", "work") or (parsed.relation == "live" and parsed.personal):
        filled.verbs.append(Token("relation", parsed.relation, ""))
    slot, also = _ALSO_FILLS.get(parsed.relation, ("", ""))
    if slot in filled.values:
        filled.add(also, filled.values[slot][0])


def _fill_ranking(filled: FilledSlots, parsed: ParsedClause, objects: list[Token]) -> None:
    """Records a preference, so that "tea over coffee" and "coffee over tea" differ only in the winner."""
    dividers = ("than", "to", "at", "as") if has_sense(parsed.verbs, "prefer") else ("than",)
    at = next((at for at, token in enumerate(objects) if token.sense in dividers), 0)
    winner = frozenset(word.sense for word in objects[:at] if word.kind in CONTENT)
    if winner and has(objects[at:], *CONTENT):
        filled.rest = [word for word in objects if word.kind in CONTENT]
        filled.add("winner", Value(winner))


def _allow_multiple_values(filled: FilledSlots, parsed: ParsedClause, clause: Clause) -> None:
    """Lets slots hold several values where the verb allows it: one can speak many languages."""
    is_passive = (
        parsed.definite
        and has(parsed.verbs[:1], "be", "link")
        and not has_sense(parsed.verbs, "available", "support", "help")
    )
    if has(parsed.verbs, "many") and parsed.entity and not is_passive and not has(clause.adverbs, "always"):
        filled.single &= {"number", "minutes", "winner", "money"} | CALENDAR
    if not clause.past or parsed.relation in ("born", "raised", "name"):
        return
    if has(clause.subject + clause.predicate, "once"):
        filled.single &= CALENDAR | {"from", "where", "number"}
    elif parsed.definite and not parsed.relation:
        # One thing was made by one maker, but a team met many people.
        filled.single &= CALENDAR | {"from", "money"} | ({"proper"} if has(parsed.verbs, "past") else set())
    else:
        # A whole date belongs to one event, where a year may be one of several.
        filled.single &= CALENDAR if "day" in filled.values and not filled.rest else set()
