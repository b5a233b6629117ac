"""Extracts the fact or reminder from a simple request, so that code can act on it for a small model."""

import re

from mercury_bot.memory.intent.quoted_text import unquoted_text
from mercury_bot.memory.intent.request_detection import is_withdrawn, pattern, rest_after
from mercury_bot.memory.word_lists import folded

LONGEST_REQUEST = 500
_FEWEST_WORDS_IN_A_FACT = 2
# A full stop after a title or an initial, as in "Dr. Rossi", ends no sentence.
_ABBREVIATION = re.compile(r"\b(?:[A-Z]|Dr|Dra|Mr|Mrs|Ms|Mme|Prof|Sig|Sr|Sra|St|Nr|No|Dott|e\.g|i\.e)\.")
_SENTENCE_END = re.compile(r"[.!?…]\s+(?![a-z\d])|[?\n]")
_AFTER_A_SENTENCE = re.compile(r"(?<=[.!?])\s|(?<=[。！？])|\n")
_CLAUSE_END = re.compile(r"[.!;,]\s+|\s[-–—]\s|\n")
_BEFORE_THANKS = re.compile(rf"{_CLAUSE_END.pattern}|(?<=\?)\s+")
# Without its accent, which folding removes, Spanish "what" reads as "that".
_SPANISH_WHAT = re.compile(r"\bqué\b", re.IGNORECASE)
_EDGES = " \t\n,;:-–—"
_NUMBERED = re.compile(
    r"(?:(?:the|my|die|il|le|el|o) )?(?P<noun>\w+) (?:(?:number|nummer|numero|nr) )?#?(?P<number>\d{1,12})"
)


def fact_to_remember(message: str) -> str | None:
    """Returns the fact in "Please remember that FACT" or in "FACT. Don't forget that", or None."""
    if len(message) > LONGEST_REQUEST or is_withdrawn(message):
        return None
    fact = _after_opening("keep_opening", message) or _before_closing(message)
    if not fact or len(fact.split()) < _FEWEST_WORDS_IN_A_FACT:
        return None
    fact = _before_closing(fact) or fact  # the request may be both before and after the fact
    _, *more = _SENTENCE_END.split(_ABBREVIATION.sub("", fact))
    if "?" in fact or not all(pattern("statement").match(folded(each.strip())) for each in more):
        return None
    words = folded(unquoted_text(fact))
    return None if pattern("second_request").search(words) or pattern("reminder").search(words) else fact


def reminder_to_set(message: str) -> str | None:
    """Returns the text after "Remind me", which may or may not contain a time, or None."""
    if not (rest := _sentence_after("remind_opening", message)):
        return None
    words = folded(unquoted_text(rest))
    asks_more = pattern("question").match(words) or pattern("second_request").search(words)
    return None if asks_more else rest.rstrip(".!")


def thing_to_cancel(message: str) -> str | None:
    """Returns the folded words after "Cancel" or "Delete", if the message is that one request."""
    if not (rest := _sentence_after("cancel_opening", message)):
        return None
    return None if pattern("second_request").search(words := folded(rest)) else words


def names_a_reminder(text: str) -> bool:
    return bool(pattern("reminder_noun").search(folded(text)))


def reminder_to_cancel(message: str) -> str | set[str] | None:
    """Returns the reminder's number, or the words that describe it, if the message names just one."""
    named = (thing_to_cancel(message) or "").rstrip(".!")
    if (numbered := _NUMBERED.fullmatch(named)) and pattern("reminder_noun").fullmatch(numbered["noun"]):
        return numbered["number"]
    if not (found := pattern("reminder_described").fullmatch(named)):
        return None
    words = words_in(found[found.lastindex or 0])
    # A bare number, as in "the reminder for 3", may be an hour or a day.
    return words if any(map(str.isalpha, words)) else None


def words_in(text: str) -> set[str]:
    return set(re.findall(r"\w+", folded(text)))


def may_be_a_question(reminder: str) -> bool:
    """Whether the text after "Remind me" may ask for an answer now, as "of my locker number" does."""
    return bool(pattern("subject").fullmatch(folded(reminder)))


def sentences_of(text: str) -> list[str]:
    sentences, start = [], 0
    abbreviations = {found.end() for found in _ABBREVIATION.finditer(text)}
    for found in _AFTER_A_SENTENCE.finditer(text):
        if found.start() not in abbreviations:
            sentences.append(text[start : found.start()])
            start = found.end()
    return [each.strip() for each in (*sentences, text[start:]) if each.strip()]


def _sentence_after(opening: str, message: str) -> str | None:
    """Returns what follows the opening, if that is one sentence and the request is not withdrawn."""
    if len(message) > LONGEST_REQUEST or is_withdrawn(message):
        return None
    rest = _after_opening(opening, message)
    return rest if rest and _is_one_sentence(rest) else None


def _after_opening(name: str, message: str) -> str | None:
    message = _without_thanks(message.strip().lstrip("¡¿"))
    if not (opening := pattern(name).match(folded(message))) or _SPANISH_WHAT.search(message):
        return None
    # A question mark belongs to "Could you remember that …?", but "Remember that we met?" asks nothing.
    if "?" in message and not opening["asks_politely"]:
        return None
    rest = rest_after(message, opening.end())
    rest = rest.rstrip("? ") if message.count("?") == 1 else rest
    return _without_thanks(rest.replace("?", ".", 1).strip(_EDGES))


def _before_closing(message: str) -> str | None:
    # Text after a colon, as in "Translate: …, remember that", may be pasted material and not a request.
    if unquoted_text(message) != message or ": " in message:
        return None
    message = _without_thanks(message.strip())
    for pause in _CLAUSE_END.finditer(message):
        closing = pattern("keep_closing").fullmatch(folded(message[pause.end() :]).lstrip("¡¿"))
        if closing and (closing["asks_politely"] or not message.endswith("?")):
            fact = message[: pause.end()].strip(_EDGES)
            return fact if _stands_alone(fact) else None
    return None


def _stands_alone(text: str) -> bool:
    """Whether the text is a fact by itself. The start of "Good answer, save that" is not."""
    words = folded(text)
    return bool(pattern("statement").search(words)) and not pattern("reference").search(words)


def _without_thanks(text: str) -> str:
    pauses = [*_BEFORE_THANKS.finditer(text)]
    if pauses and pattern("polite").fullmatch(folded(text[pauses[-1].end() :]).rstrip(".!")):
        return text[: pauses[-1].end()].strip(_EDGES)
    return text


def _is_one_sentence(text: str) -> bool:
    return not _SENTENCE_END.search(_ABBREVIATION.sub("", text))
