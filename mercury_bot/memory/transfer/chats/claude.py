"""Reads a conversation of a Claude export. Of a retried or edited message, the newest branch is kept."""

from collections import Counter
from datetime import datetime
from typing import Annotated, Any

from pydantic import BaseModel, Field

from mercury_bot.memory.transfer.chats.conversation import (
    Conversation,
    ConversationId,
    LeftOut,
    Start,
    branch_to,
)

_NO_PARENT = "00000000-0000-4000-8000-000000000000"
_IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".gif", ".webp", ".heic")


class _File(BaseModel):
    file_name: str | None = None


class _Message(BaseModel):
    uuid: str | None = None
    parent_message_uuid: str | None = None
    sender: str
    created_at: datetime | None = None
    text: str | None = None
    content: list[Any] | None = None
    attachments: Annotated[list[_File], Field(fail_fast=True)] | None = None
    files: Annotated[list[_File], Field(fail_fast=True)] | None = None


class _Export(BaseModel):
    uuid: ConversationId
    name: str | None = None
    created_at: Start
    current_leaf_message_uuid: str | None = None
    chat_messages: Annotated[list[_Message], Field(fail_fast=True)]


def read(value: object) -> Conversation:
    export = _Export.model_validate(value)
    conversation = Conversation(f"claude-{export.uuid}", export.name or "", export.created_at)
    messages = {each.uuid or str(number): each for number, each in enumerate(export.chat_messages)}
    parents: dict[str, str | None] = {}
    last = None
    for name, message in messages.items():
        # Older exports name no parents, and list one branch in order.
        parent = message.parent_message_uuid
        parents[name] = parent if parent in messages or parent == _NO_PARENT else last
        last = name
    leaf = export.current_leaf_message_uuid
    for name in branch_to(leaf if leaf in messages else last, parents):
        _add(conversation, messages.pop(name))
    conversation.left_out[LeftOut.BRANCHES] += len(messages)
    return conversation


def _add(conversation: Conversation, message: _Message) -> None:
    left_out = conversation.left_out
    # Beside blocks, `text` repeats them, with the reasoning and a placeholder for each tool.
    texts = [] if message.content else [message.text or ""]
    for block in message.content or ():
        match block:
            case {"type": "text" | "voice_note", "text": str(text)}:
                texts.append(text)
            case {"type": "thinking" | "redacted_thinking"}:
                left_out[LeftOut.REASONING] += 1
            case {"type": "tool_use" | "tool_result"}:
                left_out[LeftOut.TOOLS] += 1
            case {"type": "token_budget"}:
                pass
            case _:
                left_out[LeftOut.UNKNOWN] += 1
    # A document can be in both lists.
    attached = Counter(each.file_name or "" for each in message.attachments or ())
    files = Counter(each.file_name or "" for each in message.files or ())
    for name in (attached | files).elements():
        left_out[LeftOut.IMAGES if name.lower().endswith(_IMAGE_SUFFIXES) else LeftOut.ATTACHMENTS] += 1
    if message.sender in ("human", "assistant"):
        conversation.add("user" if message.sender == "human" else "assistant", texts, message.created_at)
    else:
        left_out[LeftOut.HIDDEN] += 1
