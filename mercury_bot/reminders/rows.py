"""The `Reminder` record, and the SQL queries that store, list and claim reminders."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, fields
from typing import Any

from sqlalchemy import ColumnElement, Connection, delete, insert, select, update

from mercury_bot.people import rows as people
from mercury_bot.reminders.schedule import Schedule
from mercury_bot.settings.schema import AuthSettings
from mercury_bot.store import Space
from mercury_bot.store.tables import conversations, messages, reminder_authors, reminders
from mercury_bot.util import clock

WEB = "http"
WITH_NO_OUTBOX = (WEB, "terminal")
"""These channels have no outbox, so a reminder is written to the transcript."""
OWN_CONVERSATION = "reminders"
"""A reminder goes to this conversation if it was set on another channel, or its own was erased."""
MOST_ARRIVALS = 20
_OF_THE_AUTHOR = ("author", "author_name", "recipient")


@dataclass(frozen=True)
class Reminder:
    space: str
    set_by: str
    account: str
    """The reminder is delivered to this account, which must still be admitted and linked to `set_by`."""
    channel: str
    conversation_id: int | None
    address: str
    """The chat adapter's encoding of where to deliver. It is empty for the account's direct messages."""
    text: str
    is_prompt: bool
    language: str
    due_at: int
    time_zone: str
    cron: str | None
    id: int = 0
    author: str | None = None
    """The account that set it for a colleague or another room. `set_by` is then the account that owns it."""
    author_name: str | None = None
    recipient: str | None = None
    """Whom or where it is for, as its author was shown: `@Ben` or `#ops`."""
    is_notice: bool = False
    """True if Mercury itself has something to say. Nobody set it, so it is not announced as a reminder."""

    @property
    def is_for_a_colleague(self) -> bool:
        return (self.recipient or "").startswith("@")

    @property
    def schedule(self) -> Schedule:
        return Schedule(self.due_at, self.time_zone, self.cron)

    @property
    def key(self) -> str:
        """Identifies one firing of the reminder."""
        return f"reminder/{self.id}/{self.due_at}"


def private_channel_of(account: str, auth: AuthSettings) -> str:
    return WEB if account.startswith("static:") or auth.can_sign_in(account) else account.partition(":")[0]


def where(connection: Connection, *conditions: ColumnElement[bool]) -> list[Reminder]:
    """Returns the reminders that meet the conditions, the soonest first."""
    columns = (
        (reminder_authors if f.name in _OF_THE_AUTHOR else reminders).c[f.name] for f in fields(Reminder)
    )
    query = select(*columns).select_from(reminders.outerjoin(reminder_authors)).where(*conditions)
    return [Reminder(*row) for row in connection.execute(query.order_by(reminders.c.due_at, reminders.c.id))]


def in_space(connection: Connection, space: Space) -> list[Reminder]:
    return where(connection, reminders.c.space == space.key)


def set_for_others(connection: Connection, accounts: Sequence[str]) -> list[Reminder]:
    return where(connection, reminder_authors.c.author.in_(accounts))


def due(connection: Connection, channels: list[str]) -> list[Reminder]:
    return where(connection, reminders.c.due_at <= clock.now(), reminders.c.channel.in_(channels))


def add(connection: Connection, reminder: Reminder) -> int:
    values = {name: value for name, value in asdict(reminder).items() if name != "id"}
    author = {name: values.pop(name) for name in _OF_THE_AUTHOR}
    row_id = int(connection.execute(insert(reminders).returning(reminders.c.id), values).scalar_one())
    if reminder.author:
        connection.execute(insert(reminder_authors), {"id": row_id, **author})
    return row_id


def remove(connection: Connection, reminder: Reminder) -> None:
    connection.execute(delete(reminders).where(reminders.c.id == reminder.id))


def claim(connection: Connection, reminder: Reminder) -> bool:
    """Claims this firing and skips any missed ones. Returns False if it must not be delivered."""
    # Whoever fires, drops or cancels it may hold different locks, so the row itself is locked.
    connection.execute(select(reminders.c.id).filter_by(id=reminder.id).with_for_update())
    if where(connection, reminders.c.id == reminder.id) != [reminder]:
        return False  # cancelled, moved by a link, or fired by another process
    person = people.find(connection, reminder.account)
    is_theirs = (
        person is not None
        and reminder.set_by in person.accounts
        and (reminder.space == person.space.key or Space(reminder.space).is_a_room)
    )
    if is_theirs and (due_at := reminder.schedule.next_after(max(clock.now(), reminder.due_at))):
        connection.execute(update(reminders).where(reminders.c.id == reminder.id).values(due_at=due_at))
    else:
        remove(connection, reminder)
    return is_theirs


def conversation_of(connection: Connection, reminder: Reminder) -> str:
    """Returns the key of the reminder's conversation. It is found by id, since linking can change a key."""
    c = conversations.c
    query = select(c.key).where(c.id == reminder.conversation_id, c.space == reminder.space)
    return connection.scalar(query) or OWN_CONVERSATION


def arrivals(connection: Connection, space: Space, only_unread: bool) -> list[Any]:
    """Returns the reminders delivered to the web's transcripts, newest first: those of the last day, or each
    conversation's latest if it is unread."""
    c, m, since = conversations.c, messages.c, clock.now() - clock.DAY
    query = select(c.key, c.length, m.position, m.content, m.created_at).join(messages).order_by(m.id.desc())
    query = query.where(c.space == space.key, c.channel == WEB)
    if only_unread:
        return list(connection.execute(query.where(m.position == c.unread_position)))
    recent = c.last_at > since, m.created_at > since, m.role == "assistant", m.delivery.is_not(None)
    return list(connection.execute(query.where(*recent).limit(MOST_ARRIVALS)))
