"""`Services`, which all turns share, and `TurnContext`, which binds them to one turn's audience."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from copy import copy
from dataclasses import replace
from functools import cached_property
from typing import Self

from cachetools import TTLCache
from sqlalchemy import Connection

from mercury_bot.attachments import rows as attachment_rows
from mercury_bot.attachments.file_reader import FileReader
from mercury_bot.attachments.types import Attachment, MadeFile
from mercury_bot.auth.service_logins import Logins
from mercury_bot.auth.sign_ins import SignIns
from mercury_bot.confirmations import OFFER, Action, Confirmations, Consent, ConsumedAction, Proposal
from mercury_bot.confirmations.allowed_sites import AllowedSites
from mercury_bot.conversations import Archive, Entry, HistoryCache
from mercury_bot.conversations.history import as_outcome
from mercury_bot.conversations.tool_log import ToolLog
from mercury_bot.knowledge.api import Knowledge
from mercury_bot.knowledge.base import KnowledgeBase
from mercury_bot.knowledge.review import Review
from mercury_bot.linking.codes import Linking
from mercury_bot.memory import Memory, MemoryStores
from mercury_bot.memory.erase.erasing import erase_conversations
from mercury_bot.memory.offers import Offer, record_decline
from mercury_bot.memory.pages import SessionEnd
from mercury_bot.memory.sessions.lifecycle import Sessions
from mercury_bot.models.catalogue import Catalogue
from mercury_bot.models.usage import UsageMeter
from mercury_bot.people import Audience, IdentityChanged, People
from mercury_bot.people.activity import Activity
from mercury_bot.plugins.accounts_api import Accounts
from mercury_bot.plugins.commands import Commands, Health
from mercury_bot.plugins.models_api import Models
from mercury_bot.reminders import Reminders
from mercury_bot.reminders.notifications import Notifier
from mercury_bot.rooms import Chat, Recipients, Rooms, kept_history
from mercury_bot.settings import Settings
from mercury_bot.store import Database, Vault
from mercury_bot.turn.events import Pending, Settled
from mercury_bot.turn.prompt import RULES, PromptBuilder
from mercury_bot.turn.request import Origin
from mercury_bot.turn.running import Turn, TurnQueues
from mercury_bot.turn.tool_registry import ToolRegistry
from mercury_bot.util import clock
from mercury_bot.util.rate_limit import RateLimit
from mercury_bot.util.text import escape_markdown, paragraphs, shorten
from mercury_bot.wiki import Wiki


class Services:
    """What all turns share. Nothing here knows who is speaking. `app.py` creates each part."""

    settings: Settings
    database: Database
    vault: Vault
    models: Catalogue
    meter: UsageMeter
    memories: MemoryStores
    knowledge: KnowledgeBase
    sessions: Sessions
    histories: HistoryCache
    files: FileReader
    unstored_files: TTLCache[tuple[str, str], MadeFile]
    """The files made in turns that keep no transcript, by space and id."""
    people: People
    activity: Activity
    notifier: Notifier
    chats: dict[str, Chat]
    """The chat apps that this process runs, by channel."""
    linking: Linking
    logins: Logins
    sign_ins: SignIns
    plugins: ToolRegistry
    commands: Commands
    queues: TurnQueues
    wrong_tokens: RateLimit


class TurnContext:
    """The only way to a space's data. One is made for each turn or HTTP request."""

    memory: Memory
    models: Models
    offer: Offer
    latest_offer_id: str | None
    """The offer that a bare "yes" would accept now."""
    began_at: int

    def __init__(self, services: Services, origin: Origin, turn: Turn, is_attended: bool) -> None:
        self.services = services
        self.origin = origin
        self.turn = turn
        self.is_attended = is_attended
        """True if a person is there to confirm an action or to sign in."""
        self.caller = origin.caller
        self.audience = Audience(origin.caller)
        self.commands = services.commands.for_roles(origin.caller.roles)
        self.archive = Archive(self.audience, origin.channel, services.settings.records.are_kept)
        self.transcript = self.archive.transcript(origin.conversation) if origin.conversation else None
        self.rooms = Rooms(self.audience, services.chats, origin.chat, services.settings.records.are_kept)

    @classmethod
    async def open(
        cls, services: Services, origin: Origin, turn: Turn | None = None, is_attended: bool = True
    ) -> Self:
        """Creates the context and reads its state. Without a `turn`, nobody reads its events."""
        context = cls(services, origin, turn or Turn(), is_attended)
        await context.reload()
        return context

    async def reload(self) -> None:
        """Reads the space's settings, the open session and the conversation's model, in one transaction."""

        def read(connection: Connection) -> None:
            services, row = self.services, self.transcript.find(connection) if self.transcript else None
            self.caller.identity.conversation_id = row.id if row else None
            self.memory = Memory.with_team(connection, services.memories, self.audience, self.transcript)
            self.models = Models(services.models, services.meter, self.memory, row)
            self.offer = Offer(self.memory, self.is_attended)
            self.latest_offer_id = self.confirmations.latest_offer(connection, row.id if row else None)

        await self.audience.database.read(read)
        self.began_at = clock.now()

    def for_crewmate(self) -> Self:
        """Returns a copy with no typed message, so that a crewmate can neither change memory nor ask for a
        confirmation."""
        context, memory = copy(self), copy(self.memory)
        memory.typed, memory.sources, memory.receipts = "", (), []
        context.memory, context.is_attended, context.offer = memory, False, Offer(memory, False)
        return context

    @cached_property
    def accounts(self) -> Accounts:
        services = self.services
        return Accounts(
            self.caller, services.linking, services.sign_ins, services.logins, services.settings.auth
        )

    @cached_property
    def confirmations(self) -> Confirmations:
        return Confirmations(self.audience, self.origin.channel, self.origin.conversation)

    @cached_property
    def knowledge(self) -> Knowledge:
        return Knowledge(self.services.knowledge, self.audience)

    @cached_property
    def review(self) -> Review:
        return Review(self.services.vault, self.services.notifier, self.services.settings.wiki, self.audience)

    @cached_property
    def reminders(self) -> Reminders:
        services = self.services
        recipients = Recipients(self.caller, services.people, services.chats, self.rooms)
        return Reminders(services.settings, self.audience, self.transcript, self.origin.address, recipients)

    @cached_property
    def sites(self) -> AllowedSites:
        return AllowedSites(self.audience)

    @cached_property
    def tool_log(self) -> ToolLog:
        return ToolLog(self.audience)

    @cached_property
    def wiki(self) -> Wiki:
        return Wiki(self.services.vault, self.audience)

    async def stage(self, action: Action, consent: Consent) -> Pending:
        """Stores an action until the person decides, and returns the event that asks them."""
        if not self.services.settings.records.are_kept:  # The model's reasoning may quote the conversation.
            action = replace(action, replay={})
        pending, tokens = await self.confirmations.stage(action, consent)
        choices = list(zip(tokens, pending.labels, strict=True))
        return Pending(pending.id, pending.summary, choices, pending.is_offer)

    async def propose(self, proposal: Proposal) -> Pending:
        """Stages an action that Mercury's own code proposes."""
        if self.transcript:  # A command may be the conversation's first message.
            await self.audience.database.write(self.transcript.create, clock.now())
        action = Action(proposal.action, proposal.arguments, proposal.staged)
        return await self.stage(action, Consent(proposal.summary, proposal.choices))

    async def decline_all(self) -> list[str]:
        """Declines every action that waits in this conversation, and returns the receipts."""
        return [await self.decline(each) for each in await self.confirmations.consume_all()]

    async def decline(self, declined: ConsumedAction) -> str:
        self.turn.emit(Settled(True, id=declined.id, declined=True))
        if declined.action.tool == OFFER:
            await record_decline(self.memory, declined.action.staged)
            text = self.caller.say("All right. Memory stays as it was.")
        else:
            headline = escape_markdown(shorten(declined.summary.partition("\n")[0].rstrip(": "), 300))
            text = self.caller.say("Declined, so nothing was done: {summary}", summary=headline)
        await self.record(text)
        return text

    async def record(self, text: str) -> None:
        """Adds Mercury's own words, such as an action's outcome, to the transcript and the history."""
        transcript, histories = self.transcript, self.services.histories
        with suppress(IdentityChanged):  # The action may have erased the person, who must still be told.
            if not (transcript and (before := await transcript.checkpoint())):
                return
            history = histories.take(transcript, before)
            stored = await transcript.answer(before, Entry("assistant", text, clock.now()))
            if history and history.exchanges and stored and stored.follows(before):
                histories.extend(
                    transcript, history, stored, [*history.exchanges.pop().messages, as_outcome(text)]
                )

    def hand_over(self, made: Sequence[Attachment]) -> list[MadeFile]:
        """Returns an answer's files. If no transcript has them, they can be fetched for a short while."""
        files = [each.made for each in made if each.made]
        if not (self.transcript and self.services.settings.records.are_kept):
            self.services.unstored_files.update({(self.audience.space.key, each.id): each for each in files})
        return files

    async def made_file(self, file_id: str) -> MadeFile | None:
        stored = await self.audience.database.read(attachment_rows.made_file, self.audience.space, file_id)
        return stored or self.services.unstored_files.get((self.audience.space.key, file_id))

    async def start_afresh(self) -> None:
        """Ends the session and hides the earlier messages from the model."""
        if self.transcript:
            await self.transcript.start_afresh()
            await self.services.sessions.end(self.memory, SessionEnd.NEW)
            if self.models.advised_at is not None:
                await self.models.set_advised(False)

    async def keep_room_history(self, is_on: bool) -> None:
        """Starts keeping the room's messages, or stops and erases them."""
        await self.rooms.keep_history(is_on)
        if not is_on:
            keys = await self.audience.database.read(kept_history.conversation_keys, self.audience.space)
            kept = [self.archive.transcript(key) for key in keys]
            await erase_conversations(self.memory.store, kept, self.caller.account)

    async def stop_answer(self) -> bool:
        """Stops the turn that is running in this conversation. Returns False if there is none."""
        return await self.services.queues.stop_first(self.transcript.address if self.transcript else None)

    async def delete_conversation(self) -> bool:
        """Stops the conversation's turns and erases it. Returns False if there is no such conversation."""
        assert self.transcript
        # A running turn would create the conversation again.
        await self.services.queues.stop_all(self.transcript.address)
        try:
            return await erase_conversations(self.memory.store, [self.transcript], self.caller.account)
        finally:
            self.services.histories.forget(self.transcript)

    async def system_prompt(self) -> str:
        """Returns what the model reads besides the conversation."""
        traits = self.models.current.known_traits
        builder = await PromptBuilder.for_preview(self.memory, traits)
        prompt = await builder.build(self.services.plugins.for_model(self.memory, traits))
        return paragraphs(prompt.system, prompt.before_conversation, prompt.before_question)

    async def health(self) -> Health:
        model, meaning, prompt = await asyncio.gather(
            self.models.current.reachable(),
            self.services.memories.embeddings.reachable(),
            self.system_prompt(),
        )
        mcp = self.services.plugins.mcp
        servers = {
            each.name: mcp.states[each.name]["state"] in ("connected", "personal")
            for each in mcp.plugins_for()
            if not each.role or each.role in self.caller.roles
        }
        return Health(model, RULES in prompt, meaning, servers)
