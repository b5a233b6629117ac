"""Only what the person typed can ask for a change to memory."""

import re
from collections.abc import Callable

from mercury_bot.memory import Visit
from mercury_bot.phrasing import points_back
from mercury_bot.plugins.contract import ToolError
from mercury_bot.text import clip

LONGEST_QUOTE = 300
_ENDS = " \t\n.!\"'“”«»„"


def require(asks: Callable[[str], bool], visit: Visit, what: str, example: str) -> None:
    if not asks(visit.typed):
        raise ToolError(
            f"Refused, and nothing was changed. The person's latest typed message does not ask you to "
            f"{what}. It reads: “{clip(visit.typed, LONGEST_QUOTE)}”. They can write “{example}”."
        )


async def sources_of(visit: Visit) -> list[str]:
    """The message that asks, then the one that it points back to, which becomes part of the source."""
    transcript, source = visit.transcript, visit.source
    if not (transcript and source and points_back(visit.typed)):
        return [visit.typed]
    position, earlier = await transcript.last_typed_by(visit.caller.account, source.last - 1) or (
        source.first,
        "",
    )
    visit.source = source._replace(first=position)
    return [visit.typed, earlier]


def span_in(messages: list[str], text: str) -> str | None:
    """The person's own characters, where `text` differs only in case, spacing or how it ends."""
    words = r"\s+".join(
        re.escape(word).replace("'", "['’]") for word in text.replace("’", "'").strip(_ENDS).split()
    )
    pattern = re.compile(rf"(?<![A-Za-z0-9]){words}(?![A-Za-z0-9])[.!]?", re.IGNORECASE)
    return next((found[0] for message in messages if words and (found := pattern.search(message))), None)
