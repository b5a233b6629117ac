"""Turns one stored chat event into its reply: admits the sender, then runs a turn."""

import logging
from contextlib import suppress
from dataclasses import replace
from typing import BinaryIO

from mercury_bot.channel import (
    Caller,
    Catalog,
    ChatProfile,
    ChatRoom,
    Client,
    Decision,
    Delivery,
    DirectoryDown,
    FileProblem,
    Mention,
    Mercury,
    Message,
    NotAdmitted,
    Origin,
    RateLimit,
    Reminder,
    Room,
    ScheduledPrompt,
    Standing,
    Stranger,
    TurnContext,
    UnreadableFile,
    Upload,
    UserError,
    chat_profiles,
    clock,
    code_in,
    escape_markdown,
    is_code_or_token,
    sanitize,
)

from . import welcome
from .attempts import waiting
from .history import HistoryReader
from .inbox import Inbox, Item, Job, address_of
from .markdown import Permitted
from .platform import Incoming, Place, Platform, Sender, SharedFile, Undeliverable, Unreachable
from .rate_limits import Throttle
from .replies import ReplyBuilder, decision_in, outcome_item
from .rooms import MessageContext, PlatformRooms
from .turn_runner import TurnRunner, may_be_mentioned

log = logging.getLogger(__name__)

ADMISSION_RETRIES = 6


