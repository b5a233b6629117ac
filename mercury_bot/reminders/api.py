"""`Reminders`: sets, lists and cancels one space's reminders."""

import asyncio
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

from sqlalchemy import Connection, Row

from mercury_bot.conversations import Transcript
from mercury_bot.i18n import N_, UserError
from mercury_bot.people import Audience
from mercury_bot.reminders import formatting, rows
from mercury_bot.reminders.parser import LONGEST_TEXT, bad_length, parse_reminder, parse_time
from mercury_bot.reminders.rows import WEB, WITH_NO_OUTBOX, Reminder
from mercury_bot.reminders.schedule import Schedule
from mercury_bot.settings import Settings
from mercury_bot.util import clock
from mercury_bot.util.text import sanitize, shorten

MOST_REMINDERS = 100
MOST_PROMPTS = 10
FURTHEST_YEARS = 10
MINUTES_BETWEEN_REMINDERS = 15
MINUTES_BETWEEN_PROMPTS = 60


@dataclass(frozen=True)
class Destination:
    channel: str
    account: str
    transcript: Transcript | None = None
    address: str = ""


class Reminders:
    def __init__(
        self,
        settings: Settings,
        audience: Audience,
        transcript: Transcript | None = None,
        address: str = "",
    ) -> None:
        """`transcript` and `address` identify the caller's conversation, which is the default destination."""
        self._audience = audience
        self._caller = audience.caller
        self._database = audience.database
        self._settings = settings
        self._here = Destination(
            transcript.channel if transcript else WEB, self._caller.account, transcript, address
        )

    @property
    def elsewhere(self) -> dict[str, Destination]:
        """The private places that a reminder can be sent to: `web`, and each chat account by its id."""
        caller = self._caller
        return {"web": Destination(WEB, caller.account)} | {
            account: Destination(channel, account)
            for account in caller.person.accounts
            if (channel := rows.private_channel_of(account, self._settings.auth)) != WEB
        }

    def destination(self, to: str = "") -> Destination:
        here, to = self._here, to.strip().lower()
        if not to or to == formatting.channel_name(here.channel).lower():
            return here
        if self._caller.room:
            raise UserError(
                N_("A reminder that is set in a room arrives there. For another place, write to me.")
            )
        for name, place in self.elsewhere.items():
            if to in (name.lower(), place.channel):
                return place
        raise UserError(
            N_("You have no linked account on “{place}”. Choose from: {places}."),
            place=sanitize(shorten(to, 60)),
            places=", ".join(self.elsewhere),
        )

    async def split(self, typed: str) -> tuple[Schedule, str]:
        """Splits a request such as "in 20m stretch" into its schedule and the remaining text."""
        caller = self._caller
        return await asyncio.to_thread(
            parse_reminder, sanitize(typed), caller.time_zone, caller.catalog.locale
        )

    async def read(self, when: str, text: str = "", is_24_hour: bool = False) -> Schedule:
        """Parses a time that is given apart from its text. With `is_24_hour`, "3:30" is at night."""
        zone, locale = self._caller.time_zone, self._caller.catalog.locale
        return await asyncio.to_thread(parse_time, sanitize(when), zone, locale, text, is_24_hour)

    async def check_is_ahead(self, schedule: Schedule) -> None:
        if schedule.due_at > clock.now() + FURTHEST_YEARS * 366 * clock.DAY:
            raise UserError(N_("That is more than {limit} years away."), limit=FURTHEST_YEARS)
        if schedule.due_at <= clock.now():
            time = await asyncio.to_thread(formatting.when, schedule, self._caller.catalog)
            raise UserError(N_("That time has passed: {time}."), time=time)

    async def draft(self, schedule: Schedule, text: str, is_prompt: bool, to: Destination) -> Reminder:
        """Builds a reminder and checks it against the limits, without storing it."""
        caller, text = self._caller, sanitize(text).strip()
        if not 0 < len(text) <= LONGEST_TEXT:
            raise bad_length()
        await self.check_is_ahead(schedule)
        minutes = MINUTES_BETWEEN_PROMPTS if is_prompt else MINUTES_BETWEEN_REMINDERS
        if await asyncio.to_thread(schedule.repeats_within, minutes):
            raise UserError(
                N_("That is too often. Leave at least {limit} minutes between two."), limit=minutes
            )
        if to.channel in WITH_NO_OUTBOX and not self._settings.records.are_kept:
            raise UserError(N_("No transcripts are kept here, so a reminder can only arrive in a chat app."))
        return Reminder(
            space=self._audience.space.key,
            set_by=caller.account,
            account=to.account,
            channel=to.channel,
            conversation_id=None,
            address=to.address,
            text=text,
            is_prompt=is_prompt,
            language=caller.catalog.language,
            **asdict(schedule),
        )

    async def add(self, schedule: Schedule, text: str, is_prompt: bool, to: Destination) -> Reminder:
        """Stores a reminder. If an identical one is already set, that one is returned instead."""
        draft = await self.draft(schedule, text, is_prompt, to)

        def work(connection: Connection) -> Reminder:
            conversation_id = to.transcript.create(connection, clock.now()).id if to.transcript else None
            new, existing = (
                replace(draft, conversation_id=conversation_id),
                rows.in_space(connection, self._audience.space),
            )
            for each in existing:
                if replace(each, id=0, address=new.address, language=new.language) == new:
                    return each
            if len(existing) >= MOST_REMINDERS or (
                is_prompt and sum(e.is_prompt for e in existing) >= MOST_PROMPTS
            ):
                raise UserError(
                    N_("The limit is {limit} reminders, {prompts} of them prompts. Cancel one first."),
                    limit=MOST_REMINDERS,
                    prompts=MOST_PROMPTS,
                )
            return replace(new, id=rows.add(connection, new))

        return await self._database.write(work)

    async def all(self) -> list[Reminder]:
        return await self._database.read(rows.in_space, self._audience.space)

    async def arrivals(self, only_unread: bool = False) -> Sequence[Row[Any]]:
        """Returns the reminders that were recently announced in the web app's conversations."""
        return await self._database.read(rows.arrivals, self._audience.space, only_unread)

    async def cancel(self, number: str) -> str:
        """Cancels the reminder with this number, and returns the receipt."""
        caller, number = self._caller, number.strip().removeprefix("#")

        def work(connection: Connection) -> str:
            found = next(
                (e for e in rows.in_space(connection, self._audience.space) if str(e.id) == number), None
            )
            if not found:
                raise UserError(N_("There is no reminder #{id} here."), id=sanitize(shorten(number, 20)))
            if not caller.may_change(found.set_by):
                raise UserError(N_("Only the person who set #{id}, or an admin, may cancel it."), id=number)
            rows.remove(connection, found)
            return caller.say("Cancelled #{id}: {text}", id=number, text=found.text)

        return await self._database.write(work)

    def time_in_words(self, reminder: Reminder) -> str:
        """Describes when the reminder is due. It blocks, so call it on a thread."""
        return formatting.when(reminder.schedule, self._caller.catalog)

    async def summary(self, reminder: Reminder) -> str:
        return await asyncio.to_thread(formatting.summary, reminder, self._caller.catalog, self._here.channel)

    async def line(self, reminder: Reminder) -> str:
        say, values = self._caller.say, {"id": str(reminder.id), "summary": await self.summary(reminder)}
        if reminder.is_prompt:
            return say("Scheduled prompt #{id}, {summary}", **values)
        return say("Reminder #{id}, {summary}", **values)

    async def receipt(self, reminder: Reminder) -> str:
        return self._caller.say("Set. {reminder}", reminder=await self.line(reminder))
