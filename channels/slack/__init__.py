"""Slack, on slack-bolt."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING

from mercury_bot.channel import Host

from ..chat.config import enabled_settings
from ..chat.runtime import running
from .config import SlackSettings

if TYPE_CHECKING:
    from .adapter import Slack


def _adapter() -> "type[Slack]":
    from .adapter import Slack

    return Slack


@asynccontextmanager
async def channel(host: Host) -> AsyncIterator[None]:
    settings = enabled_settings(host.section, SlackSettings)
    adapter = await asyncio.to_thread(
        lambda: _adapter()(settings, {each.name for each in host.mercury.commands})
    )
    async with running(host, adapter, settings):
        if not settings.app_token:
            adapter.add_events_route(host.web)
        yield
