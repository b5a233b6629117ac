"""`Knowledge`: the team's documents as one audience may read them. Tools, commands and routes all use it."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from sqlalchemy import Connection

from mercury_bot.i18n import N_, UserError
from mercury_bot.knowledge import documents, passages, relevance, sources
from mercury_bot.knowledge.base import KnowledgeBase
from mercury_bot.knowledge.citations import Citations
from mercury_bot.knowledge.documents import ListedDocument
from mercury_bot.knowledge.management import Management
from mercury_bot.knowledge.passages import Passage
from mercury_bot.knowledge.search import Match, Search, SingleRanking
from mercury_bot.knowledge.sources import Source
from mercury_bot.knowledge.splitting import MOST_CHARS
from mercury_bot.knowledge.status import SourceStatus, statuses
from mercury_bot.people import Audience
from mercury_bot.util.text import find_unstorable

# A search waits this long for the embedder, and again for the re-ranker, and then goes on without.
PATIENCE_SECONDS = 20
# Fewer than for a search, because the start of every answer waits for it.
RERANKED_FOR_A_MESSAGE = 10
PART_CHARS = 16_000


class NoSuchDocument(UserError):
    """Raised alike for a document that does not exist and one that the reader may not read."""

    def __init__(self) -> None:
        super().__init__(N_("There is no such document. It may have been changed or removed."))


@dataclass(frozen=True)
class DocumentPart:
    passages: list[Passage]
    next_offset: int | None


class Knowledge:
    """Which sources may be read is looked up on each use, so that a change of access applies at once."""

    def __init__(self, base: KnowledgeBase, audience: Audience) -> None:
        self.citations = Citations(base.web_app)
        self.web_app = base.web_app
        self._base = base
        self._audience = audience
        self._database = audience.database

    @property
    def management(self) -> Management:
        """Raises unless the caller is an admin."""
        return Management.for_admin(self._base, self._audience)

    async def grant_here(self, name: str, is_granted: bool) -> Source:
        management = self.management
        if self._audience.is_private:
            raise UserError(N_("Send that in the room that it is for."))
        return await management.set_granted(name, self._audience.space, is_granted)

    async def sources(self) -> list[Source]:
        def work(connection: Connection) -> tuple[list[Source], bool]:
            return sources.readable(connection, self._audience), self._base.has_wiki_changed()

        readable, has_wiki_changed = await self._database.read(work)
        if not has_wiki_changed:
            return readable
        await self._base.refresh_wiki()
        return await self._database.read(sources.readable, self._audience)

    async def statuses(self) -> list[SourceStatus]:
        await self._base.create_wiki_source()
        return await statuses(self._base, await self.sources())

    async def search(
        self, query: str, limit: int, source: str = "", only: SingleRanking | None = None
    ) -> list[Passage]:
        return [each.passage for each in await self.matches(query, limit, source, only)]

    async def matches(
        self, query: str, limit: int, source: str = "", only: SingleRanking | None = None
    ) -> list[Match]:
        readable = await self.sources()
        search = self._search([sources.named(readable, source)] if source.strip() else readable, query)
        found = await search.matches(limit, PATIENCE_SECONDS, only)
        return await self._still_readable(
            (found if only else await search.reranked(found, PATIENCE_SECONDS))[:limit]
        )

    async def clear_matches(
        self, among: Sequence[Source], message: str, limit: int, patience: float, enough: float
    ) -> list[Passage]:
        """Returns the passages that clearly match a message. The re-ranker runs only if some may."""
        search = self._search(among, message)
        if not relevance.may_be_clear(found := await search.matches(limit, patience), enough):
            return []
        clear = relevance.clear_among(await search.reranked(found, patience, RERANKED_FOR_A_MESSAGE), enough)[
            :limit
        ]
        return [each.passage for each in await self._still_readable(clear)]

    async def with_ids(self, ids: Collection[str]) -> list[Passage]:
        """Returns those of the passages that still exist and may still be read."""
        return await self._database.read(
            lambda c: passages.with_ids(c, sources.readable(c, self._audience), ids)
        )

    async def find(self, id_or_path: str, source: str = "") -> Passage:
        """Returns the passage with this id, or the first one of the document with this path."""
        readable, wanted = await self.sources(), id_or_path.strip().strip("[]")
        among = [sources.named(readable, source)] if source else readable

        def work(connection: Connection) -> list[Passage]:
            ids = [wanted.lower(), documents.ID_PREFIX + wanted.lower()]
            return passages.with_ids(connection, among, ids) or passages.first_of(
                connection, among, id_or_path
            )

        if find_unstorable(id_or_path) or not (found := await self._database.read(work)):
            raise NoSuchDocument
        return found[0]

    async def part_around(
        self, passage: Passage, offset: int | None, chars: int = PART_CHARS
    ) -> DocumentPart:
        """Reads its document from `offset`. Without one, it starts early enough to include the passage."""
        start = offset if offset is not None else 0 if passage.start < chars else passage.start - chars // 4

        def work(connection: Connection) -> list[Passage]:
            among = sources.readable(connection, self._audience)
            return passages.part_of(connection, among, passage.document_id, start, start + chars + MOST_CHARS)

        found = await self._database.read(work)
        later = [each.start for each in found if each.start >= start + chars]
        return DocumentPart(found[: len(found) - len(later)], later[0] if later else None)

    async def documents(self, source: str, failed: bool, after: str, limit: int) -> list[ListedDocument]:
        named = sources.named(await self.sources(), source)
        return await self._database.read(documents.listing, named, failed, after, limit)

    def _search(self, among: Sequence[Source], query: str) -> Search:
        return Search(self._base, self._database, among, query, self._audience.caller.catalog.language)

    async def _still_readable(self, found: list[Match]) -> list[Match]:
        """A search can take seconds, in which a source may be removed or a grant revoked."""
        readable = await self._database.read(sources.readable, self._audience) if found else []
        return [each for each in found if any(each.passage.source_id == source.id for source in readable)]
