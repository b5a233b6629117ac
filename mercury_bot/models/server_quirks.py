"""Learns which request options a server needs or rejects, from the errors that it returns."""

import logging
from collections.abc import Awaitable, Callable, Iterable, Iterator, Mapping
from re import Pattern
from typing import TypeVar

from mercury_bot.models.errors import Fault, ModelError

log = logging.getLogger(__name__)

Flags = frozenset[str]
Body = TypeVar("Body")
Reply = TypeVar("Reply")


class Quirks:
    """Holds the flags that change how requests to one model are written, until the process ends."""

    def __init__(
        self, fallback_flags: Callable[[ModelError, Flags], Iterable[Flags]], flags: Iterable[str] = ()
    ) -> None:
        """`fallback_flags` gives the sets of flags to try after an error, best first."""
        self.flags = frozenset(flags)
        self._fallback_flags = fallback_flags

    async def send(self, write: Callable[[Flags], Body], post: Callable[[Body], Awaitable[Reply]]) -> Reply:
        """Sends a request, trying other flags after errors. Only flags that the server accepted are kept."""
        flags = first = self.flags
        tried = [write(flags)]
        while True:
            try:
                reply = await post(tried[-1])
            except ModelError as error:
                options = ((each, write(each)) for each in self._fallback_flags(error, flags))
                if not (untried := next((each for each in options if each[1] not in tried), None)):
                    raise
                flags = untried[0]
                tried.append(untried[1])
            else:
                if flags != first:
                    self.flags = (self.flags - (first - flags)) | (flags - first)
                    log.info("The model's server is now asked with: %s.", ", ".join(sorted(self.flags)))
                return reply


def flags_for_error(patterns: Mapping[str, Pattern[str]], error: ModelError, flags: Flags) -> Iterator[Flags]:
    """Yields the flags with one added, for each pattern that matches the rejection's message."""
    if error.fault is Fault.REJECTED:
        yield from (flags | {flag} for flag, pattern in patterns.items() if pattern.search(error.reason))
