"""Searches pages with a regular expression or by words, in time that is linear in their size."""

import time
from collections.abc import Iterable
from dataclasses import dataclass, field

import re2

from mercury_bot.i18n import N_, UserError
from mercury_bot.search.tokenizer import fold
from mercury_bot.util.long_work import in_steps
from mercury_bot.util.text import normalized, sanitize, shorten

LONGEST_PATTERN = 1000
MOST_MATCHES = 1000
LONGEST_LINE = 2000
SECONDS = 5
"""This is CPU time, so that resting for other work does not shorten a search."""
# At worst, a line costs one step for each byte and each instruction of the pattern. This many steps take
# about 2 seconds.
MOST_STEPS_IN_A_LINE = 10**8


@dataclass(frozen=True)
class Match:
    path: str
    line: int
    text: str


@dataclass
class Found:
    matches: list[Match] = field(default_factory=list)
    unreadable: list[str] = field(default_factory=list)
    truncated: bool = False


def search(pattern: str, pages: Iterable[tuple[str, str | None]]) -> Found:
    """Finds matching lines. `pages` holds each path with its text, or with None if it is unreadable."""
    if len(pattern) > LONGEST_PATTERN:
        raise UserError(
            N_("That pattern is too long. The limit is {limit} characters."), limit=LONGEST_PATTERN
        )
    options = re2.Options()
    options.case_sensitive, options.log_errors, options.never_capture = False, False, True
    try:
        regex = re2.compile(_composed(sanitize(pattern)), options)
    except re2.error as error:
        reason = error.args[0].decode(errors="replace") if isinstance(error.args[0], bytes) else str(error)
        raise UserError(N_("That is not a valid pattern: {reason}"), reason=reason) from None
    found, deadline = Found(), time.thread_time() + SECONDS
    reach = MOST_STEPS_IN_A_LINE // regex.programsize
    for path, text in in_steps(pages):
        if text is None:
            found.unreadable.append(path)
        for number, line in in_steps(enumerate(_composed(text or "").splitlines(), 1)):
            is_match = regex.search(line, 0, reach)
            found.truncated |= len(line) > reach and not is_match
            if (is_match and len(found.matches) == MOST_MATCHES) or time.thread_time() > deadline:
                found.truncated = True
                return found
            if is_match:
                found.matches.append(Match(path, number, shorten(line.decode(), LONGEST_LINE)))
    return found


def pages_with(query: str, pages: Iterable[tuple[str, str | None]]) -> Found:
    """Finds the pages that have every word, in any order and with any accents. Each gives its best line."""
    wanted, found = set(fold(sanitize(query[:LONGEST_PATTERN])).split()), Found()
    deadline, ranked = time.thread_time() + SECONDS, []
    for path, text in in_steps(pages):
        if time.thread_time() > deadline:
            found.truncated = True
            break
        title, folded = fold(path.partition("/")[2].removeprefix("notes/")[: -len(".md")]), fold(text or "")
        if text is None:
            found.unreadable.append(path)
        elif all(word in folded or word in title for word in wanted):
            lines = text.splitlines() or [""]
            counts = [sum(word in line for word in wanted) for line in map(fold, in_steps(lines))]
            best = counts.index(max(counts))
            rank = -sum(word in title for word in wanted), -counts[best]
            ranked.append((rank, Match(path, best + 1, shorten(lines[best], LONGEST_LINE))))
    found.matches = [match for _, match in sorted(ranked, key=lambda pair: pair[0])[:MOST_MATCHES]]
    found.truncated |= len(ranked) > MOST_MATCHES
    return found


def _composed(text: str) -> bytes:
    """Normalises to NFC, so that é is found whether it was saved as one character or as two."""
    return normalized("NFC", text).encode()
