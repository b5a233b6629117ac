"""A tool's result as text for the model."""

import json
from collections.abc import Callable, Sequence

from mcp import types

from mercury_bot.util.text import clip

LONGEST_RESULT_CHARS = 24_000


def text_of(result: types.CallToolResult, hide_secrets: Callable[[str], str]) -> str:
    """When both the text and the data are long, each gets half of the room."""
    text = hide_secrets("\n".join(_described(block) for block in result.content))
    if result.structured_content is None or _is_repeated(result.structured_content, result.content):
        return clip(text, LONGEST_RESULT_CHARS)
    data = hide_secrets(json.dumps(result.structured_content, ensure_ascii=False))
    text = clip(text, max(LONGEST_RESULT_CHARS // 2, LONGEST_RESULT_CHARS - len(data) - 1))
    return clip(f"{text}\n{data}" if text else data, LONGEST_RESULT_CHARS)


def _is_repeated(data: object, blocks: Sequence[types.ContentBlock]) -> bool:
    """Servers often send the same twice: as it is, or wrapped in an object with one key."""
    texts = [block.text for block in blocks if isinstance(block, types.TextContent)]
    parsed = [_parsed(text) for text in texts]
    as_sent = [block.model_dump(mode="json", by_alias=True, exclude_none=True) for block in blocks]
    forms = [data, *data.values()] if isinstance(data, dict) and len(data) == 1 else [data]
    return bool(blocks) and any(form in (*texts, *parsed, texts, parsed, as_sent) for form in forms)


def _parsed(text: str) -> object:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text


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
