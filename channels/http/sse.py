"""Encodes a turn's events as Server-Sent Events."""

import json
from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import Any, assert_never

from mercury_bot.channel import events, one_line

from .responses import file_json, to_json

KEEP_ALIVE = ": keep-alive\n\n"
# These characters are legal inside JSON, but some clients split lines at them.
_LINE_BREAKS = {ord(character): json.dumps(character)[1:-1] for character in "\x85\u2028\u2029"}


def encode_event(event: events.Event, with_ids: bool = False) -> str:
    """With `with_ids`, a `pending` event also has the id under which `/confirmations` lists it."""
    match event:
        case events.Text():
            # Nearly every event is text, and a bare string encodes several times faster than an object.
            return _encode("text", f'{{"chunk":{to_json(event.chunk)}}}')
        case events.Reasoning():
            return _event("reasoning", chunk=event.chunk, id=event.id)
        case events.ReasoningEnd():
            return _event("reasoning_end", id=event.id, failed=event.failed)
        case events.ToolStart():
            return _event(
                "tool", label=event.label, detail=event.detail, toolCallId=event.call_id, name=event.name
            )
        case events.ToolFinish():
            return _event("tool_finish", toolCallId=event.call_id, outcome=event.outcome)
        case events.Pending():
            choices = [{"token": token, "label": label} for token, label in event.choices]
            token, offer = choices[0]["token"], event.is_offer or None
            return _event(
                "pending",
                command=event.summary,
                token=token,
                choices=choices,
                offer=offer,
                id=event.id if with_ids else None,
            )
        case events.Login():
            return _event("login", service=event.service, url=event.url)
        case events.Advice():
            return _event("advisor", text=event.text)
        case events.Heard():
            return _event("transcript", name=event.name, text=event.text)
        case events.Settled():
            return ""
        case events.Status():
            return f": {one_line(event.text)}\n\n"
        case events.Final():
            return _event(
                "final",
                text=event.text,
                pendingNote=event.pending_note,
                interrupted=event.interrupted or None,
                notices=event.notices or None,
                sources=[*map(vars, event.sources)] or None,
                file=event.file and {"name": event.file.name, "text": event.file.text},
                files=[*map(file_json, event.files)] or None,
            )
        case events.Failure():
            return _event("error", message=event.message)
    assert_never(event)


def digest_of(seen: Sequence[events.Event]) -> list[dict[str, Any]]:
    """Returns what a client needs to show a finished turn again. Its last item has the answer's `text`.

    Each reasoning is joined into one chunk. Confirmation tokens and a file's content are left out.
    """
    digest: list[dict[str, Any]] = []
    for kind, run in groupby(seen, type):
        for event in run if kind is not events.Reasoning else [_joined(run)]:
            if not isinstance(event, events.Text | events.Status | events.Settled):
                name, data = encode_event(event, with_ids=True).removeprefix("event: ").split("\ndata: ")
                digest.append({k: v for k, v in json.loads(data).items() if k not in ("token", "choices")})
                digest[-1]["type"] = name
    if file := digest[-1].get("file"):
        del file["text"]
    if isinstance(ending := seen[-1], events.Final) and ending.failed:
        digest[-1]["failed"] = True
    digest[-1].setdefault("text", "".join(each.chunk for each in seen if isinstance(each, events.Text)))
    return digest


def _joined(run: Iterable[events.Event]) -> events.Reasoning:
    chunks = [each for each in run if isinstance(each, events.Reasoning)]
    return events.Reasoning("".join(each.chunk for each in chunks), chunks[0].id)


def _event(event: str, /, **fields: object) -> str:
    return _encode(event, to_json({name: value for name, value in fields.items() if value is not None}))


def _encode(event: str, data: str) -> str:
    return f"event: {event}\ndata: {data if data.isascii() else data.translate(_LINE_BREAKS)}\n\n"
