"""Exports everything that a space holds as JSON Lines."""

from collections.abc import AsyncIterator, Iterator, Sequence
from typing import Any

from sqlalchemy import Connection, Row, select

from mercury_bot.attachments import rows as attachment_rows
from mercury_bot.attachments.types import Attachment
from mercury_bot.i18n import UserError
from mercury_bot.memory import declined_offers
from mercury_bot.memory.page_cache import PageCache
from mercury_bot.memory.pages import Fact, counters, layout
from mercury_bot.memory.store import MemoryStore
from mercury_bot.memory.transfer import export_format as rows
from mercury_bot.people import audit, chat_profiles
from mercury_bot.people.rows import Person
from mercury_bot.reminders import rows as reminder_rows
from mercury_bot.store import Area
from mercury_bot.store.space import TEAM
from mercury_bot.store.tables import conversations, messages
from mercury_bot.wiki import submissions

BATCH = 2000
BATCH_CHARS = 4_000_000


async def export(
    store: MemoryStore, person: Person | None, left_out: list[str], with_files: bool = True
) -> AsyncIterator[str]:
    """Yields the export in chunks of whole lines. The paths of unreadable pages are added to `left_out`."""
    database, space = store.database, store.space
    state, uses = await database.read(counters.state_of, space), await database.read(counters.uses_of, space)
    listing = select(conversations).where(conversations.c.space == space.key).order_by(conversations.c.id)
    by_id = {row.id: row for row in await database.read(lambda connection: connection.execute(listing).all())}
    settings = person.settings if person else {}
    accounts = person.accounts if person else ()
    profiles = await database.read(chat_profiles.of, accounts)
    names = sorted({name for each in profiles for name in (each.name, each.handle) if name})
    roles = sorted(person.given_roles) if person else []
    if state.settings or any(settings.values()) or names or roles:
        yield rows.ProfileRow(
            type="profile", memory=state.settings, chat_names=names, roles=roles, **settings
        ).line()

    def pages(cache: PageCache) -> Iterator[str]:
        for fact in sorted(cache.library.facts.values(), key=lambda fact: (fact.at, fact.number or 0)):
            yield _fact_row(fact, uses.get(fact.key, counters.UNUSED)).line()
        for entry in cache.lineage.refresh().entries.values():
            row = by_id.get(entry.conversation_id)
            bare = entry.model_copy(update={"conversation_id": None})
            channel, key = (row.channel, row.key) if row else (None, None)
            yield rows.SessionRow(type="session", entry=bare, channel=channel, conversation_id=key).line()
        for line in cache.journal.refresh().live():
            yield rows.JournalRow.model_construct(
                type="journal", text=line.text, timestamp=line.at, session=line.session
            ).line()
        left_out.extend((*cache.library.unreadable, *cache.lineage.unreadable, *cache.journal.unreadable))
        notes = store.vault.folder(space, Area.WIKI)
        for path in sorted(notes.pages()):
            try:
                yield rows.NoteRow.model_construct(
                    type="note", path=f"personal/{path}", content=notes.read(path)
                ).line()
            except (UserError, OSError):
                left_out.append(f"personal/{path}")

    yield await store.read(lambda cache: "".join(pages(cache)))
    for_others = await database.read(reminder_rows.set_for_others, accounts)
    for reminder in (*await database.read(reminder_rows.in_space, space), *for_others):
        yield rows.ReminderRow(
            type="reminder",
            set_by=reminder.author_name,
            recipient=reminder.recipient if reminder in for_others else None,
            prompt=reminder.is_prompt,
            conversation_id=by_id[reminder.conversation_id].key
            if reminder.conversation_id in by_id
            else None,
            **{
                name: getattr(reminder, name)
                for name in ("text", "due_at", "time_zone", "cron", "channel", "account")
            },
        ).line()
    for digest, at in await database.read(declined_offers.of_space, space):
        yield rows.DeclinedOfferRow(type="declinedOffer", digest=digest, timestamp=at).line()
    for shared in await _shared_with_the_team(store, person) if person else ():
        yield shared.line()
    if entries := await database.read(_audit_lines, accounts):
        yield entries
    for conversation in by_id.values():
        after = 0
        while after < conversation.length:
            lines, after = await database.read(_message_lines, conversation, after, with_files)
            yield lines


