"""Rules that decide which single-valued slot a phrase fills, such as name, home or employer."""

from mercury_bot.memory.conflicts.clause_structure import ParsedClause, Phrase
from mercury_bot.memory.conflicts.lexicon import family_of
from mercury_bot.memory.conflicts.tokens import CONTENT, has, has_sense
from mercury_bot.memory.conflicts.values import Value

# These slots describe the entity itself, whatever else the clause says.
INHERENT = frozenset(
    {"name", "home", "employer", "workplace", "trade", "occupation", "birthplace", "upbringing"}
)
CALENDAR = frozenset({"day", "month", "calendar year"})
AMOUNTS = frozenset({"number", "year", "minutes", "money", "percent", "kilo", "centimetre", "kilometre"})
# These relations name a related thing: "I drive a Fiat" gives the name of "my car".
NAMED_THROUGH = {"drive": "car", "report": "lead", "wed": "spouse", "nickname": "nickname", "study": "study"}

_ADJECTIVE_ENDINGS = ("sh", "an", "ic", "ese", "ist", "ch", "ek", "iss", "ai", "du", "eo", "to", "fo")
_PLACES = {"live": "home", "born": "birthplace", "raised": "upbringing", "origin": "from"}
_SLOT_AFTER = dict.fromkeys(("in", "at", "on", "under", "to"), "where") | dict.fromkeys(
    ("from", "of", "by"), "from"
)


def slot_of(phrase: Phrase, value: Value, parsed: ParsedClause, at_work: bool) -> str | None:
    if parsed.relation == "source":
        return "from" if phrase.first else None
    if parsed.relation == "name" or parsed.relation in NAMED_THROUGH:
        return _name_slot(phrase, value, parsed)
    if parsed.relation in _PLACES:
        return _place_slot(phrase, value, parsed)
    if at_work or parsed.relation in ("work", "job"):
        return _work_slot(phrase, value, parsed)
    if has(parsed.verbs, "use"):
        has_purpose = has_sense(parsed.objects, "for", "as") and phrase.first and not phrase.preposition
        return "tool" if has_purpose and value.sort in ("name", "bare") else None
    if has_sense(parsed.verbs, "written") and phrase.preposition in ("in", "with", "on"):
        return "tool" if value.named or value.sort == "bare" else None
    if phrase.preposition in _SLOT_AFTER:
        return _location_slot(phrase, value, parsed)
    if phrase.preposition == "with":
        return (
            "with" if (value.named or value.sort == "bare") and parsed.definite and parsed.linking else None
        )
    is_equation = phrase.first and not phrase.preposition and {verb.kind for verb in parsed.verbs} == {"be"}
    if is_equation and not has(parsed.entity, "my", *CONTENT):
        return (
            "name" if has_sense(parsed.entity, "i") and _introduces_oneself(phrase, value, parsed) else None
        )
    return _equality_slot(phrase, value, parsed) if is_equation else None


def is_fixed(family: str, phrase: Phrase, parsed: ParsedClause) -> bool:
    """Whether a choice, such as a colour, excludes the others of its family here."""
    if family == "occupation":
        verbs = {verb.sense for verb in parsed.verbs}
        is_one = parsed.relation in ("work", "job") or verbs in ({"be"}, {"make"})
        return is_one and phrase.preposition in ("", "as")
    if has(parsed.verbs, "have") and not parsed.relation:
        return phrase.article != "a" and (not parsed.personal or has_sense(phrase.words, "eye", "hair"))
    return not parsed.personal or has_sense(parsed.verbs, "be", "prefer", "use", "work", "live", "drive")


def _introduces_oneself(phrase: Phrase, value: Value, parsed: ParsedClause) -> bool:
    """Whether this is a name, as in "I'm Bea". English and German capitalize other words too: "I'm Welsh"."""
    if (
        value.sort != "name"
        or phrase.article
        or parsed.language == "de"
        or len(phrase.words) != len(parsed.objects)
    ):
        return False
    return all(word.kind == "unknown" and not word.word.endswith(_ADJECTIVE_ENDINGS) for word in phrase.words)


def _name_slot(phrase: Phrase, value: Value, parsed: ParsedClause) -> str | None:
    if parsed.relation == "study" and phrase.preposition:
        return "where" if value.named else None
    if parsed.relation in ("drive", "wed"):
        return "name" if value.named and phrase.preposition in ("", "with") else None
    return "name" if phrase.preposition in ("", "of") and (phrase.first or value.named) else None


