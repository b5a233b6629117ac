"""A page of facts: one bullet each, with what Mercury knows of it in a comment.

Reading is generous, since people edit these by hand: any line that is not plainly something else is a fact.
"""

import hashlib
import html
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from datetime import datetime
from typing import Any
from urllib.parse import quote, unquote

from mercury_bot import clock
from mercury_bot.library.fact import End, Fact, Grade, Source
from mercury_bot.text import mend

Block = str | Fact
HISTORY_HEADING = "## No longer current"

_BULLET = re.compile(r"\s*(?:[-*+•–]|[0-9]{1,4}[.)])\s+")
_NOT_A_FACT = re.compile(r"\s*(?:#{1,6}(?:\s.*)?|(?:```|~~~)\w*|[-*_=+|:\s]*)")
_FRONT_MATTER_KEY = re.compile(r"[a-z_-]+:(?:\s.*)?")
_NOTES = re.compile(r"<!--\s*((?:key|seq)=[^<>]*?)(?:-->|$)")
_NEEDS_ESCAPING = re.compile(r"<(?=br>|!--)|&(?=lt;|amp;|#13;)|\r")
_ESCAPED = re.compile(r"&(?:lt|amp|#13);")
_KEY = re.compile(r"[0-9a-f]{12}")


def _key(text: str) -> str:
    if not _KEY.fullmatch(text):
        raise ValueError(text)
    return text


def _count(text: str) -> int:
    if not 0 <= (number := int(text)) < 2**48:
        raise ValueError(text)
    return number


def _moment(text: str) -> int:
    return clock.of(datetime.fromisoformat(text))


def _source(text: str) -> Source:
    conversation_id, first, last = map(_count, text.split("."))
    return Source(conversation_id, first, last)


# By its name in a comment: the field, how to read it and how to write it.
_FIELDS: dict[str, tuple[str, Callable[[str], Any], Callable[[Any], str]]] = {
    "seq": ("number", _count, str),
    "key": ("key", _key, str),
    "at": ("at", _moment, clock.iso),
    "draft": ("draft", _count, str),
    "grade": ("grade", Grade, str),
    "by": ("by", str, str),
    "speaker": ("speaker", str, str),
    "session": ("session", _key, str),
    "source": ("source", _source, lambda source: ".".join(map(str, source))),
    "ruling": ("ruling", _key, str),
    "topic": ("topic", str, str),
    "end": ("end", End, str),
    "successor": ("successor", _key, str),
    "sovereign": ("sovereign", lambda text: text == "yes", lambda _: "yes"),
}


def key_from(*parts: str) -> str:
    """For a fact that has no key of its own yet, so that every process gives it the same."""
    return hashlib.sha256("\n".join(parts).encode()).hexdigest()[:12]


def parse(text: str, path: str, modified_at: int) -> list[Block]:
    lines = mend(text).rstrip().split("\n")
    start = _front_matter_length(lines)
    blocks: list[Block] = [*lines[:start]]
    for item in _items(lines[start:]):
        if item.strip() != HISTORY_HEADING:
            blocks.append(_fact(item, path, modified_at) or item)
    return blocks


def render(blocks: Iterable[Block]) -> str:
    blocks = list(blocks)
    current = [_line(block) for block in blocks if isinstance(block, str) or block.is_live]
    history = [_line(block) for block in blocks if isinstance(block, Fact) and not block.is_live]
    text = "\n".join(current).rstrip() + ("\n".join(["\n", HISTORY_HEADING, "", *history]) if history else "")
    return re.sub(r"\n{3,}", "\n\n", text) + "\n"


def facts_in(blocks: Iterable[Block]) -> list[Fact]:
    return [block for block in blocks if isinstance(block, Fact)]


def _front_matter_length(lines: list[str]) -> int:
    """Only keys count, so front matter that is never closed swallows no fact."""
    if lines[0].strip() != "---":
        return 0
    return next(
        (n for n, line in enumerate(lines) if n and not _FRONT_MATTER_KEY.fullmatch(line)), len(lines)
    )


def _items(lines: list[str]) -> Iterator[str]:
    """Joins the lines of a bullet that an editor has wrapped."""
    wrapped: list[str] = []
    for line in lines:
        goes_on = line[:1].isspace() and line.strip() and not _BULLET.match(line)
        if wrapped and not (goes_on and "-->" not in wrapped[-1]):
            yield " ".join(wrapped)
            wrapped = []
        if wrapped or _BULLET.match(line):
            wrapped.append(line.strip())
        else:
            yield line
    if wrapped:
        yield " ".join(wrapped)


def _fact(item: str, path: str, modified_at: int) -> Fact | None:
    notes, bullet, bare = _NOTES.search(item), _BULLET.match(item), item.strip()
    is_a_comment = bare.startswith("<!--") and bare.endswith("-->")
    if not (notes or bullet) and (is_a_comment or _NOT_A_FACT.fullmatch(item)):
        return None
    start = bullet.end() if bullet else 0
    pieces = (item[start : notes.start()], item[notes.end() :]) if notes else (item[start:],)
    written = " ".join(filter(None, map(str.strip, pieces))).replace("<br>", "\n")
    if not (text := _ESCAPED.sub(lambda found: html.unescape(found[0]), written).strip()):
        return None
    fields: dict[str, Any] = {"at": modified_at}
    for pair in notes[1].split() if notes else ():
        name, _, value = pair.partition("=")
        with suppress(KeyError, ValueError):
            field, read, _ = _FIELDS[name]
            fields[field] = read(mend(unquote(value)))
    return Fact(fields.pop("key", None) or key_from(path, text), text, page=path, **fields)


def _line(block: Block) -> str:
    if isinstance(block, str):
        return block
    escapes = {"<": "&lt;", "&": "&amp;", "\r": "&#13;"}
    text = _NEEDS_ESCAPING.sub(lambda found: escapes[found[0]], block.text).replace("\n", "<br>")
    notes = (
        f"{name}={quote(write(value), safe=':/@')}"
        for name, (field, _, write) in _FIELDS.items()
        if (value := getattr(block, field)) is not None and value is not False
    )
    return f"- {text} <!-- {' '.join(notes)} -->"
