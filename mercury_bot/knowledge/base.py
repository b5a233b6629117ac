"""`KnowledgeBase`: what all audiences share. It syncs sources, on request and on a schedule."""

import asyncio
import logging
from collections import defaultdict
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from sqlalchemy import Connection

from mercury_bot.i18n import N_, UserError
from mercury_bot.knowledge import sources
from mercury_bot.knowledge.connectors import folder, git, wiki
from mercury_bot.knowledge.contract import Connector
from mercury_bot.knowledge.sources import UPLOADS, WIKI, NoSuchSource, Source
from mercury_bot.knowledge.sync import Sync, SyncReport, explained
from mercury_bot.knowledge.vectors import VectorUpdater
from mercury_bot.search import EmbeddingService
from mercury_bot.search.reranking import Reranker
from mercury_bot.settings import ConfigError, Settings
from mercury_bot.store import StoreError
from mercury_bot.store.encryption import Sealer
from mercury_bot.store.stores import Stores, memory_root
from mercury_bot.store.vault_folder import Version
from mercury_bot.util import clock
from mercury_bot.util.entry_points import entry_points_in

log = logging.getLogger(__name__)

GROUP = "mercury_bot.connectors"
POLL_SECONDS = 5
CLAIM_POLL_SECONDS = 0.2
MOST_SYNCS_AT_ONCE = 2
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
        self.database, self.vault, self.peers = stores
        self.embeddings = embeddings
        self.sealer = sealer
        self.settings = settings
        self.reranker = reranker
        self.vectors = VectorUpdater(self.database, embeddings)
        self.web_app: str | None = settings.server.public_url
        """The address at which browsers open a passage."""
        private = [home, *filter(None, [memory_root(settings, home)])]
        own = (git.CONNECTOR, folder.connector(private), wiki.connector(self.vault.curated))
        self.connectors = {each.kind: each for each in (*own, *from_plugins)}
        """Each running chat app adds one for its channels."""
        if len(self.connectors) < len(own) + len(from_plugins):
            raise ConfigError("Two plugins have a connector of the same kind. Disable one.")
        self._locks: defaultdict[int, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._wiki_versions: dict[str, Version] | None = None
        self._tasks: dict[object, asyncio.Task[None]] = {}
        self._woken = asyncio.Event()

    async def all_connectors(self) -> dict[str, Connector]:
        """Also loads those that the channels provide, which are slow to import."""
        points = [
            each
            for each in await asyncio.to_thread(entry_points_in, GROUP)
            if each.name not in self.connectors
        ]
        self.connectors |= await asyncio.to_thread(lambda: {each.name: each.load() for each in points})
        return self.connectors

    async def sync(
        self, source: Source, progress: Callable[[int], None] = lambda _: None
    ) -> SyncReport | None:
        """Makes the source's words searchable. Returns None if this process has no connector for it."""
        if not (
            connector := self.connectors.get(source.kind) or (await self.all_connectors()).get(source.kind)
        ):
            return None
        async with self._locks[source.id]:
            while not await self._claim(source.id):  # noqa: ASYNC110 - another process holds it
                await asyncio.sleep(CLAIM_POLL_SECONDS)
            return await self._sync_claimed(source, connector, progress)

    async def refresh_wiki(self) -> None:
        """Reads the wiki's changed pages, so that a search never lags behind an edit."""
        if await asyncio.to_thread(self._wiki_now) != self._wiki_versions:
            await asyncio.wait([self._start(WIKI, self._sync_wiki)], timeout=WIKI_PATIENCE_SECONDS)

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
        self._woken.set()

    async def keep_in_sync(self) -> None:
        """Runs the schedule until it is cancelled. SQL is polled, since another process may add a source."""
        while True:
            self._woken.clear()
            await asyncio.wait([self._start("schedule", self._start_due_work)])
            with suppress(TimeoutError):
                await asyncio.wait_for(self._woken.wait(), POLL_SECONDS)

    async def start_due_work(self) -> list[asyncio.Task[None]]:
        """Returns all the work that is under way."""
        await self._start_due_work()
        return list(self._tasks.values())

    async def _start_due_work(self) -> None:
        await self.refresh_wiki()
        every = await self.database.read(sources.every)
        running = await self.peers.running(each.syncing_in for each in every if each.syncing_in)
        await self.embeddings.keep_only_sources({each.index_key for each in every})
        due = [each for each in every if self._is_due(each, running) and each.id not in self._tasks]
        room = MOST_SYNCS_AT_ONCE - sum(isinstance(key, int) for key in self._tasks)
        for source in sorted(due, key=lambda each: each.tried_at or 0)[: max(0, room)]:
            self._start(source.id, partial(self._sync_if_free, source))
        if any(map(self.vectors.is_behind, every)):
            self._start("vectors", self._update_vectors)

    async def close(self) -> None:
        for task in (tasks := list(self._tasks.values())):
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    def _wiki_now(self) -> dict[str, Version]:
        """If the wiki cannot be listed, that counts as one change, whose sync then shows the reason."""
        try:
            return self.vault.curated.versions()
        except OSError:
            return {"unlisted.md": Version(0, 0, 0)}

    def _is_due(self, source: Source, running: set[str]) -> bool:
        if source.kind in (WIKI, UPLOADS) or source.syncing_in in running - {self.peers.process}:
            return False
        if source.kind not in self.connectors and source.kind not in entry_points_in(GROUP).names:
            return False
        if source.syncing_in or source.tried_at is None:
            return not self._locks[source.id].locked()
        connector = self.connectors.get(source.kind)
        is_old = clock.now() - source.tried_at >= self.settings.knowledge.sync_interval_ms
        return is_old and bool(connector and connector.is_scheduled)

    def _start(self, key: object, work: Callable[[], Awaitable[None]]) -> asyncio.Task[None]:
        async def logged() -> None:
            try:
                await work()
            except (StoreError, NoSuchSource) as error:  # An outage of the database is reported elsewhere.
                log.debug("Knowledge could not be brought up to date: %s", error)
            except Exception:
                log.exception("Knowledge could not be brought up to date")
            finally:
                del self._tasks[key]

        if key not in self._tasks:
            self._tasks[key] = asyncio.create_task(logged())
        return self._tasks[key]

    async def _sync_if_free(self, source: Source) -> None:
        connector = self.connectors.get(source.kind) or (await self.all_connectors())[source.kind]
        async with self._locks[source.id]:
            if await self._claim(source.id, unless_changed_since=source):
                report = await self._sync_claimed(source, connector, lambda _: None)
                if report.problem:
                    log.warning("The source %s could not be read: %s", source.name, report.problem)
        self.wake()

    async def _sync_wiki(self) -> None:
        while (versions := await asyncio.to_thread(self._wiki_now)) != self._wiki_versions:
            if await self.database.read(wiki.differs_from_stored, versions):
                await self.sync(await self.database.write(sources.built_in, WIKI))
                self.wake()
            self._wiki_versions = versions

    async def _update_vectors(self) -> None:
        """Takes one batch of each source in turn, so that a large one does not hold up the others."""
        while behind := [*filter(self.vectors.is_behind, await self.database.read(sources.every))]:
            for source in behind:
                await self.vectors.step(source)
        await self.reranker.load()

    async def _claim(self, source_id: int, unless_changed_since: Source | None = None) -> bool:
        """Marks the source as being read by this process. Returns False if a live one is reading it."""
        if not (seen := unless_changed_since or await self.database.read(sources.by_id, source_id)):
            raise NoSuchSource(str(source_id))
        is_foreign = seen.syncing_in not in (None, self.peers.process)
        if is_foreign and await self.peers.running([str(seen.syncing_in)]):
            return False

        def work(connection: Connection) -> bool:
            now = sources.by_id(connection, source_id)
            if is_free := bool(now and (now.syncing_in, now.tried_at) == (seen.syncing_in, seen.tried_at)):
                sources.change(connection, source_id, syncing_in=self.peers.process)
            return is_free

        return await self.database.write(work)

    async def _sync_claimed(
        self, source: Source, connector: Connector, progress: Callable[[int], None]
    ) -> SyncReport:
        """If this is cancelled, the claim stays, and so the schedule resumes the source."""
        try:
            address = self.sealer.unseal(source.sealed_address) if source.sealed_address else source.address
            if address is None:
                raise UserError(N_("Its credentials were saved with another key. Add it again."))
            report = await Sync(self.database, self.settings, source, progress).run(
                connector.documents, address
            )
        except Exception as error:
            report = SyncReport(problem=explained(error, source))
        fields = (
            {"problem": report.problem.as_json()}
            if report.problem
            else {"problem": None, "synced_at": clock.now()}
        )
        await self.database.write(sources.change, source.id, syncing_in=None, tried_at=clock.now(), **fields)
        if report.deleted:
            await self.database.purge()
        return report