class EventHandler:
    def __init__(
        self, mercury: Mercury, platform: Platform, inbox: Inbox, throttle: Throttle, welcomes: bool
    ) -> None:
        self._mercury = mercury
        self._platform = platform
        self._inbox = inbox
        self._throttle = throttle
        self._welcomes = welcomes
        self._turns = TurnRunner(mercury, platform, inbox, throttle)
        self._reader = HistoryReader(platform, self._upload)
        self.rooms = PlatformRooms(self._reader)
        self._stranger_notices = RateLimit(1, 60 * clock.MINUTE)

    async def reply_to(self, job: Job) -> list[Item]:
        incoming, platform = job.incoming, self._platform
        is_wanted, has_several_people = await self._is_wanted(incoming)
        if not is_wanted:
            return []
        try:
            sender = await self._throttle.retry(incoming.place, platform.sender, incoming)
            if incoming.event == "joined":
                return await self._welcome_room(job, sender)
            standing = await self._throttle.retry(incoming.place, platform.standing, incoming.account)
        except Undeliverable:
            return await self.error_reply(job)
        client, room, conversation = self._client(incoming, sender), None, incoming.conversation
        if sender.first_chat:
            conversation = conversation.replace(incoming.place.chat, sender.first_chat, 1)
        # The room never saw a link code that was given to a slash command, so it counts as private.
        if incoming.place.is_room and not (incoming.interaction and code_in(incoming.text)):
            name = sender.room_name or incoming.room_name
            room = ChatRoom(
                platform.name, sender.first_chat or incoming.place.chat, name, incoming.place.group
            )
        seen_as = (
            Room(room.key, sender.room_is_ours, sender.name, room.name, sender.listed_here) if room else None
        )
        try:
            caller = await self._admit(
                incoming.account, client, Standing.LISTED if sender.listed_here else standing, seen_as
            )
        except NotAdmitted as refused:
            return await self._refuse(job, client, refused)
        job.incoming = incoming = await self._with_names(incoming)
        address = address_of(replace(incoming, name=sender.name))
        context = MessageContext(self._reader, self._inbox, incoming, room, has_several_people)
        origin = Origin(caller, platform.name, conversation, address, self._delivery(job), chat=context)
        return await self._dispatch(job, origin)

    async def _dispatch(self, job: Job, origin: Origin) -> list[Item]:
        incoming, caller, replies = job.incoming, origin.caller, self._replies(job)
        if incoming.is_withheld:
            return await replies.public(
                caller.say(
                    "I cannot read a message that mentions my role. "
                    "Mention me instead (the name marked APP), or use /ask."
                )
            )
        if incoming.event == "pane_opened":
            prompts = welcome.suggested_prompts(caller.catalog)
            await self._throttle.try_once(incoming.place, self._platform.suggest(incoming.place, prompts))
            return []
        if (
            incoming.event == "summarise"
        ):  # Only the asker sees it, so it joins no thread and leaves no trace.
            request = Message(caller.say("Summarise this discussion."))
            return await self._turns.run(job, replace(origin, conversation=None), request)
        if caller.room:
            await self._inbox.join_thread(incoming.conversation)
        if incoming.reminder:
            return await self._remind(job, origin, incoming.reminder)
        if incoming.is_notice:
            return await replies.public("\n\n".join(await self._mercury.linking.take_notices(caller)))
        if incoming.press:
            return await self._handle_button(job, origin, decision_in(incoming.press))
        await self._meet(job, caller)
        if incoming.files:
            files = [self._upload(incoming.place, file) for file in incoming.files]
            caption = "" if incoming.text.strip().lower() == "/ask" else incoming.text
            return await self._turns.run(job, origin, Message(caption, files))
        if incoming.text.strip():
            return await self._turns.run(job, origin, Message(incoming.text))
        return (
            await replies.public(caller.say("I can only read text, files and voice notes."))
            if incoming.is_addressed
            else []
        )

    async def error_reply(self, job: Job) -> list[Item]:
        catalog = self._mercury.people.locale_defaults.catalog(Client((job.incoming.language,)))
        return await self._replies(job).public(catalog.say("Something went wrong on my side. Try again."))

    async def _is_wanted(self, incoming: Incoming) -> tuple[bool, bool]:
        """Returns whether the event may start a turn, and whether it was written among several people."""
        has_a_thread = incoming.is_in_thread or (
            incoming.is_addressed and incoming.place.thread == incoming.message_id
        )
        if not (incoming.message_id and has_a_thread and incoming.place.is_room):
            return incoming.is_addressed, False
        thread = await self._inbox.note_speakers(incoming.conversation, [incoming.account])
        if incoming.is_addressed:
            return True, thread.has_several_people
        if not (thread.is_joined or incoming.is_under_own_post):
            return False, False
        if incoming.is_a_bare_word and (thread.has_several_people or thread.is_quiet):
            return False, False
        if self._mercury.commands.match(incoming.text) or is_code_or_token(incoming.text):
            return True, False
        is_for_another = incoming.addresses_another or (thread.has_several_people and incoming.mentions)
        return not (thread.is_quiet or is_for_another), thread.has_several_people or bool(incoming.mentions)

    def _client(self, incoming: Incoming, sender: Sender) -> Client:
        app, prefix = self._platform.name.title(), self._platform.command_prefix(incoming)
        return replace(sender.client, app=app, name=sanitize(sender.name), command_prefix=prefix)

    async def _with_names(self, incoming: Incoming) -> Incoming:
        mentions = incoming.mentions
        text, *names = await self._platform.with_names(
            [incoming.text, *(f"@{each.name}" for each in mentions)]
        )
        named = (Mention(each.account, name[1:]) for each, name in zip(mentions, names, strict=True))
        return replace(incoming, text=text, mentions=tuple(named))

    async def _meet(self, job: Job, caller: Caller) -> None:
        """Notes the sender's name, and welcomes them if this is their first direct message."""
        incoming, database = job.incoming, caller.database
        known = next(iter(await database.read(chat_profiles.of, [incoming.account])), None)
        was_welcomed = bool(known and known.is_welcomed)
        is_welcomed = was_welcomed or not incoming.place.is_room
        if (now := ChatProfile(incoming.account, caller.client.name, incoming.handle, is_welcomed)) != known:
            await database.write(chat_profiles.save, now)
        if self._welcomes and is_welcomed and not was_welcomed:
            (item,) = await self._replies(job).public(welcome.to_a_person(caller.catalog))
            sending = self._platform.send(incoming.place, item.message, f"{incoming.key}/welcome")
            await self._throttle.try_once(incoming.place, sending)

    async def _welcome_room(self, job: Job, sender: Sender) -> list[Item]:
        """Mercury says nothing in a stranger's room."""
        incoming, people, client = job.incoming, self._mercury.people, self._client(job.incoming, sender)
        is_known = sender.room_is_ours
        if incoming.account and not is_known:
            with suppress(NotAdmitted, Undeliverable, Unreachable):
                is_known = bool(
                    await people.admit(incoming.account, client, await people.standing_of(incoming.account))
                )
        words = welcome.to_a_room(people.locale_defaults.catalog(client), self._platform.serves_history)
        return await self._replies(job).public(words) if is_known and self._welcomes else []

    async def _remind(self, job: Job, origin: Origin, reminder: Reminder) -> list[Item]:
        caller, room = origin.caller, origin.chat.room if origin.chat else None
        if reminder.set_by not in caller.person.accounts:
            return []
        if room and _is_a_post(reminder):
            if (is_member := await self.rooms.is_member(reminder.account, room)) is False:
                return await self._stop_post(job, reminder, caller.catalog)
            # A prompt that was set in the room itself runs even where Mercury may not list the members.
            if is_member is None and reminder.author:
                await self._mercury.scheduler.report_undelivered(reminder)
                return []
        words = await self._mercury.scheduler.announce(
            reminder, caller, origin.conversation or "", job.attempts > 1
        )
        if reminder.is_prompt:
            return await self._turns.run(job, origin, ScheduledPrompt(reminder.text), f"{words}\n\n")
        mentions = may_be_mentioned(job.incoming, caller) if reminder.is_for_a_colleague else []
        return await self._replies(job, Permitted(lambda _url: True, mentions)).public(words)

    async def _stop_post(self, job: Job, reminder: Reminder, catalog: Catalog) -> list[Item]:
        await self._mercury.scheduler.cancel(reminder)
        words = catalog.say(
            "I have stopped a scheduled post, because {name}, who set it, is no longer here: {text}",
            name=reminder.author_name or job.incoming.name or reminder.account,
            text=reminder.text,
        )
        return await self._replies(job).public(escape_markdown(words))

    async def _admit(self, account: str, client: Client, standing: Standing, room: Room | None) -> Caller:
        """Retries for a while, because the directory or channel that vouches may still be starting."""
        backoff = self._throttle.backoff()
        for _ in range(ADMISSION_RETRIES):
            with suppress(DirectoryDown):
                return await self._mercury.people.admit(account, client, standing, room)
            async with waiting():
                await backoff.wait()
        return await self._mercury.people.admit(account, client, standing, room)

    async def _refuse(self, job: Job, client: Client, refused: NotAdmitted) -> list[Item]:
        incoming, catalog = job.incoming, refused.catalog
        text, code = escape_markdown(refused.said_in(catalog)), code_in(incoming.text)
        if isinstance(refused, DirectoryDown):
            if incoming.reminder:
                raise refused
            return await self._replies(job).private(text, catalog)
        if incoming.reminder and incoming.place.is_room and _is_a_post(incoming.reminder):
            return await self._stop_post(job, incoming.reminder, catalog)
        if incoming.is_notice or ((incoming.place.is_room or incoming.event) and not incoming.interaction):
            return []
        if isinstance(refused, Stranger) and code:
            return await self._replies(job).private(await self._redeem_link_code(job, client, code), catalog)
        if not incoming.interaction:  # Without a limit, two bots could refuse each other for ever.
            if self._stranger_notices.seconds_to_wait(incoming.account):
                return []
            self._stranger_notices.count(incoming.account)
        if isinstance(refused, Stranger):
            text += " " + catalog.say(
                "If you already talk to me elsewhere, send {link} there, and the code here.", link="/link"
            )
        return await self._replies(job).private(text, catalog)

    async def _redeem_link_code(self, job: Job, client: Client, code: str) -> str:
        stranger = await self._mercury.people.stranger(job.incoming.account, client)
        is_first_try = await self._delivery(job).is_first_effect()
        try:
            return await self._mercury.linking.redeem(stranger, code, is_first_try)
        except UserError as problem:
            return escape_markdown(problem.said_in(stranger.catalog))

    async def _handle_button(self, job: Job, origin: Origin, decision: Decision | None) -> list[Item]:
        caller, incoming = origin.caller, job.incoming
        open_here = await (await TurnContext.open(self._mercury, origin)).confirmations.pending_here()
        if decision and (job.had_effects or any(pending.id == decision.id for pending in open_here)):
            await self._throttle.try_once(incoming.place, self._platform.acknowledge(incoming))
            return await self._turns.run(job, origin, decision)
        card = await self._inbox.card(decision.id) if decision and decision.id else None
        if card and card.account not in caller.person.accounts:
            not_yours = caller.say("Only the person who asked can decide this.")
            return await self._replies(job).private(not_yours, caller.catalog)
        late = caller.say("That confirmation is not valid here. It may have expired or been used.")
        reply = await self._replies(job).private(late, caller.catalog)
        if card and decision and decision.id:
            reply.append(outcome_item(decision.id, caller.say("No longer waiting."), self._platform.dialect))
        return reply

    def _upload(self, place: Place, file: SharedFile) -> Upload:
        async def fetch(max_bytes: int) -> BinaryIO:
            try:
                return await self._throttle.retry(place, self._platform.download, file, max_bytes)
            except Undeliverable as error:
                log.warning("%s: a file could not be downloaded: %s", self._platform.name, error)
                raise UnreadableFile(FileProblem.NOT_FETCHED) from None

        return Upload(sanitize(file.name), fetch, file.media_type, file.size)

    def _delivery(self, job: Job) -> Delivery:
        async def record_effects() -> None:
            if not job.had_effects:
                job.had_effects = True
                await self._inbox.save(job)

        return Delivery(job.incoming.key, job.attempts > 1, job.had_effects, record_effects, waiting)

    def _replies(self, job: Job, permitted: Permitted | None = None) -> ReplyBuilder:
        return ReplyBuilder(self._platform.dialect, job.incoming, permitted or Permitted())


def _is_a_post(reminder: Reminder) -> bool:
    """A post speaks to the room for its author. A plain reminder is for the person who gets it."""
    return reminder.is_prompt or bool(reminder.author and not reminder.is_for_a_colleague)
