"""Which slot of its holder a phrase fills. Each of these slots has room for one value."""

from mercury_bot.memory.conflicts.frames import Frame, Phrase
from mercury_bot.memory.conflicts.kinds import CONTENT, has, says
from mercury_bot.memory.conflicts.lexicon import family_of
from mercury_bot.memory.conflicts.values import Value

# These belong to the holder whatever else the clause says.
INHERENT = frozenset(
    {"name", "home", "employer", "workplace", "trade", "occupation", "birthplace", "upbringing"}
)
CALENDAR = frozenset({"day", "month", "calendar year"})
AMOUNTS = frozenset({"number", "year", "minutes", "money", "percent", "kilo", "centimetre", "kilometre"})
# "I drive a Fiat" gives the name of "my car".
NAMED_THROUGH = {"drive": "car", "report": "lead", "wed": "spouse", "nickname": "nickname", "study": "study"}

_ADJECTIVE_ENDINGS = ("sh", "an", "ic", "ese", "ist", "ch", "ek", "iss", "ai", "du", "eo", "to", "fo")
_PLACES = {"live": "home", "born": "birthplace", "raised": "upbringing", "origin": "from"}
_AFTER = dict.fromkeys(("in", "at", "on", "under", "to"), "where") | dict.fromkeys(
    ("from", "of", "by"), "from"
)


def slot_of(phrase: Phrase, value: Value, frame: Frame, at_work: bool) -> str | None:
    if frame.relation == "source":
        return "from" if phrase.first else None
    if frame.relation == "name" or frame.relation in NAMED_THROUGH:
        return _naming(phrase, value, frame)
    if frame.relation in _PLACES:
        return _dwelling(phrase, value, frame)
    if at_work or frame.relation in ("work", "job"):
        return _working(phrase, value, frame)
    if has(frame.verbs, "use"):
        has_purpose = says(frame.objects, "for", "as") and phrase.first and not phrase.preposition
        return "tool" if has_purpose and value.sort in ("name", "bare") else None
    if says(frame.verbs, "written") and phrase.preposition in ("in", "with", "on"):
        return "tool" if value.named or value.sort == "bare" else None
    if phrase.preposition in _AFTER:
        return _locating(phrase, value, frame)
    if phrase.preposition == "with":
        return "with" if (value.named or value.sort == "bare") and frame.definite and frame.linking else None
    is_equation = phrase.first and not phrase.preposition and {verb.kind for verb in frame.verbs} == {"be"}
    if is_equation and not has(frame.holder, "my", *CONTENT):
        return "name" if says(frame.holder, "i") and _introduces_oneself(phrase, value, frame) else None
    return _equating(phrase, value, frame) if is_equation else None


def is_fixed(family: str, phrase: Phrase, frame: Frame) -> bool:
    """Whether a choice, such as a colour, excludes the others of its family here."""
    if family == "occupation":
        is_one = frame.relation in ("work", "job") or {verb.sense for verb in frame.verbs} in (
            {"be"},
            {"make"},
        )
        return is_one and phrase.preposition in ("", "as")
    if has(frame.verbs, "have") and not frame.relation:
        return phrase.article != "a" and (not frame.personal or says(phrase.words, "eye", "hair"))
    return not frame.personal or says(frame.verbs, "be", "prefer", "use", "work", "live", "drive")


def _introduces_oneself(phrase: Phrase, value: Value, frame: Frame) -> bool:
    """Bea in "I'm Bea" is a name, but English and German give other words a capital too: "I'm Welsh"."""
    if (
        value.sort != "name"
        or phrase.article
        or frame.language == "de"
        or len(phrase.words) != len(frame.objects)
    ):
        return False
    return all(word.kind == "unknown" and not word.word.endswith(_ADJECTIVE_ENDINGS) for word in phrase.words)


def _naming(phrase: Phrase, value: Value, frame: Frame) -> str | None:
    if frame.relation == "study" and phrase.preposition:
        return "where" if value.named else None
    if frame.relation in ("drive", "wed"):
        return "name" if value.named and phrase.preposition in ("", "with") else None
    return "name" if phrase.preposition in ("", "of") and (phrase.first or value.named) else None


