"""Reads speech that has no asking words: a fact or a rule in passing, a bare "yes", a model's false claim.

Nothing here leads to a write. At most it leads to an offer, or answers one.
"""

import re
from functools import cache

from mercury_bot.memory import word_lists
from mercury_bot.memory.intent.quoted_text import GAP, unquoted_text
from mercury_bot.memory.intent.request_detection import (
    asks_to_change,
    asks_to_pin,
    is_withdrawn,
    mentions_reminding,
    pattern,
)
from mercury_bot.memory.intent.request_extraction import (
    LONGEST_REQUEST,
    fact_to_remember,
    rest_after,
    sentences_of,
)
from mercury_bot.memory.word_lists import folded
from mercury_bot.search.tokenizer import keywords

LONGEST_REPLY = 40
# A claim to have saved opens or closes an answer. In the middle it is more likely part of a draft.
EDGE_CHARS = 300
_PUNCTUATION = re.compile(r"[ ,.!¡。、！，،]+")
_QUESTION_MARK = re.compile("[?？؟¿]")
_NUMBER_OR_NAME = re.compile(r"\d|[a-z,] [A-Z]\w")
_WORDS_BEFORE_A_VERB = 4


@cache
def replies() -> dict[str, bool]:
    lists = word_lists.read("intent/words", "replies")

    def phrases(name: str) -> list[str]:
        return [_plain(each) for line in lists[name] for each in line.split("|")]

    return {
        f"{reply} {ending}".strip(): name == "yes"
        for name in ("yes", "no")
        for reply in phrases(name)
        for ending in ("", *phrases("thanks"), *(phrases("do_it") if name == "yes" else ()))
    } | dict.fromkeys(phrases("do_it"), True)


def yes_or_no(message: str) -> bool | None:
    """Returns True for a bare "yes", False for a bare "no", and None for any other message."""
    return replies().get(_plain(message)) if len(message) <= LONGEST_REPLY else None


def claims_to_have_saved(answer: str) -> bool:
    return bool(pattern("saved").search(_edges(answer)))


def offers_to_save(answer: str) -> bool:
    return bool(pattern("shall_i_save").search(_edges(answer)))


def may_tell_something(message: str) -> bool:
    """Whether the message is more than questions and requests for work."""
    return asks_to_change(message) or bool(_told_sentences(unquoted_text(message)))


def statement_in(message: str) -> str | None:
    """Returns what the message tells, in the person's words, without its questions, requests and lead-in."""
    if len(message) > LONGEST_REQUEST or is_withdrawn(message):
        return None
    if fact := fact_to_remember(message):
        return fact
    told = [each for each in _told_sentences(unquoted_text(message)) if GAP not in each]
    facts = [each for each in told if _is_a_statement(each)] or [
        each for each in told if len(keywords(each)) > 1
    ]
    text = " ".join(each for each in facts if not pattern("reference").match(folded(each)))
    return text or None


def lasting_fact_in(message: str) -> str | None:
    """Returns a statement that is worth keeping by its form alone, such as "FYI, …" or "I live in …"."""
    if not (text := statement_in(message)) or mentions_reminding(message):
        return None
    words = folded(text)
    if pattern("lasting").match(words) or (pattern("aside").match(folded(message)) and _is_a_statement(text)):
        return text
    is_specific = pattern("habit").search(words) or _NUMBER_OR_NAME.search(text)
    return text if _is_a_statement(text) and is_specific and not pattern("passing").search(words) else None


def standing_rule_in(message: str) -> str | None:
    """Returns a sentence that tells Mercury how to behave from now on, such as "Always answer in Italian"."""
    if len(message) > LONGEST_REQUEST or is_withdrawn(message) or mentions_reminding(message):
        return None
    for sentence in sentences_of(message):
        words = folded(unquoted_text(sentence))
        is_own = words and words in folded(unquoted_text(message))
        is_for_ever = pattern("henceforth").search(words) or (
            pattern("rule").match(words) and asks_to_pin(sentence)
        )
        order = pattern("henceforth").sub("", words).strip(" ,:.!")
        order = order[_end_of("lead_in", order) :].lstrip()
        if not (is_own and is_for_ever and order):
            continue
        start = " ".join(order.split()[:_WORDS_BEFORE_A_VERB]) + " "
        is_about_a_fact = pattern("statement").match(start) or pattern("keep").match(start)
        if pattern("to_you").match(order) or not (is_about_a_fact or _QUESTION_MARK.search(sentence)):
            return sentence
    return None


def _told_sentences(text: str) -> list[str]:
    told = []
    for sentence in sentences_of(text):
        words = folded(sentence)
        rest = rest_after(sentence, end := _end_of("lead_in", words))
        if rest and not (
            _QUESTION_MARK.search(rest) or any(map(pattern("work").match, (words, folded(rest))))
        ):
            # In "just got a puppy" and "no problem", the first word is not a lead-in.
            told.append(rest if _is_a_statement(rest) or not words[:end][-1:].isalpha() else sentence)
    return told


def _is_a_statement(sentence: str) -> bool:
    words = folded(sentence)
    return bool(pattern("statement").match(words) or pattern("lasting").match(words))


def _end_of(name: str, words: str) -> int:
    return len(found[0].rstrip()) if (found := pattern(name).match(words)) else 0


def _edges(answer: str) -> str:
    edges = answer if len(answer) <= 2 * EDGE_CHARS else f"{answer[:EDGE_CHARS]}\n{answer[-EDGE_CHARS:]}"
    return folded(unquoted_text(edges.replace("*", "")))


def _plain(text: str) -> str:
    return _PUNCTUATION.sub(" ", folded(text)).strip()
