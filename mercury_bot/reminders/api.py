"""`Reminders`: sets, lists and cancels one space's reminders."""

import asyncio
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from typing import Any

from sqlalchemy import Connection, Row

from mercury_bot.confirmations import Consent, Proposal
from mercury_bot.conversations import Transcript
from mercury_bot.i18n import N_, UserError
from mercury_bot.people import Audience
from mercury_bot.reminders import formatting, rows
from mercury_bot.reminders.parser import LONGEST_TEXT, bad_length, parse_reminder, parse_time
from mercury_bot.reminders.rows import WEB, WITH_NO_OUTBOX, Reminder
from mercury_bot.reminders.schedule import Schedule
from mercury_bot.rooms import Recipient, Recipients
from mercury_bot.settings import Settings
from mercury_bot.util import clock
from mercury_bot.util.text import BLANK, sanitize, shorten

APPS = ("web", "http", "terminal", "slack", "telegram", "discord")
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
    recipient: Recipient | None = None
    """The colleague or the other room that it is for."""


class Reminders:
    def __init__(
        self,
        settings: Settings,
        audience: Audience,
        transcript: Transcript | None = None,
        address: str = "",
        recipients: Recipients | None = None,
    ) -> None:
        """`transcript` and `address` identify the caller's conversation, which is the default destination."""
        self._audience = audience
        self._caller = audience.caller
        self._database = audience.database
        self._settings = settings
        self._recipients = recipients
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

    async def find(self, to: str) -> Destination:
        """Works like `destination`, but also takes `@name` for a colleague and `#name` for a room."""
        recipients, to = self._recipients, to.strip()
        if to.lower() in ("me", "here"):
            return self._here
        if not recipients or not to or to.lower() in APPS or to in self.elsewhere:
            return self.destination(to)
        recipient = await (recipients.room(to) if to.startswith("#") else recipients.colleague(to))
        is_the_caller = not recipient.is_a_room and recipient.account in self._caller.person.accounts
        return self._here if is_the_caller else self._destination_of(recipient)

    def _destination_of(self, recipient: Recipient) -> Destination:
        channel = rows.private_channel_of(recipient.account, self._settings.auth)
        return Destination(channel, recipient.account, None, recipient.address, recipient)

    async def addressed(self, typed: str, otherwise: str = "") -> tuple[Destination, str]:
        """Returns where a request that starts with `@name` or `#room` goes, and the rest of it."""
        if not (self._recipients and typed[:1] in ("@", "#")):
            return self.destination(otherwise), typed
        *longer, (name, rest) = self._recipients.splits(typed)
        for longer_name, shorter_rest in longer:
            with suppress(UserError):
                return await self.find(longer_name), shorter_rest
        return await self.find(name), rest

    async def consent(self, schedule: Schedule, text: str, is_prompt: bool, to: Destination) -> Consent:
        """Returns the question to ask before a prompt, or a reminder for others, is set."""
        draft, say, recipient = (
            await self.draft(schedule, text, is_prompt, to),
            self._caller.say,
            to.recipient,
        )
        if not recipient:
            question = say("Schedule this prompt? I will act on it by myself when it is due.")
        elif not recipient.is_a_room:
            question = say("Remind {name}? They will see that you set it.", name=recipient.label)
        elif is_prompt:
            question = say(
                "Post in {room} on this schedule? Everyone there will see this prompt and my answer, "
                "and I will use only what that room may read.",
                room=recipient.label,
            )
        else:
            question = say("Post this in {room}, with your name?", room=recipient.label)
        staged = asdict(schedule) | ({"recipient": asdict(recipient)} if recipient else {})
        return Consent(f"{question}\n{await self.summary(draft)}", staged=staged)

    async def proposal(self, schedule: Schedule, text: str, is_prompt: bool, to: Destination) -> Proposal:
        """Has a command ask what the tool `set_reminder` would, which then runs once it is confirmed."""
        consent = await self.consent(schedule, text, is_prompt, to)
        arguments = {"when": "", "text": text, "run": is_prompt}
        return Proposal("set_reminder", consent.summary, consent.staged, arguments=arguments)

    async def as_confirmed(self, staged: Mapping[str, Any], to: str) -> tuple[Schedule, Destination]:
        """Returns the time and the place that `consent` showed."""
        schedule = Schedule(staged["due_at"], staged["time_zone"], staged["cron"])
        if schedule.cron:  # The first due time may have passed while the person was deciding.
            schedule = await asyncio.to_thread(Schedule.repeating, schedule.cron, schedule.time_zone)
        if not (self._recipients and "recipient" in staged):
            is_a_place = to.strip().lower() in APPS or to.strip() in self.elsewhere
            return schedule, self.destination(to if is_a_place else "")
        await self._recipients.still_valid(recipient := Recipient(**staged["recipient"]))
        return schedule, self._destination_of(recipient)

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
        if is_prompt and to.recipient and not to.recipient.is_a_room:
            raise UserError(N_("A colleague can get a reminder, but not a scheduled prompt."))
        own = Reminder(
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
        if not (to.recipient and self._recipients):
            return own
        return replace(
            own,
            space=to.recipient.space,
            set_by=to.account,
            author=caller.account,
            author_name=self._recipients.own_name,
            recipient=to.recipient.label,
        )

    async def add(self, schedule: Schedule, text: str, is_prompt: bool, to: Destination) -> Reminder:
        """Stores a reminder. If an identical one is already set, that one is returned instead."""
        draft = await self.draft(schedule, text, is_prompt, to)

        def work(connection: Connection) -> Reminder:
            conversation_id = to.transcript.create(connection, clock.now()).id if to.transcript else None
            new = replace(draft, conversation_id=conversation_id)
            # What others set for a person does not use up that person's own limit.
            if new.author:
                existing = rows.set_for_others(connection, self._caller.person.accounts)
            else:
                existing = [
                    each for each in rows.in_space(connection, self._audience.space) if not each.author
                ]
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

        return await self._database.locking(draft.space).write(work)

    async def all(self) -> list[Reminder]:
        return await self._database.read(self._visible)

    def _visible(self, connection: Connection) -> list[Reminder]:
        """Returns the space's reminders and, in private, those that the caller has set for others."""
        own = rows.in_space(connection, self._audience.space)
        if not self._audience.is_private:
            return own
        for_others = rows.set_for_others(connection, self._caller.person.accounts)
        return sorted({*own, *for_others}, key=lambda each: (each.due_at, each.id))

    async def arrivals(self, only_unread: bool = False) -> Sequence[Row[Any]]:
        """Returns the reminders that were recently announced in the web app's conversations."""
        return await self._database.read(rows.arrivals, self._audience.space, only_unread)

    async def consent_to_cancel(self, number: object) -> Consent:
        found = next((each for each in await self.all() if str(each.id) == str(number)), None)
        if not found:
            raise _no_such_reminder(str(number))
        question = self._caller.say("Cancel this reminder?")
        return Consent(f"{question}\n{await self.line(found)}")

    async def cancel(self, number: str) -> str:
        """Cancels the reminder with this number, and returns the receipt."""
        caller, number = self._caller, number.strip().removeprefix("#")

        def mine(connection: Connection) -> list[Reminder]:
            return rows.set_for_others(connection, caller.person.accounts)

        def work(connection: Connection) -> str:
            found = next(
                (each for each in (*self._visible(connection), *mine(connection)) if str(each.id) == number),
                None,
            )
            if not found:
                raise _no_such_reminder(number)
            if not caller.may_change(found.set_by, found.author):
                raise UserError(N_("Only the person who set #{id}, or an admin, may cancel it."), id=number)
            rows.remove(connection, found)
            # A room is not shown the text of a reminder that belongs elsewhere.
            is_shown = self._audience.is_private or found.space == self._audience.space.key
            return caller.say("Cancelled #{id}: {text}", id=number, text=found.text if is_shown else BLANK)

        return await self._database.write(work)

    def time_in_words(self, reminder: Reminder) -> str:
        """Describes when the reminder is due. It blocks, so call it on a thread."""
        is_author = reminder.author in self._caller.person.accounts
        parties = formatting.parties(reminder, self._caller.catalog, is_author)
        return formatting.when(reminder.schedule, self._caller.catalog) + parties

    async def summary(self, reminder: Reminder) -> str:
        caller = self._caller
        is_author = reminder.author in caller.person.accounts
        return await asyncio.to_thread(
            formatting.summary, reminder, caller.catalog, self._here.channel, is_author
        )

    async def line(self, reminder: Reminder) -> str:
        say, values = self._caller.say, {"id": str(reminder.id), "summary": await self.summary(reminder)}
        if reminder.is_prompt:
            return say("Scheduled prompt #{id}, {summary}", **values)
        return say("Reminder #{id}, {summary}", **values)

    async def receipt(self, reminder: Reminder) -> str:
        return self._caller.say("Set. {reminder}", reminder=await self.line(reminder))


def _no_such_reminder(number: str) -> UserError:
    return UserError(N_("There is no reminder #{id} here."), id=sanitize(shorten(number, 20)))
