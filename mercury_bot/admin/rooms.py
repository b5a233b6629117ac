"""Lists rooms with the size of their memory and their sources, grants sources, and erases a room."""

from dataclasses import dataclass

from sqlalchemy import Connection, select

from mercury_bot.admin.context import Admin, NotFound
from mercury_bot.i18n import N_
from mercury_bot.memory.erase.erasing import erase_space
from mercury_bot.store import Space, tables
from mercury_bot.util.text import excerpt, find_unstorable


@dataclass(frozen=True)
class ListedRoom:
    key: str
    name: str
    has_guests: bool | None
    """This and the time are None for a room in which Mercury has not answered lately enough to know."""
    last_seen_at: int | None
    keeps_history: bool
    facts: int
    sources: list[str]


async def every(admin: Admin) -> list[ListedRoom]:
    spaces, rooms, kept, grants = tables.spaces, tables.rooms, tables.kept_rooms, tables.knowledge_grants
    query = (
        select(spaces.c.key, rooms, kept.c.space.label("kept"))
        .outerjoin_from(spaces, rooms)
        .outerjoin(kept, kept.c.space == spaces.c.key)
    )
    found, granted = await admin.database.read(
        lambda connection: (
            connection.execute(query).all(),
            set(map(tuple, connection.execute(select(grants)))),
        )
    )
    sources = await admin.sources.all()
    listed = [
        ListedRoom(
            Space(row.key).room_key,
            row.name or "",
            None if row.is_ours is None else not row.is_ours,
            row.last_seen_at,
            keeps_history=bool(row.kept),
            facts=await _count_facts(admin, Space(row.key)),
            sources=[source.name for source in sources if (row.key, source.id) in granted],
        )
        for row in found
        if Space(row.key).is_a_room
    ]
    return sorted(listed, key=lambda room: (-(room.last_seen_at or 0), room.key))


async def set_granted(admin: Admin, room: str, source: str, is_granted: bool) -> None:
    await admin.sources.set_granted(source, await admin.database.read(find, room), is_granted)


async def erase(admin: Admin, room: str) -> None:
    await erase_space(admin.mercury.memories.of(await admin.database.read(find, room)), None, admin.actor)


def find(connection: Connection, room: str) -> Space:
    if not find_unstorable(room) and (space := Space.of_room(room)).exists(connection):
        return space
    raise NotFound(N_("Mercury has not seen {account}."), account=excerpt(room, 100))


async def _count_facts(admin: Admin, room: Space) -> int:
    return await admin.mercury.memories.of(room).read(lambda cache: sum(cache.library.live_counts.values()))