def _place_slot(phrase: Phrase, value: Value, parsed: ParsedClause) -> str | None:
    if has_sense(phrase.words, "street", "district"):
        return "address"
    could_be_town = value.named or (value.sort == "bare" and phrase.first and phrase.preposition)
    if could_be_town and phrase.preposition in ("in", "at", "to", "for", "of", ""):
        return _PLACES[parsed.relation]
    is_spot = value.sort == "numbered" or not parsed.personal
    return "where" if parsed.relation == "live" and is_spot and phrase.preposition in _SLOT_AFTER else None


def _work_slot(phrase: Phrase, value: Value, parsed: ParsedClause) -> str | None:
    preposition = phrase.preposition
    if preposition == "as" or (parsed.relation == "job" and not preposition and parsed.linking):
        return None if any(family_of(word.sense) == "occupation" for word in phrase.words) else "occupation"
    if value.sort == "numbered":
        return "where"
    is_job_with = (preposition, parsed.relation) == ("with", "job")
    if preposition not in ("", "at", "for", "in", "from", "of", "by") and not is_job_with:
        return None
    if value.place or (preposition == "in" and parsed.language in ("en", "de")):
        return "workplace" if value.named else None
    # "Die Lindauf GmbH" has an article, though it is a name.
    is_german_firm = (
        parsed.language == "de" and phrase.article == "the" and not has(phrase.words, "word", "choice")
    )
    in_lower_case = value.sort == "bare" and phrase.first and (preposition or parsed.linking)
    if value.named or is_german_firm or in_lower_case:
        return "employer"
    # "Joined a …" gives no trade, because one can join a gym as well as a firm.
    is_trade = (
        phrase.first and phrase.article == "a" and not any("join" in verb.word for verb in parsed.verbs)
    )
    return "trade" if is_trade and preposition else None


def _location_slot(phrase: Phrase, value: Value, parsed: ParsedClause) -> str | None:
    slot = _SLOT_AFTER[phrase.preposition]
    if (
        phrase.preposition == "of"
        and not phrase.first
        and not (value.named and not has(parsed.verbs, "be", "have"))
    ):
        return None
    if has(parsed.verbs, "have") and not parsed.linking:
        is_specific = parsed.definite or not has(parsed.objects, "a", "number", "numeral")
        return slot if value.named and is_specific else None
    if parsed.personal and phrase.first:
        if not parsed.linking:
            return None
        is_origin = slot == "from" and (value.named or value.sort == "bare")
        is_about_another = not has(parsed.entity, "i") and value.named
        return slot if is_origin or value.sort == "numbered" or is_about_another else None
    # "I keep my passport in the safe" is about the passport.
    is_about_object = not phrase.first and parsed.objects[0].kind in ("my", "the")
    if parsed.personal:
        return slot if (value.named and slot == "from") or is_about_object else None
    if parsed.linking:
        if phrase.first:
            return slot if parsed.definite or phrase.article != "a" or has(parsed.verbs, "link") else None
        return slot if (value.named and parsed.definite) or has(parsed.verbs, "link") else None
    if phrase.preposition == "to" and phrase.first and not parsed.definite:
        return None
    if slot == "from" or is_about_object or (parsed.definite and phrase.first and phrase.article != "a"):
        return slot
    return slot if value.named and (parsed.definite or not has(parsed.entity, *CONTENT)) else None


def _equality_slot(phrase: Phrase, value: Value, parsed: ParsedClause) -> str | None:
    if has_sense(parsed.entity, "favourite"):
        return "name"
    if has(phrase.words, "quality") or all(word.kind == "choice" for word in phrase.words):
        return None
    is_role = has(parsed.entity, "office", "kin") or any(
        family_of(word.sense) == "occupation" for word in parsed.entity
    )
    if value.named and (not phrase.article or parsed.definite):
        # A German noun looks like a name: "Ole ist Ersthelfer".
        if (
            parsed.language == "de"
            and not parsed.definite
            and not has(parsed.entity, "kin", "attribute", "office")
        ):
            return "description" if has(parsed.entity, "my", "the") else None
        return "where" if value.place and not parsed.personal and parsed.language == "de" else "name"
    if parsed.definite and phrase.article == "a" and len(parsed.objects) == 2:
        return "species"
    return "description" if has(parsed.entity, "attribute") or (is_role and value.sort == "bare") else None
