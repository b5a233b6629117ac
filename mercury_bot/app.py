"""The one place where the services are created and wired together."""

import asyncio
import logging
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from functools import partial

from cachetools import TTLCache

from mercury_bot import commands
from mercury_bot.attachments.file_reader import FileReader
from mercury_bot.attachments.types import UNSTORED_FILE_BYTES, UNSTORED_FILE_SECONDS
from mercury_bot.auth.claims import open_issuer_warnings
from mercury_bot.auth.service_logins import Logins
from mercury_bot.auth.sign_ins import SignIns
from mercury_bot.conversations import HistoryCache
from mercury_bot.i18n import Catalog, Catalogs, language_name
from mercury_bot.knowledge.base import KnowledgeBase
from mercury_bot.linking.codes import Linking
from mercury_bot.linking.merging import merge
from mercury_bot.memory import MemoryStores, conflicts, intent
from mercury_bot.memory.sessions.lifecycle import Sessions
from mercury_bot.models.catalogue import Catalogue
from mercury_bot.models.usage import UsageMeter
from mercury_bot.people import Directory, People
from mercury_bot.people.activity import Activity
from mercury_bot.people.admission import StaticDirectory
from mercury_bot.plugins import Plugin
from mercury_bot.plugins.commands import Commands
from mercury_bot.plugins.loading import commands_of, installed_plugins, mcp_servers
from mercury_bot.reminders.notifications import Notifier
from mercury_bot.search import ChromaMonitor, EmbeddingService
from mercury_bot.search.reranking import Reranker
from mercury_bot.settings import ConfigError, Section, Settings
from mercury_bot.store.encryption import Sealer
from mercury_bot.store.stores import open_stores
from mercury_bot.turn.context import Services
from mercury_bot.turn.decisions import WRONG_TOKENS_PER_MINUTE
from mercury_bot.turn.pipeline import Pipeline
from mercury_bot.turn.running import TurnQueues
from mercury_bot.turn.scheduler import Scheduler
from mercury_bot.turn.tool_registry import ToolRegistry
from mercury_bot.util import clock
from mercury_bot.util.rate_limit import RateLimit

log = logging.getLogger(__name__)


