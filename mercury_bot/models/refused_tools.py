"""Finds and leaves out the tools whose schemas make a provider refuse a whole request."""

import asyncio
import logging
from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing
from typing import NamedTuple

from mercury_bot.models.errors import Fault, ModelError
from mercury_bot.models.types import Message, Provider, Request, ToolSpec, Waiting
from mercury_bot.util.text import excerpt

log = logging.getLogger(__name__)

LONGEST_REASON = 300
_PLAIN_TOOL = ToolSpec("echo", "Repeats a text.", {"properties": {"text": {"type": "string"}}})


class Refusal(NamedTuple):
    tool: ToolSpec
    reason: str


class RefusedTools:
    """Finds a refused tool by bisecting the list of tools, because many servers do not name it."""

    def __init__(self, provider: Provider) -> None:
        self.by_name: dict[str, Refusal] = {}
        self._provider = provider
        self._lock = asyncio.Lock()

    def usable(self, tools: Sequence[ToolSpec]) -> list[ToolSpec]:
        """Filters out refused tools. A tool whose schema has changed since then is tried again."""
        refused = self.by_name
        return [t for t in tools if not (t.problem or (t.name in refused and refused[t.name].tool == t))]

    async def search(self, tools: Sequence[ToolSpec]) -> AsyncGenerator[Waiting]:
        """Looks for refused tools, unless the server refuses a trivial one too or another turn found one."""
        async with self._lock:
            if len(self.usable(tools)) < len(tools) or await self._refusal([_PLAIN_TOOL]):
                return
            groups = [tools]
            while groups:
                yield Waiting()
                if not (reason := await self._refusal(group := groups.pop())):
                    continue
                if len(group) > 1:
                    groups += [group[: len(group) // 2], group[len(group) // 2 :]]
                else:
                    self.by_name[group[0].name] = Refusal(group[0], reason)
                    log.warning("The model's server refuses the tool %s, so it is left out.", group[0].name)

    async def _refusal(self, tools: Sequence[ToolSpec]) -> str | None:
        request = Request("Answer in one word.", [Message("user", "Hello")], tools)
        try:
            async with aclosing(self._provider.stream(request)) as deltas:
                await anext(deltas, None)
        except ModelError as error:
            if error.fault is not Fault.TOOL_SCHEMA:
                raise
            return excerpt(error.reason, LONGEST_REASON)
        return None
