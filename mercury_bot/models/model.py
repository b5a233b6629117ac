"""`Model` wraps any provider with retries, normalised output and usage metering."""

import asyncio
import copy
import logging
import random
from collections import Counter
from collections.abc import AsyncGenerator, Awaitable, Callable, Mapping
from contextlib import aclosing
from dataclasses import dataclass, replace

from mercury_bot.models.error_redaction import redacted
from mercury_bot.models.errors import TRANSIENT, Fault, ModelError
from mercury_bot.models.normalize import SurrogateJoiner, ThinkSplitter
from mercury_bot.models.reasoning_replay import tag_with_model, without_foreign_reasoning, without_reasoning
from mercury_bot.models.refused_tools import RefusedTools
from mercury_bot.models.tool_arguments import coerce_arguments
from mercury_bot.models.tool_call_filter import ToolCallFilter
from mercury_bot.models.types import (
    BYTES_PER_TOKEN,
    Delta,
    Done,
    Provider,
    Request,
    Text,
    Thought,
    Traits,
    Usage,
    UsageAccount,
    Wait,
    Waiting,
    estimate_tokens,
)
from mercury_bot.settings.schema import ModelSettings
from mercury_bot.util.backoff import exponential_delay

log = logging.getLogger(__name__)

LONGEST_RETRY_WAIT_SECONDS = 20
CHECK_TIMEOUT_SECONDS = 3
SLICE_CHARS = 2000
LONGEST_WRITTEN_CALL_CHARS = 400_000
NO_TOOLS_HERE = "[No tool can be called here, and none was. Answer in plain words.]"


@dataclass
class _SharedState:
    """What has been learned about a model. All of its metered copies share this object."""

    traits: Traits | None = None
    refusal_of_tools: str = ""


