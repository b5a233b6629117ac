"""Parses and renders a Markdown page of facts: one bullet each, with its metadata in an HTML comment.

People edit these pages by hand, so parsing is lenient: any line that is not clearly something else is a fact.
"""

import hashlib
import html
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from itertools import groupby
from typing import Any
from urllib.parse import quote, unquote

from mercury_bot.memory.pages.fact import EndReason, Fact, Grade, Source
from mercury_bot.util import clock
from mercury_bot.util.text import sanitize

Block = str | Fact
HISTORY_HEADING = "## No longer current"

_BULLET = re.compile(r"\s*(?:[-*+•–]|[0-9]{1,4}[.)])\s+")
_NOT_A_FACT = re.compile(r"\s*+(?:#{1,6}(?:\s.*)?|(?:```|~~~)\w*|[-*_=+|:\s]*)")
_FRONT_MATTER_KEY = re.compile(r"[a-z_-]+:(?:\s.*)?")
_TABLE_RULE = re.compile(r"\s*\|[-:| ]+")
_METADATA = re.compile(r"<!--\s*((?:key|seq)=[^<>]*?)(?:-->|$)")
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


def _timestamp(text: str) -> int:
    if not 0 <= (moment := clock.of(datetime.fromisoformat(text))) < clock.LATEST:
        raise ValueError(text)
    return moment


def _sources(text: str) -> tuple[Source, ...]:
    pairs = (each.partition(".") for each in text.split("/"))
    return tuple(Source(_count(conversation_id), _count(position)) for conversation_id, _, position in pairs)


# Maps each name in a metadata comment to the `Fact` field, its parser and its formatter.
_FIELDS: dict[str, tuple[str, Callable[[str], Any], Callable[[Any], str]]] = {
    "seq": ("number", _count, str),
    "key": ("key", _key, str),
    "at": ("at", _timestamp, clock.iso),
    "draft": ("draft", _count, str),
    "grade": ("grade", Grade, str),
    "by": ("by", str, str),
    "pinned_by": ("pinned_by", str, str),
    "speaker": ("speaker", str, str),
    "session": ("session", _key, str),
    "asked": ("sources", _sources, lambda sources: "/".join(f"{a}.{b}" for a, b in sources)),
    "ruling": ("ruling", _key, str),
    "topic": ("topic", str, str),
    "end": ("end", EndReason, str),
    "successor": ("successor", _key, str),
    "sovereign": ("sovereign", lambda text: text == "yes", lambda _: "yes"),
}


def key_from(*parts: str) -> str:
    """Derives a key for a fact that has none yet, so that every process computes the same one."""
    return hashlib.sha256("\n".join(parts).encode()).hexdigest()[:12]


def parse(text: str, path: str, modified_at: int) -> list[Block]:
    lines = sanitize(text).rstrip().split("\n")
    # The history heading counts only if all metadata is gone. Otherwise a bare bullet below it is new.
    blocks, end, goes_by_heading = list[Block](), None, not _METADATA.search(text)
    non_facts = _non_fact_lines(lines)
    for is_non_fact, run in groupby(enumerate(lines), key=lambda pair: pair[0] in non_facts):
        run_of_lines = [line for _, line in run]
        for item in run_of_lines if is_non_fact else _unwrapped(run_of_lines):
            if item.strip() == HISTORY_HEADING:
                end = EndReason.RETRACTED if goes_by_heading else None
            elif fact := None if is_non_fact else _fact(item, path, modified_at):
                blocks.append(replace(fact, end=end) if end else fact)
            else:
                blocks.append(item)
    return blocks


def render(blocks: Iterable[Block]) -> str:
    blocks = list(blocks)
    current = [_line(block) for block in blocks if isinstance(block, str) or block.is_live]
    history = [_line(block) for block in blocks if isinstance(block, Fact) and not block.is_live]
    text = "\n".join(current).rstrip() + ("\n".join(["\n", HISTORY_HEADING, "", *history]) if history else "")
    return re.sub(r"\n{3,}", "\n\n", text) + "\n"


def facts_in(blocks: Iterable[Block]) -> list[Fact]:
    return [block for block in blocks if isinstance(block, Fact)]


def _non_fact_lines(lines: list[str]) -> set[int]:
    """Finds the lines of front matter, comments and table headers. An unclosed block hides no facts."""
    non_facts, opened = set[int](), None
    if lines[0].strip() == "---":
        keys = next(
            (n for n, line in enumerate(lines) if n and not _FRONT_MATTER_KEY.fullmatch(line)), len(lines)
        )
        stop = next(
            (n for n, line in enumerate(lines) if n and (line.strip() in ("---", "") or "<!--" in line)), 0
        )
        is_closed = (
            stop > 1 and lines[stop].strip() == "---" and ":" in lines[1] and not _BULLET.match(lines[1])
        )
        non_facts.update(range(stop if is_closed else keys))
    for number, line in enumerate(lines):
        if _METADATA.search(line):
            opened = None
        elif line.lstrip().startswith("<!--") and "-->" not in line:
            opened = number
        elif opened is not None and line.rstrip().endswith("-->"):
            non_facts.update(range(opened, number + 1))
            opened = None
        if number and _TABLE_RULE.fullmatch(line) and lines[number - 1].lstrip().startswith("|"):
            non_facts.add(number - 1)
    return non_facts


def _unwrapped(lines: list[str]) -> Iterator[str]:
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
    metadata, bullet, bare = _METADATA.search(item), _BULLET.match(item), item.strip()
    is_a_comment = bare.startswith("<!--") and bare.endswith("-->")
    if not (metadata or bullet) and (is_a_comment or _NOT_A_FACT.fullmatch(item)):
        return None
    start = bullet.end() if bullet else 0
    pieces = (item[start : metadata.start()], item[metadata.end() :]) if metadata else (item[start:],)
    written = " ".join(filter(None, map(str.strip, pieces))).replace("<br>", "\n")
    if not (text := _ESCAPED.sub(lambda found: html.unescape(found[0]), written).strip()):
        return None
    fields: dict[str, Any] = {"at": modified_at}
    for pair in metadata[1].split() if metadata else ():
        name, _, value = pair.partition("=")
        with suppress(KeyError, ValueError):
            field, read, _ = _FIELDS[name]
            fields[field] = read(sanitize(unquote(value)))
    return Fact(fields.pop("key", None) or key_from(path, text), text, page=path, **fields)


def _line(block: Block) -> str:
    if isinstance(block, str):
        return block
    escapes = {"<": "&lt;", "&": "&amp;", "\r": "&#13;"}
    text = _NEEDS_ESCAPING.sub(lambda found: escapes[found[0]], block.text).replace("\n", "<br>")
    metadata = (
        f"{name}={quote(write(value), safe=':/@')}"
        for name, (field, _, write) in _FIELDS.items()
        if (value := getattr(block, field)) not in (None, ()) and value is not False
    )
    return f"- {text} <!-- {' '.join(metadata)} -->"
