"""Tool calls that a model writes into its text, as JSON between `<tool_call>` tags."""

import json

from mercury_bot.models.calls import tool_call
from mercury_bot.models.tidy import partial_tag
from mercury_bot.models.types import ToolCall

OPEN, CLOSE = "<tool_call>", "</tool_call>"


def is_used_by(chat_template: str) -> bool:
    """Some templates use the same tags around XML."""
    return OPEN in chat_template and not any(xml in chat_template for xml in ("<function=", "<arg_key>"))


class TaggedCalls:
    def __init__(self) -> None:
        self._held = ""

    def feed(self, chunk: str) -> str:
        """The part that is text for the reader. Everything from the first tag on is held back."""
        self._held += chunk
        start = self._held.find(OPEN)
        if start < 0:
            start = len(self._held) - partial_tag(self._held, OPEN)
        text, self._held = self._held[:start], self._held[start:]
        return text

    def finish(self) -> tuple[str, list[ToolCall]]:
        text, *tagged = self._held.split(OPEN)
        return text, [call for body in tagged for call in _calls(body.partition(CLOSE)[0])]


def _calls(body: str) -> list[ToolCall]:
    try:
        written = json.loads(body)
        each = written if isinstance(written, list) else [written]
        return [tool_call(None, str(call["name"]), call.get("arguments")) for call in each]
    except (ValueError, TypeError, KeyError):
        return [tool_call(None, None, body)]
