"""`Caller`, the person who is speaking, and `Audience`, which decides whose data their turn may read."""

import asyncio
import unicodedata
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass

from babel.lists import format_list

from mercury_bot import i18n
from mercury_bot.i18n import N_, Catalog, Catalogs, UserError
from mercury_bot.people import rows
from mercury_bot.people.identity import Identity, IdentityChanged
from mercury_bot.people.roles import ADMIN
from mercury_bot.people.rows import Person
from mercury_bot.store import Database, DatabaseView, Space
from mercury_bot.util import clock, versions
from mercury_bot.util.text import escape_markdown, one_line, sanitize, shorten

LONGEST_NAME = 100
LONGEST_QUOTE = 60
FOLLOW_THE_CLIENT = "auto"
IN_A_DIRECT_MESSAGE = N_("That is personal, so it is only available in a direct message.")

Readmit = Callable[[], Awaitable[frozenset[str]]]
"""Admits an account again, and returns its current roles."""


class InvalidSetting(UserError):
    pass


@dataclass(frozen=True, slots=True)
class Client:
    """The languages and time zone that the person's app reports. Their saved settings override these."""

    languages: tuple[str, ...] = ()
    time_zone: str | None = None
    app: str = ""
    """The name of the chat app, if this is one."""
    name: str = ""
    """The person's name in that app."""
    command_prefix: str = "/"
    """What is typed there before a command's name."""


@dataclass(frozen=True, slots=True)
class Room:
    """A place with several readers. A turn there has the room's space, and cannot reach a person's."""

    key: str
    is_ours: bool
    """True if only members of the team can read the room."""
    speaker: str
    """The name that the person has in the room."""
    name: str = ""
    admits_its_members: bool = False
    """True if the operator lets everyone in this room talk to Mercury, though only in this room."""


@dataclass(frozen=True, slots=True)
class LocaleDefaults:
    """The translations, and the operator's default language and time zone."""

    catalogs: Catalogs
    language: str
    time_zone: str

    def catalog(self, client: Client, saved: str | None = None) -> Catalog:
        best = self.catalogs.best((saved, *client.languages, self.language))
        return best.with_command_prefix(client.command_prefix)


