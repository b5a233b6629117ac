"""What the advisor remembers of a conversation: its own notes, which it compacts by itself."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from sqlalchemy import Connection, Row, select, update

from mercury_bot.memory import Visit
from mercury_bot.models import Message, Model, ModelError, Request
from mercury_bot.store.tables import conversations, messages
from mercury_bot.turn.digest import newest_rows

SPEAKER = "advisor"
COMPACTOR = (
    "Keep the running summary of your own notes as an advisor: the concerns that you raised, and which are "
    "still open. Write nothing but the summary, in at most {words} words."
)


async def earlier_notes(visit: Visit, model: Model, chars: int, working: Callable[[], None]) -> list[str]:
    """Once they outgrow `chars`, all but the last become a summary."""
    row, notes = await visit.memory.database.read(_stored, visit)
    if row is None:
        return []
    has_summary = row.advisor_summary and row.advisor_summary_through > row.fresh_after
    texts = [*([row.advisor_summary] if has_summary else []), *(note.content for note in notes)]
    if sum(map(len, texts)) > chars and len(notes) > 1:
        request = Request(
            COMPACTOR.format(words=chars // 20), [Message("user", newest_rows(texts[:-1], 3 * chars))]
        )
        with suppress(ModelError):  # the oldest are then left out, with a marker
            summary = await model.complete(request, chars // 2, working)
            unchanged = update(conversations).filter_by(id=row.id, revision=row.revision)
            await visit.memory.database.change(
                unchanged.values(advisor_summary=summary, advisor_summary_through=notes[-2].position)
            )
            return [summary, texts[-1]]
    return texts


def _stored(connection: Connection, visit: Visit) -> tuple[Row[Any] | None, list[Row[Any]]]:
    if not (visit.transcript and (row := visit.transcript.find(connection))):
        return None, []
    after, m = max(row.fresh_after, row.advisor_summary_through or 0), messages.c
    own = select(messages).filter_by(conversation_id=row.id, role="assistant", speaker=SPEAKER)
    return row, list(
        connection.execute(own.where(m.position > after, m.model.is_not(None)).order_by(m.position))
    )
