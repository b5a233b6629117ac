"""Detects by rules, in six languages, what a message asks for. Start with `request_detection.py`."""

import asyncio
from collections.abc import Callable
from typing import TypeVar

from mercury_bot.memory.intent.passing_corrections import closest_fact, corrected, possible_correction_in
from mercury_bot.memory.intent.plain_speech import (
    claims_to_have_saved,
    lasting_fact_in,
    may_tell_something,
    offers_to_save,
    replies,
    standing_rule_in,
    statement_in,
    yes_or_no,
)
from mercury_bot.memory.intent.quoted_text import unquoted_text
from mercury_bot.memory.intent.request_detection import (
    Shortcut,
    asks_for_a_reminder,
    asks_to_change,
    asks_to_pin,
    asks_to_remember,
    compile_patterns,
    mentions_reminding,
    names_a_change,
    refers_back,
    shortcut_in,
)
from mercury_bot.memory.intent.request_extraction import (
    fact_to_remember,
    may_be_a_question,
    names_a_reminder,
    reminder_to_cancel,
    reminder_to_set,
    sentences_of,
    thing_to_cancel,
    words_in,
)
from mercury_bot.memory.intent.secret_detection import looks_secret
from mercury_bot.memory.intent.small_talk import is_small_talk

T = TypeVar("T")
# Matching a text of this length takes about as long as handing it to a thread.
_LONGEST_ON_THE_LOOP = 1000


async def off_the_loop(read: Callable[[str], T], text: str) -> T:
    """Calls `read`, on a thread if the text is long enough to hold up the event loop."""
    return read(text) if len(text) <= _LONGEST_ON_THE_LOOP else await asyncio.to_thread(read, text)


def load() -> None:
    """Reads the word lists and compiles their patterns at start-up, so that no turn has to. This blocks."""
    compile_patterns()
    replies()
