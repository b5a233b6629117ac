"""A turn's events as Server-Sent Events."""

import json
from typing import assert_never

from mercury_bot.channel import events, one_line

from .responses import to_json

KEEP_ALIVE = ": keep-alive\n\n"
# Legal inside JSON, but some clients split lines at them.
_LINE_BREAKS = {ord(character): json.dumps(character)[1:-1] for character in "\x85\u2028\u2029"}


def encode_event(event: events.Event) -> str:
    match event:
        case events.Text():
            # Nearly every frame is one, and a bare string is encoded several times faster than an object.
            return _encode("text", f'{{"chunk":{to_json(event.chunk)}}}')
        case events.Reasoning():
            return _encode_fields("reasoning", chunk=event.chunk, id=event.id)
        case events.ReasoningEnd():
            return _encode_fields("reasoning_end", id=event.id, failed=event.failed)
        case events.ToolStart():
            return _encode_fields(
                "tool", label=event.label, detail=event.detail, toolCallId=event.call_id, name=event.name
            )
        case events.ToolFinish():
            return _encode_fields("tool_finish", toolCallId=event.call_id, outcome=event.outcome)
        case events.Pending():
            choices = [{"token": token, "label": label} for token, label in event.choices]
            return _encode_fields(
                "pending", command=event.summary, token=choices[0]["token"], choices=choices
            )
        case events.Login():
            return _encode_fields("login", service=event.service, url=event.url)
        case events.Advice():
            return _encode_fields("advisor", text=event.text)
        case events.Heard():
            return _encode_fields("transcript", name=event.name, text=event.text)
        case events.Settled():
            return ""
        case events.Status():
            return f": {one_line(event.text)}\n\n"
        case events.Final():
            return _encode_fields(
                "final",
                text=event.text,
                pendingNote=event.pending_note,
                interrupted=event.interrupted or None,
                notices=event.notices or None,
                file=event.file and {"name": event.file.name, "text": event.file.text},
            )
        case events.Failure():
            return _encode_fields("error", message=event.message)
    assert_never(event)


def _encode_fields(event: str, /, **fields: object) -> str:
    return _encode(event, to_json({name: value for name, value in fields.items() if value is not None}))


def _encode(event: str, data: str) -> str:
    return f"event: {event}\ndata: {data if data.isascii() else data.translate(_LINE_BREAKS)}\n\n"
