"""Records when each person and room last used Mercury."""

from contextlib import suppress

from cachetools import TTLCache
from sqlalchemy import Connection, delete, insert

from mercury_bot.people import rows
from mercury_bot.people.caller import Caller
from mercury_bot.people.identity import NotAdmitted
from mercury_bot.store import StoreError, tables
from mercury_bot.util import clock

PRECISION = 10 * clock.MINUTE
MOST_ROOMS_CACHED = 10_000


class Activity:
    def __init__(self) -> None:
        self._stored_rooms = TTLCache[str, tuple[str, bool]](
            MOST_ROOMS_CACHED, PRECISION, lambda: clock.now()
        )

    async def note(self, caller: Caller) -> None:
        """Writes only if the stored time is old. A failure to write stops nothing."""
        room, is_recent = caller.room, clock.now() - (caller.person.last_seen_at or 0) < PRECISION
        if is_recent and not (room and self._stored_rooms.get(room.key) != (room.name, room.is_ours)):
            return
        with suppress(StoreError, NotAdmitted):  # The request's own work reports either.
            await caller.database.write(_store, caller)
            if room:
                self._stored_rooms[room.key] = room.name, room.is_ours


def _store(connection: Connection, caller: Caller) -> None:
    rows.change(connection, caller.person.id, last_seen_at=clock.now())
    if room := caller.room:
        space = caller.identity.space.key
        connection.execute(delete(tables.rooms).filter_by(space=space))
        seen = {"space": space, "name": room.name, "is_ours": room.is_ours, "last_seen_at": clock.now()}
        connection.execute(insert(tables.rooms), seen)
