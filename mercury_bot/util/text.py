"""Keeping text storable and inert, and cutting it visibly."""

import json
import re
import unicodedata
from itertools import pairwise
from typing import Literal

import regex

BLANK = "[…]"
"""Stands where a secret or erased words were."""
_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
# An underscore inside a word marks nothing up.
_MARKUP = re.compile(r"[\\`*\[\]<>~|]|(?<![^\W_])_|_(?![^\W_])|&(?=#?\w+;)")

# The two halfwidth sound marks are letters that decompose into marks.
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
    """For text that goes to a library which normalises it whole."""
    return bool(_LONG_RUN_OF_MARKS.search(text))


def flaw(text: str) -> str | None:
    """Names what would keep `text` out of UTF-8 or a SQL column."""
    if found := _UNSTORABLE.search(text):
        return "a NUL character" if found[0] == "\x00" else "a lone surrogate"
    return None


def mend(text: str) -> str:
    """For text that cannot be refused, such as a model's: joins surrogate pairs and replaces the rest."""
    if not _UNSTORABLE.search(text):
        return text
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace").replace("\x00", "\ufffd")


def shorten(text: str, limit: int) -> str:
    """For people: the first `limit` characters and an ellipsis."""
    return text if len(text) <= limit else text[:limit] + "…"


def one_line(text: str) -> str:
    return " ".join(text.split())


def excerpt(text: str, limit: int) -> str:
    """Its start on one line, at a cost that does not grow with its length."""
    return shorten(one_line(text[: 4 * limit]), limit)


def clip(text: str, limit: int) -> str:
    """For models: at most `limit` characters, ending in a marker that says how much is missing."""
    if len(text) <= limit:
        return text
    marker = "… [{} more characters not shown]"
    kept = limit - len(marker.format(len(text)))
    if kept <= 0:
        return (text[: limit - 1] + "…") if limit > 0 else ""
    return text[:kept] + marker.format(len(text) - kept)


def indented_json(value: object, limit: int) -> str | None:
    """None if it is longer than `limit`. It stops there, since indenting costs depth times length."""
    text = ""
    for piece in json.JSONEncoder(ensure_ascii=False, indent=2).iterencode(value):
        text += piece
        if len(text) > limit:
            return None
    return text


def literal(text: str) -> str:
    """Someone's words, escaped to stand inside a line of Markdown."""
    return _MARKUP.sub(lambda found: f"\\{found[0]}", text)


def fenced(code: str, language: str = "") -> str:
    """Someone's lines, as a block of Markdown that nothing in them can end."""
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", code)), default=0))
    return "\n".join((fence + language, code.strip("\n"), fence))


def paragraphs(*blocks: str) -> str:
    """With blank lines between, since Markdown takes the line after a quote to be part of it."""
    return "\n\n".join(filter(None, map(str.strip, blocks)))
