"""Finds the colleague or the room that a reminder is for, and checks that the caller may send it there."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import islice

from mercury_bot.i18n import N_, UserError
from mercury_bot.people import Caller, Client, NotAdmitted, People, Standing, chat_profiles
from mercury_bot.people.admission import DirectoryDown
from mercury_bot.people.rows import ensure_space
from mercury_bot.rooms.api import Rooms
from mercury_bot.rooms.contract import Chat, Mention
from mercury_bot.search.tokenizer import fold
from mercury_bot.store import Space
from mercury_bot.util.text import excerpt, sanitize

MOST_WORDS_IN_A_NAME = 4


@dataclass(frozen=True)
class Recipient:
    label: str
    """The name that the caller is shown: `@Ben` or `#ops`."""
    space: str
    account: str
    """The colleague's account, or for a room the caller's own account in that app."""
    address: str = ""
    """Where to post in a room. It is empty for the account's direct messages."""

    @property
    def is_a_room(self) -> bool:
        return self.label.startswith("#")


class Recipients:
    def __init__(self, caller: Caller, people: People, chats: Mapping[str, Chat], rooms: Rooms) -> None:
        self._caller = caller
        self._people = people
        self._chats = chats
        self._rooms = rooms

    @property
    def own_name(self) -> str:
        """The caller's name as colleagues know it. A name that they chose here could be anyone's."""
        caller = self._caller
        return caller.client.name or caller.person.name or caller.account

    def splits(self, text: str) -> list[tuple[str, str]]:
        """Returns the ways to split a leading `@name` or `#room` from the rest, longest name first."""
        here = self._rooms.here
        mentioned = (f"@{each.name}" for each in (here.mentioned if here else ()))
        names = sorted(filter(text.startswith, mentioned), key=len, reverse=True)[:1]
        words = [found.end() for found in islice(re.finditer(r"\S+", text), MOST_WORDS_IN_A_NAME)]
        names = names or [text[:end] for end in reversed(words)]
        return [(name.rstrip(",:"), text[len(name) :].lstrip(",: ")) for name in names]

    async def room(self, name: str) -> Recipient:
        """In a room, another is called only what the asker called it, since its name may be private."""
        caller, here = self._caller, self._rooms.here.room if self._rooms.here else None
        if here and here.is_called(name):
            room, account = here, caller.account
        elif caller.room and not caller.room.is_ours:
            raise UserError(
                N_("A reminder that is set in a room arrives there. For another place, write to me.")
            )
        else:
            room, account = await self._rooms.find(name, to_post=True)
        await caller.database.write(ensure_space, space := Space.of_room(room.key))
        address = self._chats[room.channel].address(room, Mention(account, self.own_name))
        shown = sanitize(excerpt(name.lstrip("#"), 80)) if here and room != here else room.name or room.id
        return Recipient(f"#{shown}", space.key, account, address)

    async def colleague(self, name: str) -> Recipient:
        """Raises unless exactly one admitted person has that name."""
        caller, here, found = self._caller, self._rooms.here, dict[str, Recipient]()
        for each in await self._called(name := name.strip().removeprefix("@")):
            label = f"@{each.name}"
            if admitted := await self._admitted(each.account, None):
                found.setdefault(
                    admitted.person.id, Recipient(label, admitted.person.space.key, each.account)
                )
            elif here and here.room and caller.room and caller.room.admits_its_members:
                # Someone who may talk to Mercury only in this room is reminded here.
                chat = self._chats[here.room.channel]
                is_here = here.room in await chat.rooms_called(here.room.id, each.account, False)
                if is_here and await self._admitted(each.account, Standing.LISTED):
                    space, address = Space.of_room(here.room.key), chat.address(here.room, each)
                    found[each.account] = Recipient(label, space.key, each.account, address)
        shown = sanitize(excerpt(name, 60))
        if not found:
            raise UserError(
                N_("I know of no colleague called {name}. Mention them, or have them write to me once."),
                name=shown,
            )
        if len(found) > 1:
            raise UserError(
                N_("Several people are called {name}. Mention the one that you mean."), name=shown
            )
        return next(iter(found.values()))

    async def still_valid(self, recipient: Recipient) -> None:
        """Raises if the colleague's access has ended while the caller was deciding."""
        standing = Standing.LISTED if recipient.address else None
        admitted = await self._admitted(recipient.account, standing)
        if not admitted or not (recipient.address or admitted.person.space.key == recipient.space):
            raise UserError(N_("{name} can no longer be reached."), name=recipient.label)

    async def _called(self, name: str) -> list[Mention]:
        """Tries the mentions in the message, then whole names, then first names."""
        caller, here, wanted = self._caller, self._rooms.here, fold(name)
        mentioned = [each for each in (here.mentioned if here else ()) if _has_name(each.name, wanted)]
        if with_accounts := [each for each in mentioned if each.account]:
            return _best(with_accounts, wanted)
        profiles = await caller.database.read(chat_profiles.of)
        by_handle = [Mention(p.account, p.name) for p in profiles if wanted and fold(p.handle) == wanted]
        own_app = self._chats.get(caller.account.partition(":")[0])
        if mentioned or (own_app and await own_app.is_guest(caller.account)):
            return by_handle if mentioned else []
        known = [each for chat in self._chats.values() for each in await chat.people_called(name)]
        known += [Mention(p.account, p.name) for p in profiles if p.account.partition(":")[0] in self._chats]
        known += [
            Mention(each.accounts[0], each.name)
            for each in await self._people.everyone()
            if each.name and each.accounts
        ]
        # The first account of each person is used, so those in the caller's own app go first.
        known.sort(key=lambda each: each.account.partition(":")[0] != caller.account.partition(":")[0])
        return by_handle or _best([each for each in known if _has_name(each.name, wanted)], wanted)

    async def _admitted(self, account: str, standing: Standing | None) -> Caller | None:
        try:
            return await self._people.admit(
                account, Client(), standing or await self._people.standing_of(account)
            )
        except DirectoryDown:
            raise
        except NotAdmitted:
            return None


def _has_name(name: str, wanted: str) -> bool:
    return bool(wanted) and f"{fold(name)} ".startswith(f"{wanted} ")


def _best(candidates: list[Mention], wanted: str) -> list[Mention]:
    return [each for each in candidates if fold(each.name) == wanted] or candidates