class Caller:
    def __init__(
        self,
        account: str,
        person: Person,
        roles: frozenset[str],
        client: Client,
        defaults: LocaleDefaults,
        database: Database,
        room: Room | None = None,
        readmit: Readmit | None = None,
        is_guest: bool = False,
    ) -> None:
        self.is_guest = is_guest
        """True for a guest or an outsider whom the operator has let in. They read nothing of the team's."""
        self.account = account
        self.identity = Identity(account, person, Space.of_room(room.key) if room else None)
        self.database = DatabaseView(database, self.identity.lock_names, self.identity.check)
        """The caller's stores use this, so that they raise `NotAdmitted` if the account changes hands."""
        self.roles = roles
        self.client = client
        self.room = room
        self._defaults = defaults
        self._database = database
        self._readmit = readmit

    @property
    def person(self) -> Person:
        return self.identity.person

    @property
    def is_admin(self) -> bool:
        return ADMIN in self.roles and not self.is_guest

    @property
    def catalog(self) -> Catalog:
        return self._defaults.catalog(self.client, self.person.language)

    @property
    def time_zone(self) -> str:
        return (
            self.person.time_zone or i18n.find_zone(self.client.time_zone or "") or self._defaults.time_zone
        )

    @property
    def language_name(self) -> str:
        return i18n.language_name(self.person.language or self.catalog.language, self.catalog.locale)

    @property
    def time_stamp(self) -> str:
        """The caller's local time, in the form that the model reads before each message."""
        return i18n.stamp(clock.now(), self.time_zone)

    @property
    def prompt_time_zone(self) -> str:
        """The time zone for the system prompt, which must not vary with the app or with a room's speaker."""
        return (None if self.room else self.person.time_zone) or self._defaults.time_zone

    @property
    def english(self) -> Catalog:
        """The English catalog, for text that the model reads."""
        return self._defaults.catalogs.best(())

    def say(self, message: str, /, **values: object) -> str:
        return self.catalog.say(message, **values)

    def say_list(self, items: Iterable[str]) -> str:
        """Joins plain texts as "a, b and c" in the caller's language, escaped for Markdown."""
        return format_list([escape_markdown(item) for item in items], locale=self.catalog.locale)

    def require_direct_message(self) -> None:
        if self.room:
            raise UserError(IN_A_DIRECT_MESSAGE)

    def may_change(self, *authors: str | None) -> bool:
        """Returns False only in a room, for a caller who is neither one of the authors nor an admin."""
        return not self.room or ADMIN in self.roles or any(each in self.person.accounts for each in authors)

    def session_key(self, conversation: str | None) -> str:
        """Returns the name that the HTTP API uses for a conversation."""
        return f"{self.account.partition(':')[2]}:{conversation or ''}"

    async def verify(self) -> None:
        """Raises `NotAdmitted` if the caller may no longer see what has been read for them so far."""
        await self._database.query(self.identity.check)

    async def refresh(self) -> None:
        """Runs `verify` and asks the directory again. Losing a role counts as a change of identity."""
        # This comes first, because admitting an erased person's account would create it again.
        await self.verify()
        if self._readmit:
            roles = await self._readmit()
            await self.verify()
            if not self.roles <= roles:
                raise IdentityChanged
            self.roles = roles

    async def reload(self) -> None:
        """Switches to the account's current person, after its own link or unlink or before a turn begins."""
        before = self.person.id
        await self._database.read(self.identity.reload)
        if self.person.id != before:
            self.roles = frozenset()  # The roles belonged to the other person.

    async def save(
        self,
        *,
        name: str | None = None,
        language: str | None = None,
        time_zone: str | None = None,
        clears_name: bool = False,
        expected: versions.Expected = None,
    ) -> None:
        """Saves all the given settings, or raises `InvalidSetting` and saves none."""
        settings: dict[str, str | None] = {"name": None} if clears_name else {}
        if name is not None:
            settings["name"] = valid_name(name)
        if language is not None:
            settings["language"] = None if _is_auto(language) else await self._valid_language(language)
        if time_zone is not None:
            settings["time_zone"] = None if _is_auto(time_zone) else self._valid_zone(time_zone)
        if settings:
            self.identity.person = await self.database.write(rows.save, self.account, settings, expected)

    async def _valid_language(self, typed: str) -> str:
        if found := await asyncio.to_thread(i18n.find_language, typed[:LONGEST_NAME]):
            return found
        raise InvalidSetting(
            N_("“{value}” is not a language that I know. Use its name or a code, such as {codes}."),
            value=_quotable(typed),
            codes=", ".join(self._defaults.catalogs.languages),
        )

    def _valid_zone(self, typed: str) -> str:
        if found := i18n.find_zone(typed):
            return found
        raise InvalidSetting(
            N_("“{value}” is not a time zone. Use an IANA name, such as {example}."),
            value=_quotable(typed),
            example=i18n.suggest_zone(typed) or "Europe/Rome",
        )


def valid_name(typed: str) -> str:
    name = one_line(typed)
    kinds = {unicodedata.category(character) for character in name[:LONGEST_NAME]}
    if len(name) <= LONGEST_NAME and not kinds & {"Cc", "Cs"} and kinds - {"Cf", "Zs"}:
        return name
    raise InvalidSetting(
        N_("“{value}” cannot be a name. Use 1 to {limit} printable characters."),
        value=_quotable(typed),
        limit=LONGEST_NAME,
    )


def _is_auto(typed: str) -> bool:
    return typed.strip().lower() == FOLLOW_THE_CLIENT


def _quotable(typed: str) -> str:
    return sanitize(shorten(typed, LONGEST_QUOTE))


class Audience:
    """Who reads an answer, and therefore whose data it may draw on. A space's stores are opened through it.

    The space is looked up on each use, so a turn follows its person through a link.
    """

    def __init__(self, caller: Caller) -> None:
        self.caller = caller
        self.database = caller.database
        self.is_private = caller.room is None
        """True if only the caller reads the answer, so that their own notes and logins may be used."""
        self.may_read_team = not caller.is_guest and (caller.room is None or caller.room.is_ours)
        """True if no guest or outsider reads the answer, so that what is the team's may be used."""

    @property
    def space(self) -> Space:
        """The room's space in a room, and the person's anywhere else."""
        return self.caller.identity.space
