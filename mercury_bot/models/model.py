"""The model as the rest of Mercury sees it: any provider, tidied and retried."""

import asyncio
import copy
import logging
import random
from collections import Counter
from collections.abc import AsyncGenerator, Callable, Mapping
from contextlib import aclosing
from dataclasses import dataclass, replace

from mercury_bot.models.arguments import as_the_schema_asks
from mercury_bot.models.error_redaction import redacted
from mercury_bot.models.errors import PASSING, Fault, ModelError
from mercury_bot.models.refused_tools import RefusedTools
from mercury_bot.models.replay import for_model, without_reasoning, written_by
from mercury_bot.models.text_calls import TextCalls
from mercury_bot.models.tidy import ThinkSplitter, WholeCharacters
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
class _Known:
    """Shared by a model's charged copies."""

    traits: Traits | None = None
    refusal_of_tools: str = ""


class Model:
    def __init__(self, settings: ModelSettings, environ: Mapping[str, str]) -> None:
        """Imports the provider's SDK, which blocks."""
        self.name = settings.chosen
        self.faults: Counter[Fault] = Counter()
        self._settings = settings
        self._provider = _provider(settings, environ)
        self.refused_tools = RefusedTools(self._provider)
        self._known = _Known()
        self._tab: UsageAccount | None = None
        self._effort: str | None = None

    def charging(self, tab: UsageAccount, effort: str | None = None) -> "Model":
        """The same model, for one person and purpose."""
        charged = copy.copy(self)
        charged._tab, charged._effort = tab, effort
        return charged

    @property
    def known_traits(self) -> Traits | None:
        return self._known.traits

    @property
    def refusal_of_tools(self) -> str:
        """The server's words, if it has said that it takes no tools."""
        return self._known.refusal_of_tools

    async def traits(self, waiting: Callable[[Waiting], None] = lambda _: None) -> Traits:
        """The first call may download or look up the model, and reports on that to `waiting`."""
        attempt = 0
        while self._known.traits is None:
            try:
                async with aclosing(self._provider.prepare()) as steps:
                    async for step in steps:
                        if isinstance(step, Waiting):
                            waiting(step)
                        else:
                            self._known.traits = replace(
                                step, calls_tools=step.calls_tools and self._settings.tools
                            )
            except ModelError as error:
                await asyncio.sleep(self._delay_or_raise(error, attempt))
                attempt += 1
        return self._known.traits

    async def stream(self, request: Request) -> AsyncGenerator[Delta]:
        """Ends with `Done`, or raises `ModelError`. Retries only while no text has been shown."""
        if self._tab:
            await self._tab.check()
        attempt, spoke = 0, False
        request = replace(request, messages=for_model(self.name, request.messages))
        while True:
            request = self._as_the_model_takes(request, await self.traits())
            try:
                async with aclosing(self._tidied(request)) as deltas:
                    async for delta in deltas:
                        spoke = spoke or isinstance(delta, Text)
                        if isinstance(delta, Done) and delta.calls and not request.tools:
                            raise ModelError(Fault.WANTS_TOOLS)
                        if isinstance(delta, Done) and _says_nothing(request, delta, spoke):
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
                if (mended := self._mended(request, error)) != request:
                    request = mended
                    continue
                delay = self._delay_or_raise(
                    error,
                    attempt,
                    request,
                    safe=not spoke and (request.retries_silence or error.fault is not Fault.EMPTY),
                )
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
        """The answer's text alone, cut off at `chars`. A stall is a `TimeoutError`."""
        written, patience = "", stall_timeout_ms and stall_timeout_ms / 1000
        async with asyncio.timeout(patience) as deadline, aclosing(self.stream(request)) as deltas:
            async for delta in deltas:
                working()
                deadline.reschedule(patience and asyncio.get_running_loop().time() + patience)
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

    def _as_the_model_takes(self, request: Request, traits: Traits) -> Request:
        return replace(
            request,
            messages=request.messages if traits.sees else [m.without_images() for m in request.messages],
            tools=self.refused_tools.usable(request.tools) if traits.calls_tools else [],
            withheld=request.withheld if traits.calls_tools else request.tools or request.withheld,
            effort=self._effort if self._effort in traits.efforts else request.effort,
        )

    def _mended(self, request: Request, error: ModelError) -> Request:
        """The request to send instead, or the same one if no change would help."""
        *earlier, last = request.messages
        match error.fault:
            case Fault.NO_TOOLS if request.tools and self._known.traits:
                self._known.refusal_of_tools = reason = redacted(error, request, self._settings)
                log.warning("%s cannot call tools; going on without them. %s", self.name, reason)
                self._known.traits = replace(self._known.traits, calls_tools=False)
                return replace(request, tools=[], withheld=request.tools)
            case Fault.TOOL_SCHEMA:
                return replace(request, tools=self.refused_tools.usable(request.tools))
            case Fault.STALE_REASONING:
                return replace(request, messages=without_reasoning(request.messages))
            case Fault.WANTS_TOOLS if not last.content.endswith(NO_TOOLS_HERE):
                last = replace(last, content=f"{last.content}\n\n{NO_TOOLS_HERE}")
                return replace(request, messages=[*earlier, last])
        return request

    async def _tidied(self, request: Request) -> AsyncGenerator[Delta]:
        text, thought, splitter = WholeCharacters(), WholeCharacters(), ThinkSplitter()
        text_calls, done = TextCalls(request), None
        async with aclosing(self._charged(request)) as deltas:
            async for delta in deltas:
                match delta:
                    case Text():
                        for start in range(0, len(delta.chunk), SLICE_CHARS):
                            if start:
                                await asyncio.sleep(0)  # a server may send a whole answer as one delta
                            for piece in splitter.feed(text.feed(delta.chunk[start : start + SLICE_CHARS])):
                                yield _without_calls(piece, text_calls)
                        if text_calls.held_chars > LONGEST_WRITTEN_CALL_CHARS:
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
            yield _without_calls(piece, text_calls)
        is_long = text_calls.held_chars > SLICE_CHARS
        rest, written = await asyncio.to_thread(text_calls.finish) if is_long else text_calls.finish()
        if rest:
            yield Text(rest)
        if written and not done.calls:
            done = replace(done, calls=written)
        if done.calls:
            tools = {tool.name: tool for tool in request.tools}
            done = replace(
                done, calls=[as_the_schema_asks(call, tools.get(call.name)) for call in done.calls]
            )
        yield written_by(self.name, done)

    async def _charged(self, request: Request) -> AsyncGenerator[Delta]:
        """A stream that is cut short reports no usage, and neither do some servers, so it is estimated."""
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
            if self._tab and used.input_tokens:
                self._tab.charge(self.name, used)

    def _delay_or_raise(
        self, error: ModelError, attempt: int, request: Request | None = None, safe: bool = True
    ) -> float:
        self.faults[error.fault] += 1
        log.warning("%s failed: %s", self.name, redacted(error, request, self._settings))
        delay = error.retry_after
        if delay is None:
            first = self._settings.retry_delay_ms / 1000 * random.uniform(0.75, 1.25)
            delay = exponential_delay(attempt, first, LONGEST_RETRY_WAIT_SECONDS)
        worth_it = error.fault in PASSING and delay <= LONGEST_RETRY_WAIT_SECONDS
        if not (safe and worth_it and attempt < self._settings.retries):
            raise error
        return delay


def _without_calls(piece: Text | Thought, text_calls: TextCalls) -> Delta:
    if isinstance(piece, Thought):
        return piece
    shown = text_calls.feed(piece.chunk)
    return Text(shown) if shown else Waiting()


def _says_nothing(request: Request, done: Done, spoke: bool) -> bool:
    """Silence after a tool's result is a model's way to say that the work is done."""
    return not (spoke or done.calls or done.truncated or request.messages[-1].role == "tool")


def _provider(settings: ModelSettings, environ: Mapping[str, str]) -> Provider:
    # An SDK takes seconds and tens of megabytes to import, so only the one in use is.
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
    from mercury_bot.models.local.provider import Local

    return Local(name, settings, environ)
