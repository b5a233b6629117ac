"""The state of the model, the channels, the sources and the MCP servers, as this replica sees it."""

import asyncio
from dataclasses import dataclass
from typing import Any

from mercury_bot.admin.context import Admin
from mercury_bot.knowledge.status import SourceStatus, statuses


@dataclass(frozen=True)
class Health:
    model: str
    is_model_reachable: bool
    is_index_reachable: bool | None
    """It is None if search by meaning is off."""
    channels: dict[str, bool]
    sources: list[SourceStatus]
    mcp_servers: dict[str, dict[str, Any]]


async def check(admin: Admin) -> Health:
    mercury = admin.mercury
    sources = await statuses(mercury.knowledge, await admin.sources.all())
    model, index = await asyncio.gather(mercury.model.reachable(), mercury.embeddings.reachable())
    return Health(
        mercury.model.name,
        model,
        None if mercury.embeddings.is_off else index,
        mercury.channels_connected,
        sources,
        mercury.plugins.mcp.states,
    )
