"""The names under which people and rooms are shown to an admin."""

from dataclasses import dataclass

from sqlalchemy import Connection, select

from mercury_bot.people import chat_profiles, rows
from mercury_bot.store import Space, tables


@dataclass(frozen=True)
class Named:
    id: str
    """A person's first account, or a room's key."""
    name: str

    def __str__(self) -> str:
        return f"{self.name} ({self.id})" if self.name else self.id


class Names:
    def __init__(self, connection: Connection) -> None:
        self.people = rows.everyone(connection)
        in_chats = {each.account: each.name for each in chat_profiles.of(connection)}
        rooms = connection.execute(select(tables.rooms.c.space, tables.rooms.c.name))
        self._known = {space: Named(Space(space).room_key, name) for space, name in rooms}
        for person in self.people:
            name = person.name or next(filter(None, map(in_chats.get, person.accounts)), "")
            self._known[person.space.key] = Named(next(iter(person.accounts), person.space.key), name)
            self._known |= {account: Named(account, name) for account in person.accounts}

    def of(self, key: str) -> Named:
        """`key` is an account, or the key of a space."""
        return self._known.get(key) or Named(Space(key).room_key if Space(key).is_a_room else key, "")
