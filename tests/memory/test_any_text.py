import time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mercury_bot.memory import conflicts, intent
from mercury_bot.memory.conflicts.lexicon import lexicon


def read_every_way(text):
    for read in (
        intent.asks_to_change,
        intent.refers_back,
        intent.shortcut_in,
        intent.looks_secret,
    ):
        read(text)
    index = conflicts.ConflictIndex()
    index.put("same", text)
    assert index.contradicted(text) == []
    assert index.restated(text) == "same"
    index.contradicted(text[: len(text) // 2])
    index.remove("same")


WORDS = [word.replace("_", " ") for language in lexicon().languages.values() for word in language.meanings]
PIECES = st.sampled_from(WORDS) | st.sampled_from(
    ["1", "²", "9:30", "1.2.2020", ",", ":", "Ann", "'s", "is", "I"]
)


@settings(max_examples=100, deadline=None, database=None)
@given(st.text() | st.lists(PIECES, max_size=12).map(" ".join))
def test_no_text_breaks_anything(text):
    read_every_way(text)


@pytest.mark.parametrize(
    "unit", ["a", "“", " 'a", "`", "\u0301\u0316", "1.", "save ", "always ", "password for ", "\n"]
)
def test_long_repetitive_text_is_read_quickly(unit):
    started = time.process_time()
    read_every_way("remember: " + unit * (30_000 // len(unit)))
    assert time.process_time() - started < 2
