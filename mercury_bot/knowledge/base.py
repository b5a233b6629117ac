"""`KnowledgeBase`: what all audiences share. It holds the connectors, and runs each sync."""

import asyncio
import logging
from collections import defaultdict
from collections.abc import Awaitable, Callable, Sequence
from pathlib import Path

from mercury_bot.i18n import N_, UserError
from mercury_bot.knowledge import claims, sources
from mercury_bot.knowledge.connectors import folder, git, wiki
from mercury_bot.knowledge.contract import Connector
from mercury_bot.knowledge.sources import WIKI, Source
from mercury_bot.knowledge.sync import Sync, SyncReport, explained
from mercury_bot.knowledge.vectors import VectorUpdater
from mercury_bot.search import EmbeddingService
from mercury_bot.search.reranking import Reranker
from mercury_bot.settings import ConfigError, Settings
from mercury_bot.store import StoreError, locks
from mercury_bot.store.encryption import Sealer
from mercury_bot.store.stores import Stores, memory_root
from mercury_bot.store.vault_folder import Version
from mercury_bot.util import clock
from mercury_bot.util.entry_points import entry_points_in

log = logging.getLogger(__name__)

GROUP = "mercury_bot.connectors"
WIKI_PATIENCE_SECONDS = 10


class KnowledgeBase:
    def __init__(
        self,
        stores: Stores,
        embeddings: EmbeddingService,
        reranker: Reranker,
        sealer: Sealer,
        settings: Settings,
        home: Path,
        from_plugins: Sequence[Connector],
    ) -> None:
        database, self.vault, self.peers = stores
        self.database = database.locking(locks.KNOWLEDGE)
        self.embeddings = embeddings
        self.sealer = sealer
        self.settings = settings
        self.reranker = reranker
        self.vectors = VectorUpdater(self.database, embeddings)
        self.web_app = settings.server.address_for_browsers(settings.server.port)
        """The address at which browsers open a passage."""
        private = [home, *filter(None, [memory_root(settings, home)])]
        own = (git.CONNECTOR, folder.connector(private), wiki.connector(self.vault.curated))
        self.connectors = {each.kind: each for each in (*own, *from_plugins)}
        """Each running chat app adds one for its channels."""
        if len(self.connectors) < len(own) + len(from_plugins):
            raise ConfigError("Two plugins have a connector of the same kind. Disable one.")
        self._locks: defaultdict[int, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._wiki_versions: dict[str, Version] | None = None
        self.tasks: dict[object, asyncio.Task[None]] = {}
        """The work that runs in the background. A sync is under its source's id."""
        self.woken = asyncio.Event()

    async def all_connectors(self) -> dict[str, Connector]:
        """Also loads those that the channels provide, which are slow to import."""

        def load() -> dict[str, Connector]:
            return {
                each.name: each.load() for each in entry_points_in(GROUP) if each.name not in self.connectors
            }

        self.connectors |= await asyncio.to_thread(load)
        return self.connectors

    async def sync(
        self, source: Source, progress: Callable[[int], None] = lambda _: None
    ) -> SyncReport | None:
        """Makes the source's words searchable. Returns None if this process has no connector for it."""
        if source.kind not in self.connectors and source.kind not in await self.all_connectors():
            return None
        async with self._locks[source.id]:
            await claims.wait_to_claim(self.database, self.peers, source)
            return await self._sync_claimed(source, progress)

    async def sync_unless_taken(self, source: Source) -> None:
        if source.kind not in self.connectors:
            await self.all_connectors()
        async with self._locks[source.id]:
            if await claims.try_to_claim(self.database, self.peers, source):
                if problem := (await self._sync_claimed(source, lambda _: None)).problem:
                    log.warning("The source %s could not be read: %s", source.name, problem)
                self.wake()

    def is_syncing(self, source: Source) -> bool:
        return self._locks[source.id].locked()

    def has_wiki_changed(self) -> bool:
        """This blocks."""
        return self._wiki_now() != self._wiki_versions

    async def refresh_wiki(self) -> None:
        """Reads the wiki's changed pages, so that a search never lags behind an edit."""
        if await asyncio.to_thread(self.has_wiki_changed):
            await asyncio.wait([self.start(WIKI, self._sync_wiki)], timeout=WIKI_PATIENCE_SECONDS)

    async def create_wiki_source(self) -> None:
        """An empty wiki gets its row only when sources are listed."""
        if not await self.database.read(sources.called, WIKI):
            await self.database.write(sources.built_in, WIKI)

    async def delete_leftovers(self) -> None:
        """Removes what deleted documents leave in the database's files, and removed sources' vectors."""
        await self.database.purge()
        await self.embeddings.keep_only_sources(
            {each.index_key for each in await self.database.read(sources.every)}
        )
        self.wake()

    def wake(self) -> None:
        """Makes the schedule look for work now."""
        self.woken.set()

    def start(self, key: object, work: Callable[[], Awaitable[None]]) -> asyncio.Task[None]:
        """Runs `work` in the background, unless work under that key is running. Returns the task."""

        async def logged() -> None:
            try:
                await work()
            except StoreError as error:  # An outage of the database is reported elsewhere.
                log.debug("Knowledge could not be brought up to date: %s", error)
            except Exception:
                log.exception("Knowledge could not be brought up to date")
            finally:
                del self.tasks[key]

        if key not in self.tasks:
            self.tasks[key] = asyncio.create_task(logged())
        return self.tasks[key]

    async def close(self) -> None:
        for task in (tasks := list(self.tasks.values())):
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    def _wiki_now(self) -> dict[str, Version]:
        """If the wiki cannot be listed, that counts as one change, whose sync then shows the reason."""
        try:
            return self.vault.curated.versions()
        except OSError:
            return {"unlisted.md": Version(0, 0, 0)}

    async def _sync_wiki(self) -> None:
        while (versions := await asyncio.to_thread(self._wiki_now)) != self._wiki_versions:
            if await self.database.read(wiki.differs_from_stored, versions):
                await self.sync(await self.database.write(sources.built_in, WIKI))
                self.wake()
            self._wiki_versions = versions

    async def _sync_claimed(self, source: Source, progress: Callable[[int], None]) -> SyncReport:
        """If this is cancelled, the claim stays, and so the schedule resumes the source."""
        try:
            address = self.sealer.unseal(source.sealed_address) if source.sealed_address else source.address
            if address is None:
                raise UserError(N_("Its credentials were saved with another key. Add it again."))
            sync = Sync(self.database, self.settings, source, progress)
            report = await sync.run(self.connectors[source.kind].documents, address)
        except Exception as error:
            report = SyncReport(problem=explained(error, source))
        fields = {
            "syncing_in": None,
            "tried_at": clock.now(),
            "problem": report.problem and report.problem.as_json(),
        }
        fields |= {} if report.problem else {"synced_at": clock.now()}
        await self.database.write(sources.change, source.id, **fields)
        if report.deleted:
            await self.database.purge()
        return report
