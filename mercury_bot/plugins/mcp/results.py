"""A tool's result as text for the model."""

import json
from collections.abc import Callable

from mcp import types

from mercury_bot.text import clip

LONGEST_RESULT_CHARS = 24_000


def text_of(result: types.CallToolResult, hide_secrets: Callable[[str], str]) -> str:
    parts = [_described(block) for block in result.content]
    has_text = any(isinstance(block, types.TextContent) for block in result.content)
    if result.structured_content is not None and not has_text:  # otherwise the text repeats it
        parts.append(json.dumps(result.structured_content, ensure_ascii=False))
    return clip(hide_secrets("\n".join(parts)), LONGEST_RESULT_CHARS)


def _described(block: types.ContentBlock) -> str:
    match block:
        case types.TextContent():
            return block.text
        case types.ImageContent() | types.AudioContent():
            return _not_shown(block.type, block.mime_type, block.data)
        case types.ResourceLink():
            return f"[link to {block.name}: {block.uri}] {block.description or ''}".strip()
    resource = block.resource
    if isinstance(resource, types.TextResourceContents):
        return f"[{resource.uri}]\n{resource.text}"
    return _not_shown(resource.uri, resource.mime_type, resource.blob)


def _not_shown(what: str, mime_type: str | None, base64: str) -> str:
    return f"[{what}: {mime_type or 'binary'}, {len(base64.rstrip('=')) * 3 // 4} bytes, not shown]"
