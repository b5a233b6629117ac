"""Odd text is read correctly, and within limits. `benchmarks/odd_text.py` measures what it costs."""

import io
import json
import re
import sys
import threading
import unicodedata
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from mercury_bot.channels.chat.markdown import DISCORD, render
from mercury_bot.channels.chat.markdown.parser import tokens_of
from mercury_bot.channels.chat.quoting import as_markdown
from mercury_bot.channels.terminal.views import MAX_STYLED_CHARS, MarkdownView
from rich.console import Console

from mercury_bot.conversations import Entry, History
from mercury_bot.conversations.history import exchanges_of
from mercury_bot.i18n import Catalog, UserError
from mercury_bot.memory.conflicts import ConflictIndex
from mercury_bot.memory.intent import off_the_loop
from mercury_bot.memory.intent_check import rule_in, span_in
from mercury_bot.memory.pages import markdown
from mercury_bot.memory.space_settings import setting_named
from mercury_bot.models.tool_call_parser import read_calls
from mercury_bot.plugins import ToolError
from mercury_bot.search.tokenizer import fold
from mercury_bot.tools.web.fetch import page_url
from mercury_bot.util.text import indented_json, normalized
from mercury_bot.wiki.search import search

ROOT = Path(__file__).parent.parent
FORMS = ("NFC", "NFD", "NFKD")
# The second sorts before the first, which is the worst order for normalising.
MARKS = "\u0301\u0316"


def test_only_one_function_calls_the_quadratic_normaliser():
    call = re.compile(r"unicodedata\.(?:is_)?normalize|from unicodedata import")
    files = (file for folder in ("mercury_bot", "channels") for file in (ROOT / folder).rglob("*.py"))
    assert [file for file in files if call.search(file.read_text())] == [ROOT / "mercury_bot/util/text.py"]


def test_a_run_of_any_characters_that_decompose_into_marks_is_sorted_in_pieces():
    """U+0334 sorts before U+0345 and most other marks, so it stays last only if the run is cut before it."""
    candidates = (chr(code) for code in range(sys.maxunicode + 1) if not 0x20000 <= code < 0xE0000)
    for character in filter(
        lambda one: unicodedata.combining(one) or unicodedata.decomposition(one), candidates
    ):
        decomposed = unicodedata.normalize("NFKD", character)
        if unicodedata.combining(decomposed[0]):
            first, second = "\u0345" + character * 29, "\u0334"
            expected = unicodedata.normalize("NFKD", first) + second
            assert normalized("NFKD", first + second) == expected, ascii(character)


@settings(max_examples=50, derandomize=True)
@given(st.text("ae é각\u1100\u1161\u11a8ｶﾞ\u0f73ﬁ" + MARKS, max_size=30), st.sampled_from(FORMS))
def test_ordinary_text_is_normalised_as_unicode_says(text, form):
    assert normalized(form, f"{text}.{text}") == unicodedata.normalize(form, f"{text}.{text}")


@pytest.mark.parametrize("form", FORMS)
def test_a_long_run_of_marks_keeps_its_meaning(form):
    text = "e" + MARKS * 100 + " é"
    assert unicodedata.normalize(form, normalized(form, text)) == unicodedata.normalize(form, text)


def test_words_are_found_beside_a_long_run_of_marks():
    text = f"Cafe{MARKS * 5000} cre\u0300me"
    assert fold(text) == "cafe creme"
    assert [match.line for match in search("crème$", [("a.md", f"no\n{text}")]).matches] == [2]


def test_a_large_pattern_reads_only_the_start_of_a_long_line_and_says_so():
    line = "x" * 200_000 + " needle"
    plain, large = (search(pattern, [("a.md", line)]) for pattern in ("needle", r"needle|\pN{5}|x$"))
    assert (len(plain.matches), plain.truncated) == (1, False)
    assert (len(large.matches), large.truncated) == (0, True)


@pytest.mark.parametrize(
    "markdown",
    [
        "> # a\nb\n" * 200,
        ">" * 30 + "a\n" + "b\n" * 100,
        "|a" * 50 + "\n" + "|-" * 50 + "\n" + "a\n" * 50,
        "![" + "*" * 600 + "a" + "*" * 600 + "](b)",
        "[" * 1000,
    ],
    ids=["quotes read again", "lazy lines", "unwritten cells", "deep in an image", "open brackets"],
)
def test_markdown_beyond_the_limits_is_shown_whole_as_code(markdown):
    assert tokens_of(markdown) is None
    assert [part.markup for part in render(markdown, DISCORD)] == [f"```\n{markdown}\n```"]