async def _shared_with_the_team(store: MemoryStore, person: Person) -> list[rows.SharedRow]:
    facts = await store.parent.of(TEAM).read(lambda cache: list(cache.library.facts.values()))
    waiting = await store.database.read(submissions.waiting, person.id)
    return [
        *(
            rows.SharedRow(type="teamFact", text=f.text, timestamp=f.at)
            for f in facts
            if f.by in person.accounts
        ),
        *(
            rows.SharedRow(type="submission", text=s.content, timestamp=s.created_at, path=s.path)
            for s in waiting
        ),
    ]


def _audit_lines(connection: Connection, accounts: Sequence[str]) -> str:
    """Returns the entries on the person's own access. The admin who acted is left out."""
    return "".join(
        rows.AuditRow(
            type="audit",
            timestamp=each.created_at,
            action=each.action,
            actor=each.actor if each.actor in accounts else "",
            subject=each.subject if each.subject in accounts else "",
            detail=each.detail,
        ).line()
        for each in reversed(audit.newest(connection, None, accounts=accounts))
        if each.action in audit.ON_ACCESS and (each.subject in accounts or not each.subject)
    )


def _message_lines(
    connection: Connection, conversation: Row[Any], after: int, with_files: bool
) -> tuple[str, int]:
    """Returns a batch of message lines and the position that it reaches. Unless `with_files` is set,
    attachments have only their names."""
    if not connection.scalar(
        select(conversations.c.id).filter_by(id=conversation.id, space=conversation.space)
    ):
        # The conversation was erased, or went with an account that was unlinked.
        return "", conversation.length
    m, last, lines, size = messages.c, after + BATCH, [], 0
    query = select(messages).where(m.conversation_id == conversation.id, m.position.between(after + 1, last))
    listed = attachment_rows.listed(connection, conversation.id, after + 1, last)
    for row in connection.execute(query.order_by(m.position)).all():
        files: Sequence[Attachment] = listed.get(row.position, ())
        if files and with_files:
            files = attachment_rows.whole(connection, conversation.id, row.position)
        lines.append(_message_row(conversation, row, files).line())
        if (size := size + len(lines[-1])) > BATCH_CHARS:
            return "".join(lines), row.position
    return "".join(lines), last


def _message_row(conversation: Row[Any], row: Row[Any], files: Sequence[Attachment]) -> rows.MessageRow:
    return rows.MessageRow.model_construct(
        type="message",
        conversation_id=conversation.key,
        channel=conversation.channel,
        title=conversation.title,
        timestamp=row.created_at,
        attachments=[rows.AttachmentRow.of(each) for each in files],
        sources=[rows.CitationRow.model_construct(**each) for each in row.citations or ()],
        **{name: getattr(row, name) for name in ("role", "content", "speaker", "time_zone", "interrupted")},
        **({"model": row.model} if row.role == "assistant" else {}),
    )


def _fact_row(fact: Fact, use: counters.Use) -> rows.FactRow:
    same = ("text", "id", "key", "grade", "speaker", "session", "ruling", "end", "successor", "sovereign")
    return rows.FactRow.model_construct(
        type="fact",
        timestamp=fact.at,
        pinned=fact.is_pinned,
        topic=layout.topic_of(fact.page) if fact.category in (layout.TOPICS, layout.ARCHIVE) else fact.topic,
        offered=use.offered,
        opened=use.opened,
        cited=use.cited,
        used=use.used_at,
        **{name: getattr(fact, name) for name in same},
    )
