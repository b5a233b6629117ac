"""The one place where the parts are wired together."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager

from mercury_bot import commands
from mercury_bot.config import Section
from mercury_bot.conversations import Archive, LiveHistories
from mercury_bot.i18n import Catalog, Catalogs
from mercury_bot.models import Model
from mercury_bot.people import Caller, People
from mercury_bot.plugins import Plugin
from mercury_bot.plugins.loading import installed_plugins, tools_of
from mercury_bot.settings import Settings
from mercury_bot.store import Database
from mercury_bot.turn import Pipeline
from mercury_bot.turn.parts import Parts

DATABASE_FILE = "mercury.db"


class Mercury:
    """What a channel talks to."""

    def __init__(self, config: Section, extra_plugins: Sequence[Plugin]) -> None:
        self.config = config
        self.settings = config.read(Settings)
        self.plugins = [*installed_plugins(config.child("plugins")), *extra_plugins]
        tools = tools_of(self.plugins)
        self.catalogs = Catalogs(plugin.locales for plugin in self.plugins if plugin.locales)
        self.commands = commands.Commands(commands.BUILT_IN)
        self.model = Model(self.settings.model, config.environ)
        self.database = Database(config.home / DATABASE_FILE)
        self.people = People(self.database, self.catalogs, self.settings)
        self.histories = LiveHistories(self.settings.session.idle_timeout_ms)
        self.turns = Pipeline(
            Parts(self.settings, self.database, self.model, self.histories, self.commands, tools)
        )

    def archive(self, caller: Caller, channel: str) -> Archive:
        return Archive(self.database, caller.space, channel)

    def starter_hint(self, catalog: Catalog) -> str:
        return catalog.say(
            "This is the small starter model. For a stronger one, set MERCURY_MODEL to "
            "ollama:NAME, openai:NAME or anthropic:NAME."
        )


@asynccontextmanager
async def open_mercury(config: Section, extra_plugins: Sequence[Plugin] = ()) -> AsyncIterator[Mercury]:
    mercury = await asyncio.to_thread(Mercury, config, extra_plugins)
    try:
        yield mercury
    finally:
        await mercury.turns.close()
        await mercury.model.close()
        await asyncio.to_thread(mercury.database.close)
