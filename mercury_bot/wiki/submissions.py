"""The rows of notes that wait for an admin before they are published."""

from dataclasses import dataclass

from sqlalchemy import Connection, delete, func, insert, select

from mercury_bot.i18n import N_, UserError
from mercury_bot.people import Caller
from mercury_bot.store.tables import wiki_submissions
from mercury_bot.util import clock

MOST_FROM_ONE_PERSON = 50
c = wiki_submissions.c


@dataclass(frozen=True)
class Submission:
    id: int
    author: str
    """The person's id."""
    account: str
    path: str
    """It is relative to the curated wiki."""
    content: str
    replaces: bool
    created_at: int


def waiting(connection: Connection, author: str | None = None) -> list[Submission]:
    query = select(wiki_submissions).order_by(c.id)
    return [
        Submission(**row)
        for row in connection.execute(query.where(c.author == author) if author else query).mappings()
    ]


def add(connection: Connection, caller: Caller, path: str, content: str, replaces: bool) -> None:
    """It takes the place of the person's earlier submission for that path."""
    own = c.author == caller.person.id
    connection.execute(delete(wiki_submissions).where(own, c.path == path))
    if (connection.scalar(select(func.count()).where(own)) or 0) >= MOST_FROM_ONE_PERSON:
        raise UserError(N_("You have {limit} notes waiting for review already."), limit=MOST_FROM_ONE_PERSON)
    row = {"author": caller.person.id, "account": caller.account, "path": path, "content": content}
    connection.execute(insert(wiki_submissions).values(**row, replaces=replaces, created_at=clock.now()))


def take(connection: Connection, submission_id: int) -> Submission:
    taking = delete(wiki_submissions).where(c.id == submission_id).returning(wiki_submissions)
    if not (0 < submission_id < 2**62 and (row := connection.execute(taking).mappings().first())):
        raise UserError(N_("No such note is waiting. It may have been reviewed already."))
    return Submission(**row)