class Model:
    def __init__(self, settings: ModelSettings, environ: Mapping[str, str]) -> None:
        """This blocks, because it imports the provider's SDK."""
        self.name = settings.chosen
        self.faults: Counter[Fault] = Counter()
        self._settings = settings
        self._provider = _provider(settings, environ)
        self.refused_tools = RefusedTools(self._provider)
        self._shared = _SharedState()
        self._account: UsageAccount | None = None
        self._effort: str | None = None
        self._prepare: Callable[[Request], Awaitable[Request]] | None = None

    def with_account(self, account: UsageAccount, effort: str | None = None) -> "Model":
        """Returns a copy of this model that records its token usage in `account`."""
        metered = copy.copy(self)
        metered._account, metered._effort = account, effort
        return metered

    def with_preparation(self, prepare: Callable[[Request], Awaitable[Request]]) -> "Model":
        """Returns a copy of this model that passes each request through `prepare` first."""
        prepared = copy.copy(self)
        prepared._prepare = prepare
        return prepared

    @property
    def known_traits(self) -> Traits | None:
        return self._shared.traits

    @property
    def refusal_of_tools(self) -> str:
        """The server's error message if it has said that it does not support tools, or else ""."""
        return self._shared.refusal_of_tools

    async def traits(self, waiting: Callable[[Waiting], None] = lambda _: None) -> Traits:
        """Returns the model's traits. The first call may download it, and reports progress to `waiting`."""
        attempt = 0
        while self._shared.traits is None:
            try:
                async with aclosing(self._provider.prepare()) as steps:
                    async for step in steps:
                        if isinstance(step, Waiting):
                            waiting(step)
                        else:
                            calls_tools = step.calls_tools and self._settings.tools
                            self._shared.traits = replace(step, calls_tools=calls_tools)
            except ModelError as error:
                await asyncio.sleep(self._delay_or_raise(error, attempt))
                attempt += 1
        return self._shared.traits

    async def stream(self, request: Request) -> AsyncGenerator[Delta]:
        """Yields deltas ending in `Done`, or raises `ModelError`. It retries only before the first text."""
        if self._account:
            await self._account.check()
        if self._prepare:
            request = await self._prepare(request)
        attempt, has_text = 0, False
        request = replace(request, messages=without_foreign_reasoning(self.name, request.messages))
        while True:
            request = self._fitted_to_traits(request, await self.traits())
            try:
                async with aclosing(self._normalized_stream(request)) as deltas:
                    async for delta in deltas:
                        has_text = has_text or isinstance(delta, Text)
                        if isinstance(delta, Done) and delta.calls and not request.tools:
                            raise ModelError(Fault.WANTS_TOOLS)
                        if isinstance(delta, Done) and _is_empty_answer(request, delta, has_text):
                            raise ModelError(Fault.EMPTY)
                        yield delta
                return
            except ModelError as error:
                if error.fault is Fault.TOOL_SCHEMA and request.tools:
                    log.warning(
                        "%s refused a schema: %s", self.name, redacted(error, request, self._settings)
                    )
                    async with aclosing(self.refused_tools.search(request.tools)) as steps:
                        async for step in steps:
                            yield step
                if (adjusted := self._adjusted_after(request, error)) != request:
                    request = adjusted
                    continue
                safe = not has_text and (request.retries_silence or error.fault is not Fault.EMPTY)
                delay = self._delay_or_raise(error, attempt, request, safe)
            yield Waiting(Wait.RETRYING)
            await asyncio.sleep(delay)
            attempt += 1

    async def complete(
        self,
        request: Request,
        chars: int,
        working: Callable[[], None] = lambda: None,
        stall_timeout_ms: int | None = None,
    ) -> str:
        """Returns only the answer's text, cut off at `chars`. Raises `TimeoutError` if the stream stalls."""
        written, timeout = "", stall_timeout_ms and stall_timeout_ms / 1000
        async with asyncio.timeout(timeout) as deadline, aclosing(self.stream(request)) as deltas:
            async for delta in deltas:
                working()
                deadline.reschedule(timeout and asyncio.get_running_loop().time() + timeout)
                if isinstance(delta, Text) and len(written := written + delta.chunk) >= chars:
                    break
        return written[:chars]

    async def reachable(self) -> bool:
        try:
            async with asyncio.timeout(CHECK_TIMEOUT_SECONDS):
                await self._provider.check()
        except (ModelError, TimeoutError):
            return False
        return True

    async def close(self) -> None:
        await self._provider.close()

    def _fitted_to_traits(self, request: Request, traits: Traits) -> Request:
        return replace(
            request,
            messages=request.messages
            if traits.has_vision
            else [m.without_images() for m in request.messages],
            tools=self.refused_tools.usable(request.tools) if traits.calls_tools else [],
            withheld=request.withheld if traits.calls_tools else request.tools or request.withheld,
            effort=self._effort if self._effort in traits.efforts else request.effort,
        )

    def _adjusted_after(self, request: Request, error: ModelError) -> Request:
        """Returns a request that avoids the error, or the same request if no change would help."""
        *earlier, last = request.messages
        match error.fault:
            case Fault.NO_TOOLS if request.tools and self._shared.traits:
                self._shared.refusal_of_tools = reason = redacted(error, request, self._settings)
                log.warning("%s cannot call tools; going on without them. %s", self.name, reason)
                self._shared.traits = replace(self._shared.traits, calls_tools=False)
                return replace(request, tools=[], withheld=request.tools)
            case Fault.TOOL_SCHEMA:
                return replace(request, tools=self.refused_tools.usable(request.tools))
            case Fault.STALE_REASONING:
                return replace(request, messages=without_reasoning(request.messages))
            case Fault.WANTS_TOOLS if not last.content.endswith(NO_TOOLS_HERE):
                last = replace(last, content=f"{last.content}\n\n{NO_TOOLS_HERE}")
                return replace(request, messages=[*earlier, last])
        return request

    async def _normalized_stream(self, request: Request) -> AsyncGenerator[Delta]:
        text, thought, splitter = SurrogateJoiner(), SurrogateJoiner(), ThinkSplitter()
        call_filter, done = ToolCallFilter(request), None
        async with aclosing(self._metered_stream(request)) as deltas:
            async for delta in deltas:
                match delta:
                    case Text():
                        for start in range(0, len(delta.chunk), SLICE_CHARS):
                            if start:
                                # Other tasks get to run, since one delta may hold a whole answer.
                                await asyncio.sleep(0)
                            for piece in splitter.feed(text.feed(delta.chunk[start : start + SLICE_CHARS])):
                                yield _without_calls(piece, call_filter)
                        if call_filter.held_chars > LONGEST_WRITTEN_CALL_CHARS:
                            raise ModelError(Fault.CUT, "a tool call written as text did not end")
                    case Thought():
                        yield Thought(thought.feed(delta.chunk))
                    case Waiting():
                        yield delta
                    case Done():
                        done = delta
        if done is None:
            raise ModelError(Fault.CUT, "the stream ended before the answer did")
        for piece in (*splitter.feed(text.flush()), *splitter.flush()):
            yield _without_calls(piece, call_filter)
        is_long = call_filter.held_chars > SLICE_CHARS
        rest, written = await asyncio.to_thread(call_filter.finish) if is_long else call_filter.finish()
        if rest:
            yield Text(rest)
        if written and not done.calls:
            done = replace(done, calls=written)
        if done.calls:
            tools = {tool.name: tool for tool in request.tools}
            done = replace(done, calls=[coerce_arguments(call, tools.get(call.name)) for call in done.calls])
        yield tag_with_model(self.name, done)

    async def _metered_stream(self, request: Request) -> AsyncGenerator[Delta]:
        """Streams and records usage. It is estimated if the stream is cut or the server reports none."""
        written, used = 0, Usage()
        try:
            async with aclosing(self._provider.stream(request)) as deltas:
                async for delta in deltas:
                    if isinstance(delta, Done):
                        used = delta.usage
                    elif not isinstance(delta, Waiting):
                        written += len(delta.chunk)
                    yield delta
        finally:
            if written and not used.input_tokens:
                read = estimate_tokens(request.system) + sum(each.tokens for each in request.messages)
                read += sum(tool.tokens for tool in request.tools)
                used = Usage(read, written // BYTES_PER_TOKEN + 1)
            if self._account and used.input_tokens:
                await self._account.charge(self.name, used)

    def _delay_or_raise(
        self, error: ModelError, attempt: int, request: Request | None = None, safe: bool = True
    ) -> float:
        self.faults[error.fault] += 1
        log.warning("%s failed: %s", self.name, redacted(error, request, self._settings))
        delay = error.retry_after
        if delay is None:
            first = self._settings.retry_delay_ms / 1000 * random.uniform(0.75, 1.25)
            delay = exponential_delay(attempt, first, LONGEST_RETRY_WAIT_SECONDS)
        is_retryable = error.fault in TRANSIENT and delay <= LONGEST_RETRY_WAIT_SECONDS
        if not (safe and is_retryable and attempt < self._settings.retries):
            raise error
        return delay


def _without_calls(piece: Text | Thought, call_filter: ToolCallFilter) -> Delta:
    if isinstance(piece, Thought):
        return piece
    shown = call_filter.feed(piece.chunk)
    return Text(shown) if shown else Waiting()


def _is_empty_answer(request: Request, done: Done, has_text: bool) -> bool:
    """Checks for an empty answer. After a tool result that is not an error: it means the work is done."""
    return not (has_text or done.calls or done.truncated or request.messages[-1].role == "tool")


def _provider(settings: ModelSettings, environ: Mapping[str, str]) -> Provider:
    # Only the provider in use is imported, because an SDK takes seconds and tens of megabytes to load.
    kind, _, name = settings.chosen.partition(":")
    if kind == "openai":
        from mercury_bot.models.openai import OpenAI

        return OpenAI(name, settings, environ)
    if kind == "anthropic":
        from mercury_bot.models.anthropic import Anthropic

        return Anthropic(name, settings)
    if kind == "ollama":
        from mercury_bot.models.ollama import Ollama

        return Ollama(name, settings)
    from mercury_bot.models.local.provider import LocalProvider

    return LocalProvider(name, settings, environ)