class Mercury(Services):
    """A running instance: the services that turns share, and what starts turns."""

    def __init__(self, config: Section, extra_plugins: Sequence[Plugin]) -> None:
        """Reads files and imports libraries. This blocks."""
        self.config = config
        self.settings = settings = config.read(Settings)
        plugins = [*installed_plugins(config.child("plugins")), *extra_plugins]
        servers = mcp_servers(config.child("plugins"), settings.server.public_url)
        self.plugins = ToolRegistry(plugins, config.home / "skills", servers)
        self.catalogs = Catalogs(plugin.locales for plugin in plugins if plugin.locales)
        conflicts.load()
        intent.load()
        self.commands = Commands([*commands.BUILT_IN, *commands_of(plugins)])
        self.models = Catalogue(settings.model, config.environ)
        self.model = self.models.default
        self.database, self.vault, self.peers = stores = open_stores(settings, config.home)
        chroma = ChromaMonitor(url, self.database) if (url := settings.store.chroma_url) else None
        self.embeddings = EmbeddingService(
            settings.memory.with_server_of(settings.model), config.home / "index", config.environ, chroma
        )
        reranker = Reranker(
            self.embeddings, settings.knowledge.reranker_beside(settings.memory.embedding_model)
        )
        self.meter = UsageMeter(self.database, settings)
        self.memories = MemoryStores(
            self.database,
            self.vault,
            self.embeddings,
            reranker,
            self.models,
            self.meter,
            settings,
            config.home,
        )
        self.sessions = Sessions(self.memories, self.peers)
        self.people = People(
            self.database,
            self.vault,
            self.catalogs,
            settings,
            directory_of(plugins, settings),
            partial(merge, self.embeddings),
        )
        self.activity = Activity()
        self.notifier = Notifier(self.database, self.people)
        self.linking = Linking(self.database, self.vault, self.people, self.embeddings)
        key = settings.secret_key
        self.sealer = Sealer(key.get_secret_value() if key else None, config.home)
        connectors = [each for plugin in plugins for each in plugin.connectors]
        self.knowledge = KnowledgeBase(
            stores, self.embeddings, reranker, self.sealer, settings, config.home, connectors
        )
        self.channels_connected: dict[str, bool] = {}
        self.chats = {}
        self.logins = self._logins(self.plugins.all)
        self.sign_ins = SignIns(self.database)
        self.files = FileReader(settings, config.environ)
        self.unstored_files = TTLCache(
            UNSTORED_FILE_BYTES, UNSTORED_FILE_SECONDS, getsizeof=lambda file: len(file.content)
        )
        self.histories = HistoryCache(settings.session.idle_timeout_ms)
        self.queues = TurnQueues(self.peers)
        self.wrong_tokens = RateLimit(WRONG_TOKENS_PER_MINUTE, clock.MINUTE)
        self.turns = Pipeline(self)
        self.scheduler = Scheduler(self, self.people, self.turns)

    def needs_the_model(self, text: str) -> bool:
        """Returns False for a command, and for a memory request that code answers by itself."""
        return not (self.commands.match(text) or intent.shortcut_in(text))

    def is_urgent(self, text: str) -> bool:
        """Returns True for a command, such as /stop, that does not wait for earlier messages."""
        invoked = self.commands.match(text)
        return bool(invoked and invoked[0].jumps_the_queue)

    def language_names(self) -> dict[str, str]:
        """Maps the tag of each supported language to its name in that language."""
        return {tag: language_name(tag, self.catalogs.best([tag]).locale) for tag in self.catalogs.languages}

    def starter_hint(self, catalog: Catalog) -> str:
        return catalog.say(
            "This is the small starter model. For a stronger one, set MERCURY_MODEL to "
            "ollama:NAME, openai:NAME or anthropic:NAME."
        )

    def warn_of_open_issuers(self) -> None:
        has_directory = directory_of(self.plugins.all, self.settings) is not None
        for warning, fix in open_issuer_warnings(self.settings, has_directory):
            log.warning("%s %s", warning, fix)

    def _logins(self, plugins: Sequence[Plugin]) -> Logins:
        check_public_url(plugins, self.settings)
        services = {plugin.name: plugin.login for plugin in plugins if plugin.login}
        services |= self.plugins.mcp.discoveries
        return Logins(self.database, self.peers, self.sealer, services, self.settings.server.public_url or "")


def directory_of(plugins: Sequence[Plugin], settings: Settings) -> Directory | None:
    found = {plugin.name: plugin.directory for plugin in plugins if plugin.directory}
    if (listed := settings.directory.people) is not None:
        found["directory.people"] = StaticDirectory(listed)
    if len(found) > 1:
        raise ConfigError(f"There can be one directory, but {' and '.join(found)} each give one.")
    return next(iter(found.values()), None)


def check_public_url(plugins: Sequence[Plugin], settings: Settings) -> None:
    if (services := [plugin.name for plugin in plugins if plugin.login]) and not settings.server.public_url:
        raise ConfigError(
            f"People sign in to {', '.join(services)}, which must then send them back here. "
            "Set HTTP_SURFACE_PUBLIC_URL to the address at which their browsers reach Mercury."
        )


@asynccontextmanager
async def open_mercury(config: Section, extra_plugins: Sequence[Plugin] = ()) -> AsyncIterator[Mercury]:
    mercury = await asyncio.to_thread(Mercury, config, extra_plugins)
    mercury.embeddings.start()
    try:
        await mercury.peers.start(mercury.sealer.fingerprint)
        yield mercury
    finally:
        await mercury.scheduler.stop()
        await mercury.turns.close()
        await mercury.scheduler.finish_prompts()
        await mercury.plugins.mcp.close()
        await mercury.sessions.close()
        await mercury.knowledge.close()
        await mercury.embeddings.close()
        await mercury.models.close()
        await mercury.meter.close()
        await mercury.peers.close()
        await asyncio.to_thread(mercury.database.close)
