import asyncio
from datetime import datetime

import pytest

from tests.channels.chat.conftest import connect, open_fake  # noqa: F401 - fixtures


@pytest.fixture
def provider():
    return "ollama"


@pytest.fixture
def at(time_machine):
    """Sets the clock, and has these instances fire what is then due, all at once."""

    async def at(moment, *apps):
        time_machine.move_to(datetime.fromisoformat(moment).timestamp(), tick=False)
        await asyncio.gather(*(app.mercury.scheduler.fire_due() for app in apps))
        await asyncio.gather(*(app.mercury.scheduler.finish_prompts() for app in apps))

    return at
