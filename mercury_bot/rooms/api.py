"""`Rooms`: the chat history that one turn may read, under the audience rule."""

import asyncio
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from itertools import chain, count
from pathlib import PurePosixPath

from sqlalchemy import Connection

from mercury_bot.attachments.types import Upload
from mercury_bot.auth.redaction import redact_all
from mercury_bot.i18n import N_, UserError
from mercury_bot.people import Audience, audit
from mercury_bot.rooms import formatting, kept_history
from mercury_bot.rooms.contract import Chat, ChatRoom, ChatTurn, Excerpt, RoomMessage, Span
from mercury_bot.rooms.formatting import Coverage
from mercury_bot.rooms.periods import moment_of
from mercury_bot.util.text import escape_markdown, excerpt, sanitize

THIS_THREAD = "thread"
BEFORE = "before:"
MOST_RESULT_BYTES = 20_000
READ_ON = '[To read earlier messages, call read_history with {}until "' + BEFORE + '{}".]'


@dataclass
class ThreadReading:
    """What the model has been given of the chat around a conversation. It lives as long as the cached
    history, and is never stored."""

    through: str = ""
    """The id of the last message that was read."""
    speakers: set[str] = field(default_factory=set)
    files: dict[str, Upload] = field(default_factory=dict)
    coverage: Coverage | None = None
    is_partial: bool = False
    _file_names: dict[tuple[str, int], str] = field(default_factory=dict)

    def add_files(self, message: RoomMessage) -> list[Upload]:
        """Returns the message's files, each under a name that no other has. Pasted images all share one."""
        named = []
        for index, file in enumerate(message.files):
            path = PurePosixPath(file.name)
            names = chain([file.name], (f"{path.stem} ({number}){path.suffix}" for number in count(2)))
            free = self._file_names.get((message.key, index)) or next(n for n in names if n not in self.files)
            self._file_names[message.key, index] = free
            self.files[free] = replace(file, name=free)
            named.append(self.files[free])
        return named


