"""Reads a request for a chat completion: its last user message is typed, and the rest is history."""

import base64
import json
import mimetypes
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Annotated, Any, BinaryIO, Literal

from pydantic import BaseModel, BeforeValidator, Field, ValidationError

from mercury_bot.channel import (
    MOST_FILES,
    ClientHistory,
    EarlierMessage,
    Message,
    Upload,
    clip,
    paragraphs,
    sanitize,
    spool_of,
)

from .errors import OpenAiError
from .footer import split_off_footer

MAX_REQUEST_BYTES = 32 * 2**20
MAX_MESSAGES, MAX_PARTS = 10_000, 200
# These limit what is used of a request. Older messages and files are left out.
MOST_INSTRUCTION_CHARS, MOST_HISTORY_CHARS, MOST_EARLIER_FILES = 50_000, 250_000, 4
AS_JSON = "Answer with one JSON value and nothing else, not even a code fence."


class _Image(BaseModel):
    url: str


class _File(BaseModel):
    filename: str | None = None
    file_data: str | None = None


class _Audio(BaseModel):
    data: str
    format: str = "wav"


class _Part(BaseModel):
    type: str
    text: str | None = None
    refusal: str | None = None
    image_url: Annotated[
        _Image | None, BeforeValidator(lambda v: {"url": v} if isinstance(v, str) else v)
    ] = None
    file: _File | None = None
    input_audio: _Audio | None = None

    @property
    def words(self) -> str | None:
        return self.refusal if self.text is None else self.text


def _as_parts(content: object) -> object:
    return [{"type": "text", "text": content or ""}] if isinstance(content, str | None) else content


class _Message(BaseModel):
    role: Literal["system", "developer", "user", "assistant", "tool", "function"]
    content: Annotated[
        list[_Part], Field(max_length=MAX_PARTS, fail_fast=True), BeforeValidator(_as_parts)
    ] = []

    @property
    def text(self) -> str:
        return "\n\n".join(each.words for each in self.content if each.words)

    @property
    def file_parts(self) -> list[_Part]:
        return [each for each in self.content if each.words is None]


class _StreamOptions(BaseModel):
    include_usage: bool | None = None


class _ResponseFormat(BaseModel):
    type: str = "text"
    json_schema: dict[str, Any] | None = None


class Options(BaseModel):
    """Other fields, such as `temperature` and `tools`, are ignored."""

    model: str | None = None
    stream: bool | None = None
    stream_options: _StreamOptions | None = None
    response_format: _ResponseFormat | None = None
    n: Literal[1] | None = None
    tool_choice: Literal["auto", "none"] | None = None

    @property
    def wants_json(self) -> bool:
        return self.response_format is not None and self.response_format.type != "text"

    @property
    def wants_usage(self) -> bool:
        return bool(self.stream_options and self.stream_options.include_usage)


class _Body(Options):
    messages: Annotated[list[_Message], Field(max_length=MAX_MESSAGES, fail_fast=True)]


@dataclass(frozen=True)
class Chat:
    message: Message
    history: ClientHistory
    options: Options


def parse(raw: bytearray) -> Chat:
    """This blocks, because it writes the request's files to disk."""
    try:
        body = _Body.model_validate_json(raw)
    except ValidationError as invalid:
        first = invalid.errors(include_input=False)[0]
        param = ".".join(map(str, first["loc"]))
        raise OpenAiError(400, f"{param or 'The body'}: {first['msg']}.", param=param or None) from None
    messages, body.messages = body.messages, []
    instructions = [each.text for each in messages if each.role in ("system", "developer")]
    said = [each for each in messages if each.role not in ("system", "developer")]
    if said and said[-1].role == "assistant" and not said[-1].text:  # Some clients add one, to be filled.
        said.pop()
    if not said or said[-1].role != "user":
        raise _invalid("The last message must be the user's.")
    *earlier, last = said
    if len(last.file_parts) > MOST_FILES:
        raise _invalid(f"A message can have at most {MOST_FILES} files.")
    files = [_upload(part, number) for number, part in enumerate(last.file_parts, 1)]
    if not (last.text.strip() or files):
        raise _invalid("The last message is empty.")
    given = clip(sanitize(paragraphs(*instructions, _format_of(body))), MOST_INSTRUCTION_CHARS)
    return Chat(Message(last.text, files), ClientHistory(given, _newest(earlier)), body)


def _format_of(options: Options) -> str:
    if not (options.response_format and options.wants_json):
        return ""
    schema = (options.response_format.json_schema or {}).get("schema")
    return f"{AS_JSON} It must match this JSON Schema: {json.dumps(schema)}" if schema else AS_JSON


def _newest(messages: Sequence[_Message]) -> list[EarlierMessage]:
    kept: list[EarlierMessage] = []
    chars, file_count = 0, 0
    for message in reversed(messages):
        text, notice, files = message.text, "", []
        if message.role == "assistant":
            text, notice = split_off_footer(text)
        elif message.role != "user":
            text, notice = "", text
        else:
            files = _readable(message.file_parts[: MOST_EARLIER_FILES - file_count])
        text, notice = (sanitize(clip(each, MOST_HISTORY_CHARS // 2)).strip() for each in (text, notice))
        chars, file_count = chars + len(text) + len(notice), file_count + len(files)
        if chars > MOST_HISTORY_CHARS:
            break
        if notice:
            kept.append(EarlierMessage("notice", notice))
        if text or message.role == "user":
            kept.append(EarlierMessage("user" if message.role == "user" else "assistant", text, files))
    return kept[::-1]


def _readable(parts: Sequence[_Part]) -> list[Upload]:
    """A file that was refused when it was sent must not fail every later request."""
    files = []
    for number, part in enumerate(parts, 1):
        with suppress(OpenAiError):
            files.append(_upload(part, number))
    return files


def _upload(part: _Part, number: int) -> Upload:
    name, media_type, data = "", "", ""
    if part.image_url and part.image_url.url.startswith("data:"):
        data = part.image_url.url
    elif part.file and part.file.file_data:
        name, data = part.file.filename or "", part.file.file_data
    elif part.input_audio:
        media_type, data = f"audio/{part.input_audio.format}", part.input_audio.data
    else:
        raise _invalid(
            "A part must be text, or hold its file as base64. Addresses and file ids are not fetched."
        )
    if data.startswith("data:"):
        header, _, data = data.partition(",")
        media_type = header.removeprefix("data:").partition(";")[0]
    try:
        content = base64.b64decode("".join(data.split()) + "==")
    except ValueError:
        raise _invalid("A file's content is not valid base64.") from None
    file = spool_of(content)

    async def fetch(_max_bytes: int) -> BinaryIO:
        return file

    name = name or f"file-{number}{mimetypes.guess_extension(media_type) or ''}"
    return Upload(sanitize(name), fetch, media_type, len(content))


def _invalid(message: str) -> OpenAiError:
    return OpenAiError(400, message, param="messages")
