"""Splits an answer into messages. Blocks are cut before they are rendered, so each part is valid."""

import re
from bisect import bisect_left
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from mercury_bot.channel import sanitize

from .dialects import ZWSP, Dialect, disable_mentions
from .parser import Block, Run, parse, plain
from .permitted import Permitted

_ADDRESS_PART = re.compile(r":(?=//)|\.(?=\w)")


@dataclass(frozen=True)
class Part:
    markup: str
    plain: str
    """The text that is sent if the platform rejects the markup."""
    mentions: tuple[str, ...] = ()
    """The ids of the users whom the markup may notify."""

    def joined(self, other: "Part", separator: str = "\n\n") -> "Part":
        mentions = tuple(dict.fromkeys(self.mentions + other.mentions))
        return Part(self.markup + separator + other.markup, self.plain + separator + other.plain, mentions)


def render(markdown: str, dialect: Dialect, permitted: Permitted | None = None, spare: int = 0) -> list[Part]:
    """Returns one part per message. `spare` characters are left free in each, for text added later."""

    def write(block: Block) -> Part:
        # An app would make a link of an address in plain text.
        runs = [
            replace(run, text=_ADDRESS_PART.sub(rf"\g<0>{ZWSP}", run.text)) if run.is_inert else run
            for run in block.runs
        ]
        mentions = tuple(dict.fromkeys(run.mention for run in block.runs if run.mention))
        return Part(dialect.write(block), disable_mentions(plain(runs)), mentions)

    def fits(part: Part) -> bool:
        if dialect.max_entities and part.markup.count("</") >= dialect.max_entities:
            return False
        return max(dialect.size(part.markup), dialect.size(part.plain)) <= dialect.limit - spare

    parts: list[Part] = []
    for block in map((permitted or Permitted()).applied_to, parse(sanitize(markdown))):
        for piece in _pieces(block, dialect.limit, lambda candidate: fits(write(candidate))):
            part = write(piece)
            # In Markdown, a line right below a quote would join it.
            tight = block.tight and bool(parts) and not parts[-1].markup.rpartition("\n")[2].startswith(">")
            if parts and fits(joined := parts[-1].joined(part, "\n" if tight else "\n\n")):
                parts[-1] = joined
            else:
                parts.append(part)
    return parts


def _pieces(block: Block, limit: int, fits: Callable[[Block], bool]) -> Iterator[Block]:
    """Yields the block in pieces that fit, cut at a line break if possible, else at a space or anywhere."""
    waiting = deque(
        replace(run, text=run.text[at : at + limit])
        for run in block.runs
        for at in range(0, len(run.text), limit)
    )
    while waiting:
        window: list[Run] = []
        size = 0
        while waiting and size <= limit:
            run = waiting.popleft()
            size += len(run.text)
            same = window and window[-1].is_styled_like(run)
            window.append(replace(run, text=window.pop().text + run.text) if same else run)
        cut = size
        if not fits(replace(block, runs=window)):
            cut = _best_cut(replace(block, runs=window), fits)
        head, tail = _divide(window, cut)
        waiting.extendleft(reversed(tail))
        if (piece := replace(block, runs=head)).text.strip():
            yield piece


def _best_cut(block: Block, fits: Callable[[Block], bool]) -> int:
    def is_too_long(size: int) -> bool:
        return not fits(replace(block, runs=_divide(block.runs, size)[0]))

    text = block.text
    longest = max(1, bisect_left(range(1, len(text) + 1), True, key=is_too_long))
    breaks = (text.rfind(separator, longest // 2, longest) + 1 for separator in "\n ")
    return next((at for at in breaks if at and not is_too_long(at)), longest)


def _divide(runs: Sequence[Run], size: int) -> tuple[list[Run], list[Run]]:
    head, tail = [], []
    for run in runs:
        at = max(0, size)
        size -= len(run.text)
        if at:
            head.append(run if size >= 0 else replace(run, text=run.text[:at]))
        if size < 0:
            tail.append(replace(run, text=run.text[at:]) if at else run)
    return head, tail
