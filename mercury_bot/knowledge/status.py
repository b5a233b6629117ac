"""The state of each source, as people are shown it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from sqlalchemy import Connection, select

from mercury_bot.i18n import N_, UserError
from mercury_bot.knowledge import documents
from mercury_bot.knowledge.base import KnowledgeBase
from mercury_bot.knowledge.sources import UPLOADS, WIKI, Source
from mercury_bot.store import Space
from mercury_bot.store.tables import knowledge_grants

State = Literal["waiting", "syncing", "failed", "embedding", "ready"]
STATE_LABELS: dict[State, str] = {
    "waiting": N_("Waiting to be read"),
    "syncing": N_("Being read"),
    "failed": N_("Could not be read"),
    "embedding": N_("Searchable by words; meaning is catching up"),
    "ready": N_("Up to date"),
}


@dataclass(frozen=True)
class SourceStatus:
    source: Source
    state: State
    failures: int
    rooms: list[str]
    """The keys of the rooms that it was granted to."""

    @property
    def problem(self) -> UserError | None:
        return UserError.from_json(self.source.problem) if self.source.problem else None

    @property
    def label(self) -> str:
        """An untranslated catalog string."""
        return STATE_LABELS[self.state]


async def statuses(base: KnowledgeBase, among: Sequence[Source]) -> list[SourceStatus]:
    running = await base.peers.running(each.syncing_in for each in among if each.syncing_in)

    def state_of(source: Source) -> State:
        if source.syncing_in in running:
            return "syncing"
        if (source.syncing_in or source.tried_at is None) and source.kind not in (WIKI, UPLOADS):
            return "waiting"
        if source.problem:
            return "failed"
        is_behind = source.embedded_number < source.next_number and not base.embeddings.is_off
        return "embedding" if is_behind else "ready"

    def work(connection: Connection) -> list[SourceStatus]:
        failures, grants = (
            documents.count_failures(connection, among),
            connection.execute(select(knowledge_grants)).all(),
        )
        return [
            SourceStatus(
                each,
                state_of(each),
                failures[each.id],
                sorted(Space(row.space).room_key for row in grants if row.source_id == each.id),
            )
            for each in among
        ]

    return await base.database.read(work)
