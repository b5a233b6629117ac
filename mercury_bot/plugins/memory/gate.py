"""Only what the person typed can ask for a change to memory."""

import re
from collections.abc import Callable

from mercury_bot.memory import Visit
from mercury_bot.phrasing import asks_to_keep, points_back, typed_words
from mercury_bot.plugins.contract import ToolError
from mercury_bot.text import clip

LONGEST_QUOTE = 300
_ENDS = " \t\n.!\"'“”«»„"
_OPENING_QUOTES = {*'"“«„'}
_CLAUSE_END = re.compile(r"[.!?:;,](?:\s|$)|[\n\"“”«»„>。，]|\s[-–—]\s")


def require(asks: Callable[[str], bool], visit: Visit, what: str, example: str) -> None:
    if not asks(visit.typed):
        raise ToolError(
            f"Refused, and nothing was changed. The person's latest typed message does not ask you to "
            f"{what}. It reads: “{clip(visit.typed, LONGEST_QUOTE)}”. They can write “{example}”."
        )


async def sources_of(visit: Visit) -> list[str]:
    """The message that asks, then any that it points back to, which becomes a source as well."""
    if not (visit.transcript and visit.sources and points_back(visit.typed)):
        return [visit.typed]
    asking = visit.sources[0]
    if not (earlier := await visit.transcript.last_typed_by(visit.caller.account, asking.position)):
        return [visit.typed]
    visit.sources = asking, asking._replace(position=earlier[0])
    return [visit.typed, earlier[1]]


def span_in(messages: list[str], text: str) -> str | None:
    """The person's own characters, where `text` differs only in case, spacing or how it ends."""
    return found[0] if (found := _find(messages, text)) else None


def rule_in(messages: list[str], text: str) -> str | None:
    """A span widened to whole clauses, since half of one can say the opposite."""
    if not (found := _find(messages, text)):
        return None
    message, (start, end) = found.string, found.span()
    is_quoted = (
        not span_in([typed_words(message)], text) and message[:start].rstrip()[-1:] not in _OPENING_QUOTES
    )
    if is_quoted and not points_back(messages[0]):
        return None
    before = _CLAUSE_END.split(message[:start])[-1]
    after = "" if found[0][-1] in ".!" else _CLAUSE_END.split(message[end:], maxsplit=1)[0]
    before, after = ("" if asks_to_keep(part) else part for part in (before, after))
    return (before + found[0] + after).strip()


def _find(messages: list[str], text: str) -> re.Match[str] | None:
    words = [re.escape(word).replace("'", "['’]") for word in text.replace("’", "'").strip(_ENDS).split()]
    pattern = re.compile(r"(?<![A-Za-z0-9])" + r"\s+".join(words) + r"(?![A-Za-z0-9])[.!]?", re.IGNORECASE)
    return next(filter(None, map(pattern.search, messages)), None) if words else None
