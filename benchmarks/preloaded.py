"""What a fork server does once, so that each `mercury serve` that it starts need not."""

import importlib
import inspect

from mercury_bot.i18n.catalogs import Catalogs
from mercury_bot.memory import conflicts, intent

LIBRARIES = "anyio._backends._asyncio httpcore sqlalchemy.dialects.sqlite uvloop"
OWN = (
    "app cli models.ollama ops.logs ops.server tools.profile tools.rest tools.web tools.wiki "
    "channels.http channels.mcp_server channels.openai_api channels.terminal "
    "channels.discord.adapter channels.slack.adapter channels.telegram.adapter"
)

for name in (*LIBRARIES.split(), *(f"mercury_bot.{each}" for each in OWN.split())):
    importlib.import_module(name)
# The parsed translations and word lists stay cached.
Catalogs()
conflicts.load()
intent.load()
# Bolt looks at the stack, which the first time resolves the path of every module.
inspect.stack()