def _dwelling(phrase: Phrase, value: Value, frame: Frame) -> str | None:
    if says(phrase.words, "street", "district"):
        return "address"
    could_be_town = value.named or (value.sort == "bare" and phrase.first and phrase.preposition)
    if could_be_town and phrase.preposition in ("in", "at", "to", "for", "of", ""):
        return _PLACES[frame.relation]
    is_spot = value.sort == "numbered" or not frame.personal
    return "where" if frame.relation == "live" and is_spot and phrase.preposition in _AFTER else None


def _working(phrase: Phrase, value: Value, frame: Frame) -> str | None:
    preposition = phrase.preposition
    if preposition == "as" or (frame.relation == "job" and not preposition and frame.linking):
        return None if any(family_of(word.sense) == "occupation" for word in phrase.words) else "occupation"
    if value.sort == "numbered":
        return "where"
    if preposition not in ("", "at", "for", "in", "from", "of", "by") and (preposition, frame.relation) != (
        "with",
        "job",
    ):
        return None
    if value.place or (preposition == "in" and frame.language in ("en", "de")):
        return "workplace" if value.named else None
    # "Die Lindauf GmbH" has an article, though it is a name.
    is_german_firm = (
        frame.language == "de" and phrase.article == "the" and not has(phrase.words, "word", "choice")
    )
    in_lower_case = value.sort == "bare" and phrase.first and (preposition or frame.linking)
    if value.named or is_german_firm or in_lower_case:
        return "employer"
    # One joins a gym as well as a firm.
    is_trade = phrase.first and phrase.article == "a" and not any("join" in verb.word for verb in frame.verbs)
    return "trade" if is_trade and preposition else None


def _locating(phrase: Phrase, value: Value, frame: Frame) -> str | None:
    slot = _AFTER[phrase.preposition]
    if (
        phrase.preposition == "of"
        and not phrase.first
        and not (value.named and not has(frame.verbs, "be", "have"))
    ):
        return None
    if has(frame.verbs, "have") and not frame.linking:
        return (
            slot
            if value.named and (frame.definite or not has(frame.objects, "a", "number", "numeral"))
            else None
        )
    if frame.personal and phrase.first:
        if not frame.linking:
            return None
        is_origin = slot == "from" and (value.named or value.sort == "bare")
        return (
            slot
            if is_origin or value.sort == "numbered" or (not has(frame.holder, "i") and value.named)
            else None
        )
    # "I keep my passport in the safe" is about the passport.
    is_about_object = not phrase.first and frame.objects[0].kind in ("my", "the")
    if frame.personal:
        return slot if (value.named and slot == "from") or is_about_object else None
    if frame.linking:
        if phrase.first:
            return slot if frame.definite or phrase.article != "a" or has(frame.verbs, "link") else None
        return slot if (value.named and frame.definite) or has(frame.verbs, "link") else None
    if phrase.preposition == "to" and phrase.first and not frame.definite:
        return None
    if slot == "from" or is_about_object or (frame.definite and phrase.first and phrase.article != "a"):
        return slot
    return slot if value.named and (frame.definite or not has(frame.holder, *CONTENT)) else None


def _equating(phrase: Phrase, value: Value, frame: Frame) -> str | None:
    if says(frame.holder, "favourite"):
        return "name"
    if has(phrase.words, "quality") or all(word.kind == "choice" for word in phrase.words):
        return None
    is_role = has(frame.holder, "office", "kin") or any(
        family_of(word.sense) == "occupation" for word in frame.holder
    )
    if value.named and (not phrase.article or frame.definite):
        # A German noun looks like a name: "Ole ist Ersthelfer".
        if (
            frame.language == "de"
            and not frame.definite
            and not has(frame.holder, "kin", "attribute", "office")
        ):
            return "description" if has(frame.holder, "my", "the") else None
        return "where" if value.place and not frame.personal and frame.language == "de" else "name"
    if frame.definite and phrase.article == "a" and len(frame.objects) == 2:
        return "species"
    return "description" if has(frame.holder, "attribute") or (is_role and value.sort == "bare") else None
