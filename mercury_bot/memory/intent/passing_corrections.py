"""Finds the fact that a remark such as "Actually it's 418" may correct, and rewords it by English rules.

The result is only ever offered, so the person sees it first.
"""

import re
from collections.abc import Sequence

from mercury_bot.memory.intent.plain_speech import statement_in
from mercury_bot.memory.intent.quoted_text import unquoted_text
from mercury_bot.search.tokenizer import word_starts

LONGEST_CORRECTION = 300
_TAKES_BACK = re.compile(
    r"(?:\w+,? )?(?:actually|sorry|oops|wait|no|nope|nah|correction|my bad|i meant?|(?:scratch|make) that)\b",
    re.I,
)
_HAS_CHANGED = re.compile(
    r"\b(?:moved?|changed?|switched|now|no longer|any ?more|these days|instead|new|actually|update)\b"
    r"|, not \w",
    re.I,
)
_NEW_VALUE = re.compile(r"\b(?:it.?s|it is|that.?s|make that|meant?) (?:actually |now )?([^,.!]{1,60})", re.I)
_OLD_VALUE = re.compile(r"\b(?:is|are) (.{1,60}?)\.?$")
_DAY = "(?i:(?:mon|tues|wednes|thurs|fri|satur|sun)days?)"
_KINDS_OF_VALUE = (
    re.compile(r"\b\w*\d\w*(?:[.:/-]\w+)*"),
    re.compile(rf"\b{_DAY}\b"),
    re.compile(rf"(?<=[\w,] )(?!{_DAY})[A-Z][^\W\d]+(?: [A-Z][^\W\d]+)*"),
)


def possible_correction_in(message: str) -> str:
    """Returns what a short message of the person's own tells, or nothing."""
    if len(message) > LONGEST_CORRECTION or unquoted_text(message) != message.strip():
        return ""
    return statement_in(message) or (message if _sounds_like_one(message) and "?" not in message else "")


def closest_fact(told: str, facts: Sequence[str], last_exchange: str) -> int | None:
    """Returns the index of the fact that shares most words with the remark, or else has just come up."""
    words, just_said = word_starts(told), word_starts(last_exchange)

    def closeness(index: int) -> tuple[int, bool]:
        known = word_starts(facts[index])
        return len(known & words), len(known & just_said) * 2 >= len(known)

    best = max(range(len(facts)), key=closeness, default=None)
    return best if best is not None and any(closeness(best)) else None


def corrected(fact: str, message: str) -> str | None:
    """Returns the fact's new text, if the message plainly corrects it."""
    if not (_sounds_like_one(message) and (told := possible_correction_in(message))):
        return None
    words = word_starts(told)
    shared = len(word_starts(fact) & words)
    if text := _with_new_values(fact, told):
        return text
    if not shared and (new := _NEW_VALUE.search(message)) and (old := _OLD_VALUE.search(fact)):
        return fact[: old.start(1)] + new[1].strip() + fact[old.end(1) :]
    return told if shared * 3 >= len(words) > shared > 0 else None


def _sounds_like_one(message: str) -> bool:
    return bool(_TAKES_BACK.match(message) or _HAS_CHANGED.search(message))


def _with_new_values(fact: str, told: str) -> str | None:
    """Puts each new number, day or name in the place of the old one, if it is clear which that is."""
    text = fact
    for kind in _KINDS_OF_VALUE:
        said, olds = kind.findall(told), list(kind.finditer(text))
        if not (new := [each for each in said if not word_starts(each) <= word_starts(fact)]):
            continue
        olds = olds if len(olds) == 1 else [each for each in olds if each[0] in said]
        if len(new) > 1 or len(olds) != 1:
            return None
        text = text[: olds[0].start()] + new[0] + text[olds[0].end() :]
    return text if text != fact else None
