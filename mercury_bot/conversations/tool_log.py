"""Stores a space's most recent tool calls, so that the person can inspect them."""

from dataclasses import dataclass, fields

from sqlalchemy import Connection, delete, insert, select

from mercury_bot.people import Audience
from mercury_bot.store.tables import tool_log
from mercury_bot.util import clock
from mercury_bot.util.text import shorten

KEPT = 200
LONGEST_TEXT = 2000


@dataclass(frozen=True)
class LoggedCall:
    created_at: int
    channel: str
    session_key: str
    account: str
    tool: str
    input: str
    output: str


class ToolLog:
    def __init__(self, audience: Audience) -> None:
        self._audience = audience

    async def add(self, channel: str, conversation: str | None, tool: str, given: str, returned: str) -> None:
        caller = self._audience.caller
        texts = (
            text if len(text) <= LONGEST_TEXT else shorten(text, LONGEST_TEXT - 1)
            for text in (tool, given, returned)
        )
        call = LoggedCall(clock.now(), channel, caller.session_key(conversation), caller.account, *texts)

        def work(connection: Connection) -> None:
            space = self._audience.space
            own, conversation_id = tool_log.c.space == space.key, space.conversation_id(channel, conversation)
            connection.execute(
                insert(tool_log).values(space=space.key, conversation_id=conversation_id, **vars(call))
            )
            newest = select(tool_log.c.id).where(own).order_by(tool_log.c.id.desc()).limit(KEPT)
            connection.execute(delete(tool_log).where(own, tool_log.c.id.not_in(newest)))

        await self._audience.database.write(work)

    async def newest(self) -> list[LoggedCall]:
        query = (
            select(*(tool_log.c[field.name] for field in fields(LoggedCall)))
            .where(tool_log.c.space == self._audience.space.key)
            .order_by(tool_log.c.id.desc())
            .limit(KEPT)
        )
        return await self._audience.database.read(
            lambda connection: [LoggedCall(*row) for row in connection.execute(query)]
        )
