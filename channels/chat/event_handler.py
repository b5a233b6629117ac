"""Turns one stored chat event into its reply: admits the sender, then runs a turn."""

import logging
from contextlib import suppress

from mercury_bot.channel import (
    Caller,
    Client,
    Decision,
    Delivery,
    DirectoryDown,
    FileProblem,
    Mercury,
    Message,
    NotAdmitted,
    Origin,
    RateLimit,
    Reminder,
    Request,
    Room,
    ScheduledPrompt,
    Standing,
    Stranger,
    TurnContext,
    TurnRefused,
    UnreadableFile,
    Upload,
    UserError,
    clock,
    code_in,
    escape_markdown,
    events,
)

from .event_queues import TurnNotStored
from .inbox import Inbox, Item, Job, address_of, room_key
from .platform import Place, Platform, SharedFile, Undeliverable
from .preview import Preview
from .rate_limits import Throttle
from .replies import ReplyBuilder, decision_in, outcome_item

log = logging.getLogger(__name__)

ADMISSION_RETRIES = 6


class EventHandler:
    def __init__(self, mercury: Mercury, platform: Platform, inbox: Inbox, throttle: Throttle) -> None:
        self._mercury = mercury
        self._platform = platform
        self._inbox = inbox
        self._throttle = throttle
        self._stranger_notices = RateLimit(1, 60 * clock.MINUTE)

    async def reply_to(self, job: Job) -> list[Item]:
        incoming, platform = job.incoming, self._platform
        try:
            sender = await self._throttle.retry(incoming.place, platform.sender, incoming)
            standing = await self._throttle.retry(incoming.place, platform.standing, incoming.account)
        except Undeliverable:
            return await self.error_reply(job)
        replies = self._replies(job)
        room, chat, conversation = None, incoming.place.chat, incoming.conversation
        if sender.first_chat:
            chat, conversation = sender.first_chat, conversation.replace(chat, sender.first_chat, 1)
        # The room never saw a link code that was given to a slash command, so it counts as private.
        if incoming.place.is_room and not (incoming.interaction and code_in(incoming.text)):
            room = Room(room_key(platform.name, chat), sender.room_is_ours, sender.name)
        standing = Standing.LISTED if sender.listed_here else standing
        try:
            caller = await self._admit(incoming.account, sender.client, standing, room)
        except NotAdmitted as refused:
            return await self._refuse(job, sender.client, refused)
        if incoming.is_withheld:
            return await replies.public(
                caller.say(
                    "I cannot read a message that mentions my role. "
                    "Mention me instead (the name marked APP), or use /ask."
                )
            )
        if room:
            await self._inbox.join_thread(incoming.conversation)
        if incoming.reminder:
            return await self._remind(job, caller, conversation, incoming.reminder)
        if incoming.is_notice:
            return await replies.public("\n\n".join(await self._mercury.linking.take_notices(caller)))
        origin = Origin(caller, platform.name, conversation, address_of(incoming), self._delivery(job))
        if incoming.press:
            return await self._handle_button(job, origin, decision_in(incoming.press))
        if incoming.files:
            files = [self._upload(incoming.place, file) for file in incoming.files]
            caption = "" if incoming.text.strip().lower() == "/ask" else incoming.text
            return await self._run_turn(job, origin, Message(caption, files))
        if not incoming.text.strip():
            return await replies.public(caller.say("I can only read text, files and voice notes."))
        return await self._run_turn(job, origin, Message(incoming.text))

    async def error_reply(self, job: Job) -> list[Item]:
        catalog = self._mercury.people.locale_defaults.catalog(Client((job.incoming.language,)))
        return await self._replies(job).public(catalog.say("Something went wrong on my side. Try again."))

    async def _remind(self, job: Job, caller: Caller, conversation: str, reminder: Reminder) -> list[Item]:
        if reminder.set_by not in caller.person.accounts:
            return []
        delivery = self._delivery(job)
        words = await self._mercury.scheduler.announce(reminder, caller, conversation, delivery.is_repeat)
        if not reminder.is_prompt:
            return await self._replies(job).public(words)
        origin = Origin(caller, reminder.channel, conversation, delivery=delivery)
        return await self._run_turn(job, origin, ScheduledPrompt(reminder.text), f"{words}\n\n")

    async def _admit(self, account: str, client: Client, standing: Standing, room: Room | None) -> Caller:
        """Retries for a while, because the directory or channel that vouches may still be starting."""
        backoff = self._throttle.backoff()
        for _ in range(ADMISSION_RETRIES):
            with suppress(DirectoryDown):
                return await self._mercury.people.admit(account, client, standing, room)
            await backoff.wait()
        return await self._mercury.people.admit(account, client, standing, room)

    async def _refuse(self, job: Job, client: Client, refused: NotAdmitted) -> list[Item]:
        incoming, catalog = job.incoming, refused.catalog
        text, code = escape_markdown(refused.said_in(catalog)), code_in(incoming.text)
        if isinstance(refused, DirectoryDown):
            if incoming.reminder:
                raise refused
            return await self._replies(job).private(text, catalog)
        if incoming.is_notice or (incoming.place.is_room and not incoming.interaction):
            return []
        if isinstance(refused, Stranger) and code:
            return await self._replies(job).private(await self._redeem_link_code(job, client, code), catalog)
        if not incoming.interaction:  # Without a limit, two bots could refuse each other for ever.
            if self._stranger_notices.seconds_to_wait(incoming.account):
                return []
            self._stranger_notices.count(incoming.account)
        if isinstance(refused, Stranger):
            text += " " + catalog.say(
                "If you already talk to me elsewhere, send /link there, and the code here."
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
        waiting = await (await TurnContext.open(self._mercury, origin)).confirmations.pending_here()
        if decision and (job.had_effects or any(pending.id == decision.id for pending in waiting)):
            await self._throttle.try_once(incoming.place, self._platform.acknowledge(incoming))
            return await self._run_turn(job, origin, decision)
        card = await self._inbox.card(decision.id) if decision and decision.id else None
        if card and card.account not in caller.person.accounts:
            not_yours = caller.say("Only the person who asked can decide this.")
            return await self._replies(job).private(not_yours, caller.catalog)
        late = caller.say("That confirmation is not valid here. It may have expired or been used.")
        reply = await self._replies(job).private(late, caller.catalog)
        if card and decision and decision.id:
            reply.append(outcome_item(decision.id, caller.say("No longer waiting."), self._platform.dialect))
        return reply

    async def _run_turn(self, job: Job, origin: Origin, request: Request, prefix: str = "") -> list[Item]:
        incoming, caller, replies = job.incoming, origin.caller, self._replies(job)
        try:
            turn = await self._mercury.turns.start_when_allowed(origin, request)
        except TurnRefused as refused:
            return await replies.public(escape_markdown(str(refused)))
        is_slash = bool(incoming.interaction and not incoming.press)
        commands = self._mercury.commands.for_roles(caller.roles)
        is_command = bool(commands.match(incoming.text) or code_in(incoming.text))
        prefix = replies.quoted_question(caller) if is_slash and not is_command else prefix
        preview, seen = Preview(self._platform, self._inbox, self._throttle, job, prefix), []
        try:
            async with preview.live(caller.say("Working…")):
                async for event in turn:
                    preview.follow(event)
                    seen.append(event)
        finally:
            turn.abandon()
        if isinstance(ending := seen[-1], events.Failure) and ending.is_worth_another_try:
            raise TurnNotStored("its turn could not be stored")
        return await replies.for_turn(seen, caller, prefix, preview.text, is_private=is_slash and is_command)

    def _upload(self, place: Place, file: SharedFile) -> Upload:
        async def fetch(max_bytes: int) -> bytes:
            try:
                return await self._throttle.retry(place, self._platform.download, file, max_bytes)
            except Undeliverable as error:
                log.warning("%s: a file could not be downloaded: %s", self._platform.name, error)
                raise UnreadableFile(FileProblem.NOT_FETCHED) from None

        return Upload(file.name, fetch, file.media_type, file.size)

    def _delivery(self, job: Job) -> Delivery:
        async def record_effects() -> None:
            if not job.had_effects:
                job.had_effects = True
                await self._inbox.save(job)

        return Delivery(job.incoming.key, job.attempts > 1, job.had_effects, record_effects)

    def _replies(self, job: Job) -> ReplyBuilder:
        return ReplyBuilder(self._platform.dialect, job.incoming)
