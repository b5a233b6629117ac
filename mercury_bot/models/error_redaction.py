"""Removes API keys and quoted request text from a provider's error before it is logged."""

import re
from itertools import pairwise

from mercury_bot.models.errors import ModelError
from mercury_bot.models.types import Request
from mercury_bot.settings.schema import ModelSettings
from mercury_bot.util.text import one_line, sanitize, shorten

BLANK = "…"
# This matches a JSON or Python escape sequence, or a word.
_PIECE = re.compile(r"\\+(?:u[0-9a-fA-F]{4}|.)|\w+")


def redacted(error: ModelError, request: Request | None, settings: ModelSettings) -> str:
    """Returns the error as one line for the log. Some servers quote the key or request that they refused."""
    text = error.detail
    for key in filter(None, (settings.openai_api_key, settings.anthropic_api_key, settings.ollama_api_key)):
        text = text.replace(key.get_secret_value(), "[key]")
    text = shorten(one_line(sanitize(text)), 500)
    return str(ModelError(error.fault, _without_request_text(text, request) if request else text))


def _without_request_text(reason: str, request: Request) -> str:
    """Blanks each word that occurs in the messages, and each pair of words from the system prompt."""
    calls = (call.arguments_json for message in request.messages for call in message.calls)
    request_text = "\n".join((*(message.content for message in request.messages), *calls))
    pieces = list(_PIECE.finditer(reason))
    quoted = {piece.start() for piece in pieces if piece[0].startswith("\\") or piece[0] in request_text}
    for first, second in pairwise(pieces):
        if reason[first.start() : second.end()] in request.system:
            quoted |= {first.start(), second.start()}
    blanked = _PIECE.sub(lambda piece: BLANK if piece.start() in quoted else piece[0], reason)
    return re.sub(rf"{BLANK}(\W*{BLANK})+", BLANK, blanked)
