"""One connection to an MCP server: lists its tools, calls them, and turns their results into text."""

import json
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from typing import Any

import anyio
from anyio.abc import TaskGroup, TaskStatus
from mcp import Client, MCPError, types
from mcp.client import MCPMessage, SendNext
from mcp.client.subscriptions import ListenNotSupportedError, SubscriptionLost

from mercury_bot import __version__
from mercury_bot.plugins.mcp.errors import server_error
from mercury_bot.plugins.mcp.settings import ServerConfig
from mercury_bot.plugins.mcp.tools import SCHEMA_AS_SENT
from mercury_bot.plugins.mcp.transports import http_transport, stdio_transport
from mercury_bot.util.text import clip

MOST_PAGES = 50
LONGEST_RESULT_CHARS = 24_000


class Session:
    client: Client
    tasks: TaskGroup

    def __init__(self, config: ServerConfig, token: str | None, on_change: Callable[[], None]) -> None:
        self.has_ended = False
        self._config = config
        self._token = token
        self._on_change = on_change

    async def tools(self) -> list[types.Tool]:
        """Lists the server's tools that the operator's settings allow."""
        found, cursor = list[types.Tool](), None
        for _ in range(MOST_PAGES if self.client.server_capabilities.tools else 0):
            page = await self.client.list_tools(cursor=cursor)
            found += [tool for tool in page.tools if self._config.settings.allows(tool.name)]
            if not (cursor := page.next_cursor):
                break
        return found

    async def call(self, tool: str, arguments: Mapping[str, Any]) -> str:
        with anyio.fail_after(self._config.settings.timeout_ms / 1000):
            result = await self.client.call_tool(tool, dict(arguments))
        text = text_of(result, lambda whole: self._config.hide_secrets(whole, self._token))
        if result.is_error:
            raise server_error(self._config, text)
        return text

    async def follow_changes(self) -> None:
        """Subscribes to tool changes. Since the July 2026 protocol, a server sends them only on request."""
        if (offered := self.client.server_capabilities.tools) and offered.list_changed:
            await self.tasks.start(self._listen)

    async def handle_message(self, message: object) -> None:
        if isinstance(message, types.ToolListChangedNotification):
            self._on_change()

    def end(self) -> None:
        self.has_ended = True
        self._on_change()

    async def _listen(self, task_status: TaskStatus[None]) -> None:
        changes = None
        with suppress(ListenNotSupportedError, SubscriptionLost, MCPError):
            async with self.client.listen(tools_list_changed=True) as changes:
                task_status.started()
                async for _ in changes:
                    self._on_change()
        if changes is None:
            task_status.started()
        else:  # the server may be gone; if not, the regular checks find its changes
            self._on_change()


async def _sanitize_tool_list(message: MCPMessage[Any], call_next: SendNext) -> dict[str, Any]:
    """Repairs a tool listing, because the SDK rejects the whole listing if one tool is malformed."""
    result = await call_next(message)
    if message.method != "tools/list" or not isinstance(listed := result.get("tools"), list):
        return result
    named = (each for each in listed if isinstance(each, dict) and isinstance(each.get("name"), str))
    return result | {"tools": [_well_formed(each) for each in named]}


def _well_formed(tool: dict[str, Any]) -> dict[str, Any]:
    schema = tool.get("inputSchema") or {}
    if isinstance(schema, str):
        with suppress(ValueError, RecursionError):
            schema = json.loads(schema)
    # The SDK reads the properties, to learn which arguments it must repeat in HTTP headers.
    given = _object(_object(schema).get("properties"))
    properties = {name: each for name, each in given.items() if isinstance(each, dict)}
    return {
        **{key: tool[key] for key in ("name", "title", "description") if isinstance(tool.get(key), str)},
        "inputSchema": {"type": "object", "properties": properties},
        "annotations": {"readOnlyHint": _object(tool.get("annotations")).get("readOnlyHint") is True},
        "_meta": {SCHEMA_AS_SENT: schema},
    }


def _object(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


@asynccontextmanager
async def open_session(
    config: ServerConfig, token: str | None = None, on_change: Callable[[], None] = lambda: None
) -> AsyncIterator[Session]:
    """Connects with no callbacks, so the server cannot use the model, list roots or ask people questions."""
    session = Session(config, token, on_change)
    client = Client(
        stdio_transport(config, session.end) if config.settings.command else http_transport(config, token),
        client_info=types.Implementation(name="mercury-bot", version=__version__),
        message_handler=session.handle_message,
        middleware=[_sanitize_tool_list],
        validate_tool_results=False,  # a write that took effect must not look as if it failed
        cache=None,
    )
    async with client as session.client, anyio.create_task_group() as session.tasks:
        yield session
        session.tasks.cancel_scope.cancel()


def text_of(result: types.CallToolResult, hide_secrets: Callable[[str], str]) -> str:
    """Returns a result as text. If its text and structured data are both long, each gets half the limit."""
    text = hide_secrets("\n".join(_block_text(block) for block in result.content))
    if result.structured_content is None or _is_repeated(result.structured_content, result.content):
        return clip(text, LONGEST_RESULT_CHARS)
    data = hide_secrets(json.dumps(result.structured_content, ensure_ascii=False))
    text = clip(text, max(LONGEST_RESULT_CHARS // 2, LONGEST_RESULT_CHARS - len(data) - 1))
    return clip(f"{text}\n{data}" if text else data, LONGEST_RESULT_CHARS)


def _is_repeated(data: object, blocks: Sequence[types.ContentBlock]) -> bool:
    """Whether the structured data only repeats the content, as it is or in an object with one key."""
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


def _block_text(block: types.ContentBlock) -> str:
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
