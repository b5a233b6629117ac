"""Writes a turn's events as a chat completion, whole or as a stream of chunks."""

import asyncio
import json
import re
import secrets
from collections.abc import Mapping
from contextlib import suppress

from aiohttp import web

from mercury_bot.channel import Catalog, Turn, clock, events

from .errors import NO_RETRY, OpenAiError
from .footer import footer_of
from .requests import Options

MODEL = "mercury"
KEEP_ALIVE_SECONDS = 10.0
# Some clients fail on a long line, which an embedded file would make.
MOST_CHARS_IN_A_CHUNK = 8000
STREAM_HEADERS = {
    "Content-Type": "text/event-stream; charset=utf-8",
    "Cache-Control": "no-cache, no-transform",
    "X-Accel-Buffering": "no",
}

# An error is shown as plain text.
_ESCAPED = re.compile(r"\\(\W)")

Delta = tuple[str, str]
"""The name of a message's field, and the text to add to it."""


class Completion:
    def __init__(self, turn: Turn, catalog: Catalog, options: Options) -> None:
        self._turn = turn
        self._catalog = catalog
        self._options = options
        self._head = {
            "id": f"chatcmpl-{secrets.token_hex(12)}",
            "created": clock.now() // clock.SECOND,
            "model": MODEL,
        }
        self._requests: list[events.Pending | events.Login] = []
        self._has_text = False
        self._final: events.Final | None = None

    async def whole(self) -> web.Response:
        pieces: dict[str, list[str]] = {"content": []}
        while not self._final:
            for field, text in await self._deltas(await self._turn.read()):
                pieces.setdefault(field, []).append(text)
        message = {"role": "assistant", "refusal": None} | {k: "".join(v) for k, v in pieces.items()}
        choice = {"index": 0, "message": message, "logprobs": None, "finish_reason": _reason(self._final)}
        body = {"object": "chat.completion", "choices": [choice], "usage": _usage(self._final)}
        return web.json_response(self._head | body)

    async def streamed(self, request: web.Request) -> web.StreamResponse:
        """The headers wait for the first words, so that a turn which fails at once gets an error's status."""
        response = web.StreamResponse(headers=STREAM_HEADERS)
        frames = self._chunk({"role": "assistant", "content": ""}) + await self._next_frames()
        with suppress(ConnectionError):
            await response.prepare(request)
            await response.write(frames.encode())
            try:
                while not self._final:
                    await response.write((await self._next_frames()).encode())
            except OpenAiError as error:
                await response.write(_frame(error.body).encode())
            await response.write(b"data: [DONE]\n\n")
        return response

    async def _next_frames(self) -> str:
        """Waits for something to send. After a long silence, that is a comment."""
        deadline, deltas = asyncio.get_running_loop().time() + KEEP_ALIVE_SECONDS, list[Delta]()
        while not (deltas or self._final):
            try:
                async with asyncio.timeout_at(deadline):
                    batch = await self._turn.read()
            except TimeoutError:
                return ": keep-alive\n\n"
            deltas = await self._deltas(batch)
        frames = [
            self._chunk({field: text[start : start + MOST_CHARS_IN_A_CHUNK]})
            for field, text in deltas
            for start in range(0, len(text), MOST_CHARS_IN_A_CHUNK)
        ]
        if self._final:
            frames.append(self._chunk({}, _reason(self._final)))
            if self._options.wants_usage:
                frames.append(self._frame_of([], usage=_usage(self._final)))
        return "".join(frames)

    async def _deltas(self, batch: list[events.Event]) -> list[Delta]:
        deltas: list[Delta] = []
        for event in batch:
            match event:
                case events.Text():
                    self._has_text = True
                    deltas.append(("content", event.chunk))
                case events.Reasoning():
                    deltas.append(("reasoning_content", event.chunk))
                case events.Pending() | events.Login():
                    self._requests.append(event)
                case events.Final(is_over_budget=True):
                    quota = "insufficient_quota"
                    message = _ESCAPED.sub(r"\1", event.text)
                    raise OpenAiError(429, message, code=quota, kind=quota, headers=NO_RETRY)
                case events.Final():
                    deltas.append(("content", await self._rest_of(event)))
                    self._final = event
                case events.Failure():
                    # Mercury has already retried its model, and the turn may have changed something.
                    raise OpenAiError(502, event.message, headers=NO_RETRY)
        return deltas

    async def _rest_of(self, final: events.Final) -> str:
        """Returns what has not been streamed: a reply that code wrote, and the footer."""
        text = final.text
        if self._has_text:
            text = f"\n\n{text}" if final.failed else ""
        if self._options.wants_json and not self._requests:
            return text
        return text + await asyncio.to_thread(footer_of, final, self._requests, self._catalog)

    def _chunk(self, delta: Mapping[str, str], finish_reason: str | None = None) -> str:
        return self._frame_of([{"index": 0, "delta": delta, "finish_reason": finish_reason}])

    def _frame_of(self, choices: list[object], **fields: object) -> str:
        return _frame({**self._head, "object": "chat.completion.chunk", "choices": choices, **fields})


def _frame(data: Mapping[str, object]) -> str:
    return f"data: {json.dumps(data, separators=(',', ':'))}\n\n"


def _reason(final: events.Final) -> str:
    return "length" if final.is_truncated else "stop"


def _usage(final: events.Final) -> dict[str, int]:
    read, written = final.usage.input_tokens, final.usage.output_tokens
    return {"prompt_tokens": read, "completion_tokens": written, "total_tokens": read + written}
