"""Detects whether a message asks to remember, pin or change a fact, or to set a reminder."""

import re
from dataclasses import dataclass
from functools import cache

from mercury_bot.memory import word_lists
from mercury_bot.memory.intent.quoted_text import GAP, unquoted_text
from mercury_bot.memory.word_lists import folded

_START = r"(?:^|(?<=[.!?;:,(\n…—–¡¿])|(?<= -)) ?"
_SENTENCE = r"(?:^|(?<=[.!?;:\n¡]))(?:[-*•] )? ?"
_END = r"(?= ?(?:[.!?;:,)\n…—–]|- |$))"
_REQUEST = r"(?:(?:<polite>)[,!]? ){{0,3}}(?P<asks_politely>(?:<could_you>) )?(?:(?:<polite>),? )?"
# Each list in `words/*.toml` is inserted into the template of the same name.
_TEMPLATES = {
    "keep": r"\b(?:{})(?!\w)",
    "pin": r"\b(?:{})(?!\w)",
    "change": r"\b(?:{})(?!\w)",
    "not_asking": r"\b(?:{})(?!\w)",
    "not_a_rule": r"\b(?:{})(?!\w)",
    "reminder": r"\b(?:{})(?!\w)",
    "time": r"\b(?:{})(?!\w)",
    "back": r"\b(?:{})(?! ?[:…])<end>",
    "rule": _SENTENCE + r"(?:(?:<polite>|<henceforth>),? ){{0,3}}(?:{})(?!\w)(?![^.!\n]{{0,200}}\?)",
    "shortcut": r"(?:(?:<polite>)[,!]? ){{0,3}}(?:{})(?:,? (?:<polite>))?",
    "pin_shortcut": r"(?:(?:<polite>)[,!]? ){{0,3}}(?:{})(?:,? (?:<polite>))?",
    "team_shortcut": r"¡?(?:(?:<polite>|<could_you>)[,!]? ){{0,3}}(?:{})(?:,? (?:<polite>))?"
    r"(?: ?[:：]|,? (?:that|dass|que|che) |, | [-–—] )",
    "withdrawal": r"\b(?:(?:<hesitation>)[,.]? ){{0,3}}(?:{})(?:,? (?:<polite>|<hesitation>))?<end>",
    "ambiguous": r"(?:{})",
    "mention": r"\b(?:{}):? $",
    "polite": r"(?:{})",
    "keep_opening": _REQUEST + r"(?:{})(?:(?<=')|(?=[ ,]))",
    "keep_closing": _REQUEST + r"(?:{})(?:,? (?:<polite>))?[.!?]?",
    "remind_opening": _REQUEST + r"(?:{})(?=[ ,:])",
    "cancel_opening": _REQUEST + r"(?:{})(?= )",
    "reminder_noun": r"\b(?:{})",
    "reminder_described": r"(?:{})",
    "statement": _START + r"(?:{})",
    "reference": r"\b(?:{})(?!\w)",
    "question": r"(?:{})(?!\w)",
    "subject": r"(?:{}) \D*",
    "second_request": r"\b(?:{})(?!\w)",
    "henceforth": r"\b(?:{})(?!\w)",
    "aside": r"(?:{})(?!\w)",
    "lead_in": r"(?:(?:<polite>|<hesitation>|<aside>|{})(?!\w)[ ,.:;!—–-]{{0,3}}){{0,4}}",
    "work": _REQUEST + r"(?:{})(?!\w)",
    "lasting": r"(?:{})(?!\w)",
    "habit": r"\b(?:{})(?!\w)",
    "passing": r"\b(?:{})(?!\w)",
    "to_you": r"(?:{})(?!\w)",
    "saved": r"\b(?:{})(?!\w)",
    "shall_i_save": r"\b(?:{})(?!\w)",
}
_CLAUSE_BREAK = re.compile(r"(?:^|[.!?;:,(\n…—–¡-]) ?$")
_SENTENCE_BREAK = re.compile(r"(?<=[.!?;])\s|\n")
_COLON = re.compile("[:：]")
_LONGEST_OPENING = 80
_LONGEST_FOLDED = 500
_LONGEST_AFTERTHOUGHT = 60
_MOST_WORDS_IN_A_REFERENCE = 16


@dataclass(frozen=True)
class Shortcut:
    pin: bool
    text: str
    is_for_the_team: bool = False


def compile_patterns() -> None:
    for name in _TEMPLATES:
        pattern(name)


@cache
def _lists() -> dict[str, list[str]]:
    merged: dict[str, list[str]] = {}
    for language in word_lists.LANGUAGES:
        for name, patterns in word_lists.read("intent/words", language).items():
            merged.setdefault(name, []).extend(patterns)
    return merged


