"""The names under which accounts appear in their chat apps, so that a colleague can be found by name."""

from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import Connection, insert, select, update

from mercury_bot.store.tables import chat_profiles


class ChatProfile(NamedTuple):
    account: str
    name: str
    handle: str
    is_welcomed: bool


def of(connection: Connection, accounts: Sequence[str] | None = None) -> list[ChatProfile]:
    query = select(chat_profiles)
    if accounts is not None:
        query = query.where(chat_profiles.c.account.in_(accounts))
    return [ChatProfile(*row) for row in connection.execute(query)]


def save(connection: Connection, profile: ChatProfile) -> None:
    if profile.handle:  # A user name that was given up can be taken by someone else.
        connection.execute(update(chat_profiles).filter_by(handle=profile.handle).values(handle=""))
    values = profile._asdict()
    if not connection.execute(
        update(chat_profiles).filter_by(account=profile.account).values(values)
    ).rowcount:
        connection.execute(insert(chat_profiles), values)