@pytest.mark.parametrize(
    "markdown",
    [
        "> # a\n> b\n\nc\n\n" * 100,
        "> > > a\n" * 100,
        "- a\n  > b\n" * 100,
        "|a" * 20 + "|\n" + "|-" * 20 + "|\n" + ("|" * 21 + "\n") * 20,
        "|a|b|c|d|e|\n|-|-|-|-|-|\n" + "| heading |\n" * 50,
        "[![a *b*](c)](d) [[1, 2], [3, [4]]] " * 200,
        "It holds in [0, 1), and **only** there. " * 100,
    ],
    ids=[
        "quotes",
        "nested quotes",
        "quotes in a list",
        "empty cells",
        "short rows",
        "nested links",
        "intervals",
    ],
)
def test_dense_markdown_is_within_the_limits(markdown):
    assert tokens_of(markdown)


def test_the_terminal_shows_the_end_of_a_very_long_block_and_then_all_of_it():
    console, lines = Console(file=io.StringIO(), width=120, height=5), [f"{n:099}" for n in range(220)]
    view = MarkdownView(console, Catalog("en"))
    for line in ("```python", *lines):
        view.write(line + "\n")
    assert sum(map(len, lines)) > MAX_STYLED_CHARS
    with console.capture() as drawn:
        console.print(view.unsettled())
    assert drawn.get().split()[-1] == lines[-1]
    with view:
        pass
    assert console.file.getvalue().split()[-len(lines) :] == lines


def test_many_code_blocks_on_one_line_are_each_marked():
    assert as_markdown("```a``` " * 500) == "`a` " * 500
    assert as_markdown("` " + "```a``` " * 500) == "`" + "\n\n```\na\n```" * 500 + "\n "


@pytest.mark.parametrize(
    ("message", "text", "span"),
    [
        ("a " * 5000 + "B!", "a " * 1000 + "b", "a " * 1000 + "B!"),
        ("a " * 5000, "a " * 1000 + "b", None),
        ("aha ha  ha", "ha ha", "ha  ha"),
        ("İİ \n in İzmir’s ΟΔΟΣ. ", "izmir's οδος", "İzmir’s ΟΔΟΣ."),
        ("société", "été", None),
    ],
    ids=["repeats", "nearly repeats", "overlaps", "odd capitals", "inside a word"],
)
def test_the_persons_own_words_are_found_in_repetitive_text(message, text, span):
    assert span_in([message], text) == span


def test_a_rule_is_widened_in_the_message_as_it_was_typed():
    assert rule_in(["İ  said.\n\nPin this:  never   use Emoji here"], "use emoji") == "never   use Emoji here"


def test_a_fact_of_hundreds_of_words_is_still_compared():
    words = " ".join(f"{a}{b}xq" for a in "bcdfghjklm" for b in "bcdfghjklmnpqrstvwxz")
    claims = ConflictIndex()
    claims.put("old", f"The box has 1 {words}")
    assert claims.contradicted(f"The box has 2 {words}") == ["old"]


async def test_only_a_long_text_is_read_on_a_thread():
    threads = [await off_the_loop(lambda _: threading.current_thread(), "a" * size) for size in (100, 10_000)]
    assert [thread is threading.current_thread() for thread in threads] == [True, False]


def test_an_overlong_address_is_refused_but_a_long_fragment_is_dropped():
    with pytest.raises(ToolError):
        page_url(f"http://a{MARKS * 5000}.example/")
    assert str(page_url("http://example.com/a#" + "b" * 10_000)) == "http://example.com/a"


def test_json_is_indented_only_up_to_the_limit():
    value = {"é": [1, {"b": None}]}
    whole = json.dumps(value, ensure_ascii=False, indent=2)
    assert [indented_json(value, len(whole) - short) for short in (0, 1)] == [whole, None]
    assert indented_json([*range(100), object()], 100) is None  # the object would raise if it were reached


@pytest.mark.parametrize("costly", [MARKS * 100, "{a}" * 10_000], ids=["marks", "length"])
def test_a_call_in_python_notation_that_could_be_slow_to_parse_is_broken_but_json_is_read(costly):
    written = [
        f"recall(query='{costly}')",
        f"recall {{'query': '{costly}'}}",
        f'recall {{"query": "{costly}"}}',
    ]
    calls = [read_calls(text, {}, tagged=True)[0][0] for text in written]
    assert [call.arguments for call in calls] == [None, None, {"query": costly}]


def test_a_long_name_is_no_setting():
    with pytest.raises(UserError, match=r"There is no setting A{60}…"):
        setting_named("A" * 100_000)


def test_a_deeply_indented_line_is_a_fact():
    assert [fact.text for fact in markdown.facts_in(markdown.parse(" " * 100_000 + "Tea", "a.md", 0))] == [
        "Tea"
    ]


def test_many_answers_in_a_row_are_one_message():
    entries = [Entry("user", "Count", 0), *(Entry("assistant", str(n), 0, model="m") for n in range(500))]
    (exchange,) = exchanges_of(enumerate(entries, 1))
    _, answer = History(exchanges=[exchange]).messages([])
    assert (exchange.through, answer.content) == (501, "\n\n".join(map(str, range(500))))
