"""Provider-independent types for the requests that go to a model and the deltas that come back."""

import base64
import json
from collections.abc import AsyncGenerator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from functools import cached_property
from typing import Any, Literal, Protocol

from mercury_bot.models.tool_schemas import PortableSchema, UnusableSchema, portable
from mercury_bot.util.text import sanitize

BYTES_PER_TOKEN = 3
TOKENS_PER_MESSAGE = 5
USUAL_EFFORTS = ("low", "medium", "high")


def estimate_tokens(text: str) -> int:
    """Estimates a token count. It is high for English, and about right for code and three-byte scripts."""
    return len(text.encode()) // BYTES_PER_TOKEN + TOKENS_PER_MESSAGE


@dataclass(frozen=True)
class ToolSpec:
    name: str
    description: str
    parameters: Mapping[str, Any]

    @cached_property
    def portable(self) -> PortableSchema:
        """The schema as it is sent to providers. Raises `UnusableSchema`."""
        return portable(self.parameters)

    @cached_property
    def problem(self) -> str | None:
        """The reason why this tool cannot be offered to any model, or None if it can."""
        try:
            _ = self.portable
        except UnusableSchema as error:
            return str(error)
        return None

    @cached_property
    def as_function(self) -> dict[str, Any]:
        """The tool in OpenAI's function format, which Ollama and chat templates accept too."""
        described = {"name": self.name, "description": sanitize(self.description)}
        return {"type": "function", "function": {**described, "parameters": self.portable.schema}}

    @cached_property
    def tokens(self) -> int:
        return 0 if self.problem else estimate_tokens(json.dumps(self.as_function))


@dataclass(frozen=True)
class ToolCall:
    id: str
    name: str
    arguments: Mapping[str, Any] | None
    """This is None if the model wrote something other than a JSON object."""
    replay: Mapping[str, Any] = field(default_factory=dict)
    """Provider data, such as a signature, that must accompany this call whenever it is sent back."""

    @cached_property
    def arguments_json(self) -> str:
        return json.dumps(self.arguments or {}, ensure_ascii=False, sort_keys=True)


@dataclass(frozen=True)
class Image:
    jpeg: bytes = field(repr=False)
    tokens: int

    @property
    def encoded(self) -> str:
        return base64.b64encode(self.jpeg).decode()

    @property
    def url(self) -> str:
        return f"data:image/jpeg;base64,{self.encoded}"


@dataclass(frozen=True)
class Message:
    role: Literal["user", "assistant", "tool"]
    content: str
    calls: Sequence[ToolCall] = ()
    answers: ToolCall | None = None
    """In a tool message, the call whose result this is."""
    failed: bool = False
    replay: Mapping[str, Any] = field(default_factory=dict)
    """Provider data, such as signed reasoning, that must be sent back. It is never archived."""
    images: Sequence[Image] = ()

    @cached_property
    def tokens(self) -> int:
        written = self.content + "".join(call.arguments_json for call in self.calls)
        return estimate_tokens(written) + sum(image.tokens for image in self.images)

    @cached_property
    def replay_tokens(self) -> int:
        return estimate_tokens(json.dumps(self.replay, ensure_ascii=False)) if self.replay else 0

    def without_images(self) -> "Message":
        if not self.images:
            return self
        return replace(self, content=f"{self.content}\n[You are not shown these images.]", images=())


@dataclass(frozen=True)
class Request:
    system: str
    messages: Sequence[Message]
    tools: Sequence[ToolSpec] = ()
    effort: str | None = None
    retries_silence: bool = True
    withheld: Sequence[ToolSpec] = ()
    """Tools that are not offered. They are listed so that a call written as text is still recognised."""
    answer_start: str = ""
    """Text that the answer is forced to begin with. Only a `local:` model supports this."""


@dataclass(frozen=True, slots=True)
class Usage:
    input_tokens: int = 0
    """The size of the whole prompt, including any cached part."""
    output_tokens: int = 0

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(self.input_tokens + other.input_tokens, self.output_tokens + other.output_tokens)


@dataclass(slots=True)
class Text:
    chunk: str


@dataclass(slots=True)
class Thought:
    chunk: str


class Wait(Enum):
    WORKING = auto()
    DOWNLOADING = auto()
    LOADING = auto()
    RETRYING = auto()


@dataclass(frozen=True, slots=True)
class Waiting:
    """A heartbeat: the model is still working, but has no output to show."""

    reason: Wait = Wait.WORKING
    percent: int = 0


@dataclass(frozen=True, slots=True)
class Done:
    """The last delta of a complete stream. Tool calls arrive only here, so they are never partial."""

    calls: Sequence[ToolCall] = ()
    usage: Usage = Usage()
    truncated: bool = False
    replay: Mapping[str, Any] = field(default_factory=dict)


Delta = Text | Thought | Waiting | Done


@dataclass(frozen=True)
class Traits:
    """A model's limits and abilities."""

    context_tokens: int
    output_tokens: int
    calls_tools: bool
    is_tiny: bool = False
    """True if the model echoes instructions longer than a few lines, and cannot write a usable note."""
    efforts: tuple[str, ...] = ()
    has_vision: bool = False
    is_small: bool = False
    """True if it often misses the right tool, so code does look-ups and simple requests for it."""

    @property
    def input_tokens(self) -> int:
        return self.context_tokens - min(self.output_tokens, self.context_tokens // 4)


class UsageAccount(Protocol):
    """The account in which a model's token usage is recorded."""

    async def check(self) -> None:
        """Raises if the account may not spend any more tokens."""

    async def charge(self, model: str, used: Usage) -> None: ...


class Provider(Protocol):
    """Translates to and from one vendor's API. It raises every failure as a `ModelError`."""

    def prepare(self) -> AsyncGenerator[Waiting | Traits]:
        """Gets the model ready, yielding progress and finally its traits."""

    def stream(self, request: Request) -> AsyncGenerator[Delta]: ...

    async def check(self) -> None:
        """Raises unless the model can be reached. It spends no tokens."""

    async def close(self) -> None: ...


def template_messages(request: Request) -> list[dict[str, Any]]:
    """Returns the messages in the form that chat templates take, in Ollama and in transformers."""
    wire: list[dict[str, Any]] = [{"role": "system", "content": request.system}]
    for message in request.messages:
        wire.append({"role": message.role, "content": message.content})
        if message.images:
            wire[-1]["images"] = [image.encoded for image in message.images]
        if call := message.answers:
            wire[-1] |= {"tool_call_id": call.id, "tool_name": call.name, "name": call.name}
        if thinking := message.replay.get("thinking"):
            wire[-1]["thinking"] = thinking
        if message.calls:
            wire[-1]["tool_calls"] = [
                {
                    "id": call.id,
                    "type": "function",
                    "function": {"name": call.name, "arguments": call.arguments or {}},
                }
                for call in message.calls
            ]
    return wire