class Rooms:
    def __init__(
        self, audience: Audience, chats: Mapping[str, Chat], here: ChatTurn | None, keeps_records: bool
    ) -> None:
        self.here = here
        self.reading = ThreadReading()
        self.max_bytes = MOST_RESULT_BYTES
        self.with_links = True
        self.has_read = False
        """True once this turn has read history that it was asked for."""
        self._audience = audience
        self._caller = audience.caller
        self._chats = chats
        self._keeps_records = keeps_records
        self._coverage: dict[str, Coverage] = {}
        self._has_found_messages = False
        self._problems: list[UserError] = []

    @property
    def are_available(self) -> bool:
        """True if the caller has an account in a chat app that is running."""
        return bool(self._chats and self._accounts())

    @property
    def is_overheard(self) -> bool:
        """True for a message among several people that does not address Mercury."""
        return bool(self.here and self.here.has_several_people and not self.here.is_addressed)

    async def find(self, name: str, to_post: bool = False) -> tuple[ChatRoom, str]:
        """Returns the room of that name that the caller is in now, and their account there. The refusal is
        the same whether or not such a room exists."""
        found = {
            room: account
            for account in self._accounts()
            for room in await self._chats[_app_of(account)].rooms_called(name, account, to_post)
        }
        here = [room for room in found if self.here and _app_of(self._caller.account) == room.channel]
        rooms, shown = here or list(found), sanitize(excerpt(name, 80))
        if not rooms:
            unknown = N_(
                "I know of no room {room} that both you and I are in. "
                "Check its name, and that I am invited and may read it."
            )
            raise UserError(unknown, room=shown)
        if len(rooms) > 1:
            ids = ", ".join(f"#{room.id} ({room.channel.title()})" for room in rooms)
            raise UserError(
                N_("Several of your rooms are called {room}. Name one of {ids}."), room=shown, ids=ids
            )
        return rooms[0], found[rooms[0]]

    async def read_history(self, room: str = "", since: str = "", until: str = "", query: str = "") -> str:
        """Returns the newest of the messages that fit, as quoted data for the model."""
        zone, language = self._caller.time_zone, self._caller.catalog.language
        before = until.removeprefix(BEFORE).strip() if until.startswith(BEFORE) else ""
        start = await asyncio.to_thread(moment_of, since, zone, language, False)
        end = None if before else await asyncio.to_thread(moment_of, until, zone, language, True)
        return await self.read(room, Span("", before, start, end), query)

    async def read(self, name: str, span: Span, query: str = "") -> str:
        if name.strip().lower() == THIS_THREAD and self.here and self.here.is_in_thread:
            what, found = "this thread", await self.here.read_thread(span, query, self.max_bytes)
        else:
            room = await self._readable(name)
            what = f"#{room.name}" if room.name else "this room"
            found = await self._chats[room.channel].read(room, span, query, self.max_bytes)
        self.has_read = True
        earlier = self.reading.coverage if what == "this thread" else self._coverage.get(what)
        if found.messages or (earlier and span.before):
            self._coverage[what] = Coverage.of(found, earlier, found.is_partial)
            if what == "this thread" and not query:
                self.reading.coverage = None
        elif found.is_partial and not found.problem:
            self._problems.append(UserError(N_("I could read only a part.")))
        return await self.quoted(found, what, name)

    async def quoted(self, found: Excerpt, what: str, room: str = "", tells_problem: bool = True) -> str:
        """Formats messages for the model without any real secret in them, and lets it open their files."""
        messages = found.with_first
        self._has_found_messages |= bool(messages)
        texts = await redact_all(self._audience.database, [each.text for each in messages])
        clean = [
            replace(each, text=text, files=self.reading.add_files(each))
            for each, text in zip(messages, texts, strict=True)
        ]
        first = clean.pop(0) if found.first else None
        if found.problem and tells_problem:
            self._problems.append(found.problem)
        shown = replace(found, messages=clean, first=first)
        text = await asyncio.to_thread(
            formatting.for_the_model, shown, what, self._caller.time_zone, self.with_links
        )
        if found.more_before and self.with_links:
            text += "\n" + READ_ON.format(f'room "{room}" and ' if room else "", found.more_before)
        return text

    @property
    def why_nothing_was_read(self) -> UserError | None:
        return self._problems[0] if self._problems and not self._has_found_messages else None

    def notices(self, answer: str, shows_thread: bool) -> list[str]:
        """Returns Markdown that says what could not be read, and links to what the answer rests on."""
        catalog, thread = self._caller.catalog, self.reading.coverage
        read = [*self._coverage.values(), *([thread] if thread and shows_thread else [])]
        unlinked = (e for e in read if e.times_and_links and (e.is_partial or not e.is_linked_in(answer)))
        problems = (escape_markdown(each.said_in(catalog)) for each in self._problems)
        return [
            *dict.fromkeys(problems),
            *(each.notice(catalog, self._caller.time_zone) for each in unlinked),
        ]

    async def set_quiet(self, is_quiet: bool) -> None:
        if not (self.here and self.here.room and self.here.is_in_thread):
            raise UserError(
                N_("That is for a thread in a room. Elsewhere I answer only what is meant for me.")
            )
        await self.here.set_quiet(is_quiet)

    @property
    def can_keep_history(self) -> bool:
        room = self.here.room if self.here else None
        return bool(room and not self._chats[room.channel].serves_history)

    async def is_history_kept(self) -> bool:
        return await self._audience.database.read(kept_history.is_on, self._audience.space)

    async def keep_history(self, is_on: bool) -> None:
        """Starts keeping this room's messages, or stops."""
        if not self.can_keep_history:
            raise UserError(N_("Send that in a Telegram group. The other chat apps keep history themselves."))
        if not self._caller.may_change():
            raise UserError(
                N_("Only one of Mercury's own admins may do that. Whoever runs Mercury names them.")
            )
        if is_on and not self._keeps_records:
            raise UserError(N_("No transcripts are kept here."))
        space, setting = self._audience.space, f"rooms.keep_history {'on' if is_on else 'off'}"

        def work(connection: Connection) -> None:
            kept_history.switch(connection, space, is_on)
            audit.record(connection, self._caller.account, audit.Action.CHANGED_SETTINGS, space.key, setting)

        await self._audience.database.write(work)

    async def _readable(self, name: str) -> ChatRoom:
        """In a room, that is the room itself. In private, it is any room that the caller is in now."""
        if self._audience.is_private:
            if not name.strip():
                raise UserError("Name the room to read, such as #general.")
            return (await self.find(name))[0]
        room = self.here.room if self.here else None
        if room and (name.strip().lower() in ("", "here", THIS_THREAD) or room.is_called(name)):
            return room
        raise UserError(N_("In a room I read only that room. For another, ask me in a direct message."))

    def _accounts(self) -> list[str]:
        return [account for account in self._caller.person.accounts if _app_of(account) in self._chats]


def _app_of(account: str) -> str:
    return account.partition(":")[0]
