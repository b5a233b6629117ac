"""Reads a conversation of a ChatGPT export. Its messages form a tree, of which one branch was on show."""

import re
from collections import defaultdict
from datetime import datetime
from typing import Annotated, Any

from pydantic import AliasChoices, AliasPath, BaseModel, Field

from mercury_bot.memory.transfer.chats.conversation import (
    Conversation,
    ConversationId,
    LeftOut,
    Start,
    branch_to,
)
from mercury_bot.util import clock

_WITHOUT_WORDS = {
    "thoughts": LeftOut.REASONING,
    "reasoning_recap": LeftOut.REASONING,
    "user_editable_context": LeftOut.HIDDEN,
    "model_editable_context": LeftOut.HIDDEN,
    "code": LeftOut.TOOLS,
    "execution_output": LeftOut.TOOLS,
}
# ChatGPT draws links and cards in place of these markers, most of which use private-use characters.
_MARKER = re.compile("\ue200[^\ue200\ue201]*\ue201|[\ue203\ue204\ue206]|【[\\d:]+†[^【】]*】")
_ENTITY_NAME = re.compile('\ue200entity\ue202\\["[^"]*", ?"([^"]*)"')


class _Content(BaseModel):
    content_type: str = "text"
    parts: list[Any] | None = None


class _Metadata(BaseModel):
    is_visually_hidden_from_conversation: bool | None = None
    attachments: Annotated[list[dict[str, Any]], Field(fail_fast=True)] | None = None
    content_references: list[Any] | None = None


class _Message(BaseModel):
    role: str = Field(validation_alias=AliasPath("author", "role"))
    recipient: str | None = None
    create_time: datetime | None = None
    content: _Content | None = None
    metadata: _Metadata | None = None


class _Node(BaseModel):
    parent: str | None = None
    message: _Message | None = None

    @property
    def at(self) -> int:
        return clock.of(self.message.create_time) if self.message and self.message.create_time else 0


class _Export(BaseModel):
    id: ConversationId = Field(validation_alias=AliasChoices("conversation_id", "id"))
    title: str | None = None
    create_time: Start
    current_node: str | None = None
    mapping: dict[str, Any]


def read(value: object) -> Conversation:
    export = _Export.model_validate(value)
    conversation = Conversation(f"chatgpt-{export.id}", export.title or "", export.create_time)
    # Each node is checked alone, so that a million bad ones do not make a million errors.
    nodes = {name: _Node.model_validate(node) for name, node in export.mapping.items()}
    leaf = export.current_node
    if leaf not in nodes:
        leaf = max(reversed(nodes), key=lambda name: nodes[name].at, default=None)
    for name in branch_to(leaf, {name: node.parent for name, node in nodes.items()}):
        if message := nodes.pop(name).message:
            _add(conversation, message)
    conversation.left_out[LeftOut.BRANCHES] += sum(bool(node.message) for node in nodes.values())
    return conversation


def _add(conversation: Conversation, message: _Message) -> None:
    content, metadata = message.content or _Content(), message.metadata or _Metadata()
    left_out, texts = conversation.left_out, []
    for part in content.parts or ():
        match part:
            case str(text) | {"content_type": "audio_transcription", "text": str(text)}:
                texts.append(text)
            case {"content_type": "image_asset_pointer"}:
                left_out[LeftOut.IMAGES] += 1
            case {"content_type": "audio_asset_pointer" | "real_time_user_audio_video_asset_pointer"}:
                left_out[LeftOut.ATTACHMENTS] += 1
            case _:
                left_out[LeftOut.UNKNOWN] += 1
    # An image is listed both as a part and as an attachment.
    media_types = (str(each.get("mime_type") or each.get("mimeType")) for each in metadata.attachments or ())
    left_out[LeftOut.ATTACHMENTS] += sum(not each.startswith("image/") for each in media_types)

    if message.role == "tool" or message.recipient not in (None, "all"):
        left_out[LeftOut.TOOLS] += 1
    elif content.content_type not in ("text", "multimodal_text"):
        left_out[_WITHOUT_WORDS.get(content.content_type, LeftOut.UNKNOWN)] += 1
    elif message.role not in ("user", "assistant") or metadata.is_visually_hidden_from_conversation:
        left_out[LeftOut.HIDDEN] += any(texts)
    elif message.role == "user":
        conversation.add("user", texts, message.create_time)
    else:
        conversation.add("assistant", _without_markers(texts, metadata), message.create_time)


def _without_markers(texts: list[str], metadata: _Metadata) -> list[str]:
    """Replaces each marker with the Markdown that the export gives for it, or with the name that it holds."""
    markdown = defaultdict(list)
    for reference in reversed(metadata.content_references or ()):
        match reference:
            case {"matched_text": str(marker), "alt": str(alt)}:
                markdown[marker].append(alt)

    def replacement(marker: re.Match[str]) -> str:
        if given := markdown.get(marker[0]):
            return given.pop()
        return name[1] if (name := _ENTITY_NAME.match(marker[0])) else ""

    return [_MARKER.sub(replacement, text) for text in texts]
