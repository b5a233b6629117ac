"""Cuts a JSON array into its objects without parsing them, so that a bad or huge one can be passed over."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from mercury_bot.i18n import N_, UserError
from mercury_bot.util.long_work import in_steps

MOST_MEGABYTES = 32
MOST_VALUES = 1_000_000
DEEPEST = 100

# This passes over whole strings, and ends at a bracket, inside a string that goes on, or with the chunk.
_TO_NEXT_BRACKET = re.compile(
    rb"""(?: [^"\[\]{}]++ | "(?:[^"\\]++|\\.)*+" )*+
         (?: (?P<opens>[\[{]) | (?P<closes>[\]}]) | (?P<quote>")(?:[^"\\]++|\\.)*+(?P<escape>\\)? | \Z )""",
    re.VERBOSE | re.DOTALL,
)


class Element(NamedTuple):
    content: bytearray
    """It stops growing once it is past the limit."""
    depth: int

    def parsed(self) -> object:
        if len(self.content) > MOST_MEGABYTES * 2**20:
            raise UserError(N_("It is larger than {limit} MB."), limit=MOST_MEGABYTES)
        if self.depth > DEEPEST or sum(map(self.content.count, b",[{")) > MOST_VALUES:
            raise UserError(N_("It is nested too deeply, or has too many parts."))
        try:
            return json.loads(self.content.decode(errors="replace"), strict=False)
        except ValueError:
            raise UserError(N_("It is not valid JSON.")) from None


def elements(chunks: Iterable[bytes]) -> Iterator[Element]:
    """Yields what the outermost array holds. Raises `EOFError` if that is not closed.

    A run of values that are neither objects nor arrays comes as one `null`.
    """
    has_scalars = False
    content, depth, deepest, open_string, is_whole = bytearray(), 0, 0, b"", False
    for chunk in chunks:
        # A string that the last chunk left open is opened again, but those bytes are not kept twice.
        chunk, start, open_string = open_string + chunk, len(open_string), b""
        for found in in_steps(_TO_NEXT_BRACKET.finditer(chunk)):
            if depth == 1:
                has_scalars |= bool(found[0].strip(b", \t\r\n[]{}"))
                if has_scalars and (found["opens"] or found["closes"]):
                    has_scalars = False
                    yield Element(bytearray(b"null"), 0)
            if found["opens"]:
                if (depth := depth + 1) == 2:
                    content, start, deepest = bytearray(), found.start("opens"), 0
                deepest = max(deepest, depth)
            elif found["closes"]:
                if (depth := depth - 1) == 1:
                    yield Element(content + chunk[start : found.end()], deepest - 1)
                is_whole = depth == 0
            elif found["quote"]:
                open_string = found["quote"] + (found["escape"] or b"")
        if depth > 1 and len(content) <= MOST_MEGABYTES * 2**20:
            content += chunk[start:]
    if depth or not is_whole:
        raise EOFError
