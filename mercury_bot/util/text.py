"""Text helpers: Unicode clean-up, truncation and Markdown escaping."""

import json
import re
import unicodedata
from itertools import pairwise
from typing import Literal

import regex

BLANK = "[…]"
"""The placeholder that replaces a secret or erased words."""
_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
# These characters need escaping in Markdown. An underscore inside a word does not.
_MARKUP = re.compile(r"[\\`*\[\]<>~|]|(?<![^\W_])_|_(?![^\W_])|&(?=#?\w+;)")

# This includes the two halfwidth Japanese sound marks, which are letters that decompose into marks.
_MARK = r"[\p{M}\uff9e\uff9f]"
# No language needs more than 30 marks in a row (Unicode Standard Annex 15, "Stream-Safe Text Format").
_LONG_RUN_OF_MARKS = regex.compile(rf"{_MARK}{{30}}(?={_MARK})")


def normalized(form: Literal["NFC", "NFD", "NFKD"], text: str) -> str:
    """Use this in place of `unicodedata.normalize`, which takes quadratic time to sort a run of marks.

    A run is sorted 30 marks at a time, so the result differs only in the order within a longer one.
    """
    if text.isascii():
        return text
    cuts = (0, *(run.end() for run in _LONG_RUN_OF_MARKS.finditer(text)), len(text))
    return "".join(unicodedata.normalize(form, text[start:end]) for start, end in pairwise(cuts))


def has_long_run_of_marks(text: str) -> bool:
    """Checks for text that would take quadratic time in a library that normalises it."""
    return bool(_LONG_RUN_OF_MARKS.search(text))


def find_unstorable(text: str) -> str | None:
    """Describes the character that makes `text` invalid in UTF-8 or in a SQL column, or returns None."""
    if found := _UNSTORABLE.search(text):
        return "a NUL character" if found[0] == "\x00" else "a lone surrogate"
    return None


def sanitize(text: str) -> str:
    """Makes text safe to store: joins surrogate pairs, and replaces NULs and lone surrogates."""
    if not _UNSTORABLE.search(text):
        return text
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace").replace("\x00", "\ufffd")


def shorten(text: str, limit: int) -> str:
    """Truncates text for people to read: returns the first `limit` characters and an ellipsis."""
    return text if len(text) <= limit else text[:limit] + "…"


def one_line(text: str) -> str:
    return " ".join(text.split())


def excerpt(text: str, limit: int) -> str:
    """Returns the start of the text on one line. The cost does not grow with the text's length."""
    return shorten(one_line(text[: 4 * limit]), limit)


def clip(text: str, limit: int) -> str:
    """Truncates text for a model to `limit` characters, including a marker that says how much was cut."""
    if len(text) <= limit:
        return text
    marker = "… [{} more characters not shown]"
    kept = limit - len(marker.format(len(text)))
    if kept <= 0:
        return (text[: limit - 1] + "…") if limit > 0 else ""
    return text[:kept] + marker.format(len(text) - kept)


def indented_json(value: object, limit: int) -> str | None:
    """Returns indented JSON, or None as soon as it exceeds `limit`, because deep nesting is costly."""
    text = ""
    for piece in json.JSONEncoder(ensure_ascii=False, indent=2).iterencode(value):
        text += piece
        if len(text) > limit:
            return None
    return text


def escape_markdown(text: str) -> str:
    """Escapes text so that it appears unchanged inside a line of Markdown."""
    return _MARKUP.sub(lambda found: f"\\{found[0]}", text)


def fenced_code(code: str, language: str = "") -> str:
    """Wraps text in a Markdown code block whose fence is longer than any run of backticks in the text."""
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", code)), default=0))
    return "\n".join((fence + language, code.strip("\n"), fence))


def paragraphs(*blocks: str) -> str:
    """Joins blocks with blank lines, because Markdown treats the line after a quote as part of the quote."""
    return "\n\n".join(filter(None, map(str.strip, blocks)))
