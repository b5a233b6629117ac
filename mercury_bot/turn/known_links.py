"""Tells an address that the model has read from one that it made up, which a chat must not make a link."""

import re
from collections.abc import Iterator
from urllib.parse import unquote

from mercury_bot.models import Request
from mercury_bot.rooms.formatting import without_own_words

# What may follow a whole address in a text. Anything else would continue it.
_END = re.compile(r"""[.,;:!?*_~]{0,5}(?:$|[\s<>"'`)\]}|\\]|[^\x00-\x7f\w])""")


class KnownLinks:
    def __init__(self) -> None:
        self._request: Request | None = None
        self._texts: list[tuple[str, str]] = []

    @property
    def has_asked_a_model(self) -> bool:
        return self._request is not None

    def add(self, text: str, arguments: str = "") -> None:
        """`arguments` are those of the tool that returned the text. An address in them is only an echo."""
        self._texts.append((text, arguments))

    def add_request(self, request: Request) -> None:
        self._request = request

    def __contains__(self, url: str) -> bool:
        # The Markdown parser percent-encodes an address.
        return any(
            _stands_in(text, form) and form.rstrip("…") not in arguments
            for form in {url, unquote(url)}
            for text, arguments in self._read()
        )

    def _read(self) -> Iterator[tuple[str, str]]:
        yield from self._texts
        if request := self._request:
            yield request.system, ""
            for message in request.messages:
                if message.role != "assistant" and not message.failed:
                    yield (
                        without_own_words(message.content),
                        message.answers.arguments_json if message.answers else "",
                    )


def _stands_in(text: str, url: str) -> bool:
    at = text.find(url)
    while at >= 0 and not _END.match(text, at + len(url)):
        at = text.find(url, at + len(url))
    return at >= 0