@cache
def pattern(name: str) -> re.Pattern[str]:
    source = _TEMPLATES[name].format(word_lists.unaccented("|".join(_lists()[name])))
    for part in ("polite", "henceforth", "hesitation", "could_you", "statement", "aside"):
        source = source.replace(f"<{part}>", "|".join(_lists()[part]))
    return re.compile(source.replace("<start>", _START).replace("<end>", _END))


def asks_to_remember(message: str) -> bool:
    return _has_save_request(_effective_text(message))


def asks_to_pin(message: str) -> bool:
    return _has_pin_request(_effective_text(message))


def asks_to_change(message: str) -> bool:
    words = _effective_text(message)
    return _has_save_request(words) or bool(pattern("change").search(words))


def names_a_change(message: str) -> bool:
    """Whether the message says to correct or forget something, and not only to remember."""
    return bool(pattern("change").search(_effective_text(message)))


def refers_back(message: str) -> bool:
    """Whether the request refers to the previous message, as in "pin that"."""
    words = _effective_text(message)
    return len(words.split()) <= _MOST_WORDS_IN_A_REFERENCE and bool(pattern("back").search(words))


def shortcut_in(message: str) -> Shortcut | None:
    """Returns the text after an opening such as "remember:" or "pin this:", unless it is withdrawn."""
    message = message.strip()
    if team := pattern("team_shortcut").match(folded(message[:_LONGEST_OPENING])):
        text = rest_after(message, len(team[0].rstrip()))
        is_a_question = text.endswith("?") and not _COLON.search(team[0])
        return None if is_withdrawn(text) or is_a_question else Shortcut(False, text, is_for_the_team=True)
    if not (colon := _COLON.search(message, 0, _LONGEST_OPENING)):
        return None
    opening, text = folded(message[: colon.start()]).lstrip("¡"), message[colon.end() :].strip()
    pin = bool(pattern("pin_shortcut").fullmatch(opening))
    if not pin and not pattern("shortcut").fullmatch(opening):
        return None
    return None if is_withdrawn(text) else Shortcut(pin, text)


def rest_after(message: str, folded_chars: int) -> str:
    """Returns the message as it was typed, after the part that has this length once it is folded."""
    ends = range(min(len(message), _LONGEST_FOLDED) + 1)
    return message[next((end for end in ends if len(folded(message[:end])) >= folded_chars), 0) :].strip()


def is_withdrawn(message: str) -> bool:
    """Whether the message ends by withdrawing its request, as with "no wait, never mind"."""
    words = folded(unquoted_text(message))
    withdrawn_at = _withdrawn_at(words)
    return bool(withdrawn_at) and len(words) - withdrawn_at <= _LONGEST_AFTERTHOUGHT


def asks_for_a_reminder(message: str) -> bool:
    words = _effective_text(message)
    return bool(pattern("reminder").search(words) and pattern("time").search(words))


def mentions_reminding(message: str) -> bool:
    return bool(pattern("reminder").search(_effective_text(message)))


def _has_save_request(words: str) -> bool:
    return bool(pattern("keep").search(words)) or _has_pin_request(words) or _reminds_without_a_time(words)


def _has_pin_request(words: str) -> bool:
    opening, colon, _ = words[:_LONGEST_OPENING].partition(":")
    if colon and pattern("pin_shortcut").fullmatch(opening.strip()):
        return True
    if pattern("pin").search(words):
        return True
    if colon and pattern("shortcut").fullmatch(opening.strip()):
        return False
    return bool(pattern("rule").search(pattern("not_a_rule").sub(GAP, words)))


def _reminds_without_a_time(words: str) -> bool:
    sentences = _SENTENCE_BREAK.split(words)
    return any(pattern("reminder").search(one) and not pattern("time").search(one) for one in sentences)


def _effective_text(message: str) -> str:
    """Returns the unquoted text after the last withdrawal, without phrases that only look like a request."""
    words = folded(unquoted_text(message))
    return pattern("not_asking").sub(GAP, words[_withdrawn_at(words) :].lstrip(" ,.;:!"))


def _withdrawn_at(words: str) -> int:
    """Returns the position at which the last withdrawal ends, or 0 if there is none."""
    end = 0
    for found in pattern("withdrawal").finditer(words):
        before = words[max(0, found.start() - 20) : found.start()]
        closes_the_message = len(words) - found.end() <= 3
        is_content = pattern("mention").search(before) or pattern("ambiguous").fullmatch(found[0])
        if _CLAUSE_BREAK.search(before) or (closes_the_message and not is_content):
            end = found.end()
    return end
