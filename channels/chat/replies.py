"""A turn's events, or Mercury's own words, as things to deliver."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace

from mercury_bot.channel import (
    Caller,
    Catalog,
    events,
    literal,
    one_line,
    shorten,
    without_ask,
    without_possible_secrets,
)

from .cards import card_items, outcome_item
from .mailbox import Item
from .markdown import Dialect, render
from .platform import Incoming, Outgoing

LONGEST_QUOTE = 500


class Replies:
    def __init__(self, dialect: Dialect, incoming: Incoming) -> None:
        self._dialect = dialect
        self._incoming = incoming

    async def public(self, markdown: str) -> list[Item]:
        return [Item(Outgoing(part)) for part in await asyncio.to_thread(render, markdown, self._dialect)]

    async def private(self, markdown: str, catalog: Catalog) -> list[Item]:
        items = await self.public(markdown)
        if not (self._incoming.place.is_room or self._incoming.interaction):
            return items
        cannot = catalog.say("That is private, and I cannot write to you. Send me a direct message.")
        return [replace(item, is_private=True, otherwise=render(cannot, self._dialect)[0]) for item in items]

    async def of_turn(
        self, seen: Sequence[events.Event], caller: Caller, lead: str, streamed: str, is_private: bool
    ) -> list[Item]:
        """Cards that were settled come first, then the answer, then whatever the person is asked."""
        settled, answer, requests = [], [], []
        for event in seen:
            match event:
                case events.Settled(id=str(confirmation_id)):
                    outcome = caller.say("Declined.") if event.declined else caller.say("Confirmed.")
                    settled.append(outcome_item(confirmation_id, outcome, self._dialect))
                case events.Advice():
                    requests += await self.public(f"> {literal('[advisor] ' + one_line(event.text))}")
                case events.Pending():
                    requests += await asyncio.to_thread(card_items, event, caller.catalog, self._dialect)
                case events.Login():
                    prompt = caller.say("Sign in to {service} here:", service=literal(event.service))
                    (item,) = await self.private(prompt, caller.catalog)
                    requests.append(replace(item, message=replace(item.message, link=event.url)))
                case events.Final():
                    text = "\n\n".join(("" if event.pending_note else event.text, *event.notices))
                    is_private = is_private or event.private
                    answer = await (
                        self.private(text, caller.catalog) if is_private else self.public(lead + text)
                    )
                    if event.file:
                        answer.append(await self._file(event.file, caller.catalog, answer))
                case events.Failure():
                    answer = await self.public(lead + streamed) + await self.public(
                        f"⚠️ {literal(event.message)}"
                    )
        return settled + answer + requests

    async def _file(self, file: events.File, catalog: Catalog, answer: Sequence[Item]) -> Item:
        failed = catalog.say(
            "I could not send you the file. Allow direct messages from me, "
            "or ask whoever runs Mercury to check that I may upload files."
        )
        (item,) = await self.private(failed, catalog)
        room_is_told = any(earlier.otherwise for earlier in answer)
        return replace(item, file=file, otherwise=None if room_is_told else item.otherwise)

    def quoted_question(self, caller: Caller) -> str:
        """A slash command is not shown in the chat, so its answer would stand there alone."""
        question = shorten(
            one_line(without_possible_secrets(without_ask(self._incoming.text))), LONGEST_QUOTE
        )
        return f"> {literal(f'{caller.room.speaker}: {question}' if caller.room else question)}\n\n"
