"""The person who is speaking, with their language and clock."""

import asyncio
import unicodedata
from dataclasses import dataclass

from mercury_bot.i18n import N_, Catalog, Catalogs, Problem, find_language, find_zone, suggest_zone
from mercury_bot.people import rows
from mercury_bot.people.directory import ADMIN
from mercury_bot.people.rows import Person
from mercury_bot.store import Database, Space
from mercury_bot.text import mend, one_line, shorten

LONGEST_NAME = 100
LONGEST_QUOTE = 60
FOLLOW_THE_CLIENT = "auto"
IN_A_DIRECT_MESSAGE = N_("That is personal, so it is only available in a direct message.")
SWITCHED_OFF = N_("The operator has switched off your access.")


class InvalidSetting(Problem):
    pass


class NotAdmitted(Problem):
    reason = "unknown"
    catalog: Catalog
    """The language to refuse in, set by `People.admit`."""


@dataclass(frozen=True, slots=True)
class Client:
    """What the person's app says about them. It counts until they save their own settings."""

    languages: tuple[str, ...] = ()
    time_zone: str | None = None


@dataclass(frozen=True, slots=True)
class Room:
    """A place with several readers. A turn there has the room's space, and cannot reach a person's."""

    key: str
    is_ours: bool
    """Only the team reads it."""
    speaker: str
    """What the room knows the person as."""


@dataclass(frozen=True, slots=True)
class Instance:
    catalogs: Catalogs
    language: str
    time_zone: str

    def catalog(self, client: Client, saved: str | None = None) -> Catalog:
        return self.catalogs.best((saved, *client.languages, self.language))


class Caller:
    def __init__(
        self,
        account: str,
        person: Person,
        roles: frozenset[str],
        client: Client,
        instance: Instance,
        database: Database,
        room: Room | None = None,
    ) -> None:
        self.account = account
        self.person = person
        self.roles = roles
        self.client = client
        self.room = room
        self._instance = instance
        self._database = database

    @property
    def space(self) -> Space:
        return Space.of_room(self.room.key) if self.room else self.person.space

    @property
    def catalog(self) -> Catalog:
        return self._instance.catalog(self.client, self.person.language)

    @property
    def time_zone(self) -> str:
        return self.person.time_zone or find_zone(self.client.time_zone or "") or self._instance.time_zone

    @property
    def steady_zone(self) -> str:
        """For the system prompt, which must not vary with the app or, in a room, the speaker."""
        return (None if self.room else self.person.time_zone) or self._instance.time_zone

    @property
    def english(self) -> Catalog:
        """For what the model reads."""
        return self._instance.catalogs.best(())

    def say(self, message: str, /, **values: object) -> str:
        return self.catalog.say(message, **values)

    def may_change(self, *authors: str | None) -> bool:
        """In a room, a thing is changed by an account that made it or by an admin."""
        return not self.room or ADMIN in self.roles or any(each in self.person.accounts for each in authors)

    def session_key(self, conversation: str | None) -> str:
        """How the HTTP contract names a conversation."""
        return f"{self.account.partition(':')[2]}:{conversation or ''}"

    async def refresh(self) -> None:
        """Catches up with a change of settings, a link, or the operator's switch."""
        found = await self._database.read(rows.find, self.account)
        if found and found.id != self.person.id:
            self.roles = frozenset()  # they were another person's
        self.person = found or self.person
        if self.person.disabled:
            raise NotAdmitted(SWITCHED_OFF)

    async def save(
        self, *, name: str | None = None, language: str | None = None, time_zone: str | None = None
    ) -> None:
        """Saves all that is given, or raises `InvalidSetting` and saves none of it."""
        settings: dict[str, str | None] = {}
        if name is not None:
            settings["name"] = self._valid_name(name)
        if language is not None:
            settings["language"] = None if _is_auto(language) else await self._valid_language(language)
        if time_zone is not None:
            settings["time_zone"] = None if _is_auto(time_zone) else self._valid_zone(time_zone)
        if settings:
            self.person = await self._database.write(rows.save, self.account, settings)

    def _valid_name(self, said: str) -> str:
        name = one_line(said)
        kinds = {unicodedata.category(character) for character in name[:LONGEST_NAME]}
        if len(name) <= LONGEST_NAME and not kinds & {"Cc", "Cs"} and kinds - {"Cf", "Zs"}:
            return name
        raise InvalidSetting(
            N_("“{value}” cannot be a name. Use 1 to {limit} printable characters."),
            value=_quotable(said),
            limit=LONGEST_NAME,
        )

    async def _valid_language(self, said: str) -> str:
        if found := await asyncio.to_thread(find_language, said[:LONGEST_NAME]):
            return found
        raise InvalidSetting(
            N_("“{value}” is not a language that I know. Use its name or a code, such as {codes}."),
            value=_quotable(said),
            codes=", ".join(self._instance.catalogs.languages),
        )

    def _valid_zone(self, said: str) -> str:
        if found := find_zone(said):
            return found
        raise InvalidSetting(
            N_("“{value}” is not a time zone. Use an IANA name, such as {example}."),
            value=_quotable(said),
            example=suggest_zone(said) or "Europe/Rome",
        )


def _is_auto(said: str) -> bool:
    return said.strip().lower() == FOLLOW_THE_CLIENT


def _quotable(said: str) -> str:
    return mend(shorten(said, LONGEST_QUOTE))
