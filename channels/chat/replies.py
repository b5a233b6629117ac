"""Builds the messages and confirmation cards of a reply, from a turn's events or Mercury's own text."""

import asyncio
import re
from collections.abc import Sequence
from dataclasses import replace

from mercury_bot.channel import (
    Caller,
    Catalog,
    Decision,
    MadeFile,
    escape_markdown,
    events,
    fenced_code,
    one_line,
    shorten,
    without_ask,
    without_possible_secrets,
)

from .inbox import Item
from .markdown import Dialect, Permitted, render
from .platform import Button, Incoming, Outgoing

BUTTON_PAYLOAD = r"mercury:(?P<id>[0-9a-f]{24}):(?P<choice>no|[0-9]{1,2})"
OUTCOME_CHARS = 200
MAX_LABEL_CHARS = 60
MAX_QUOTE_CHARS = 500


def card_items(pending: events.Pending, catalog: Catalog, dialect: Dialect) -> list[Item]:
    """Builds a confirmation's card. It shows the tokens as text, and its buttons hold only the id."""
    headline, _, details = pending.summary.partition("\n")
    labels = [label or catalog.say("Confirm") for _, label in pending.choices]
    tokens = [
        f"{escape_markdown(label)}: `{token}`"
        for label, (token, _) in zip(labels, pending.choices, strict=True)
        if token
    ]
    if pending.is_offer:
        tokens = [catalog.say("Press a button, or answer “yes”."), *tokens]
    markdown = f"**{escape_markdown(headline.strip())}**\n\n{fenced_code(details)}\n\n" + "\n".join(tokens)
    *leading, last = render(markdown, dialect, spare=OUTCOME_CHARS)
    buttons = [
        Button(shorten(label, MAX_LABEL_CHARS), f"mercury:{pending.id}:{index}")
        for index, label in enumerate(labels)
    ]
    buttons.append(
        Button(
            catalog.say("No, thanks") if pending.is_offer else catalog.say("Decline"),
            f"mercury:{pending.id}:no",
        )
    )
    return [*(Item(Outgoing(part)) for part in leading), Item(Outgoing(last, buttons), card_id=pending.id)]


def outcome_item(confirmation_id: str, outcome: str, dialect: Dialect) -> Item:
    return Item(Outgoing(render(f"*{outcome}*", dialect)[0]), settles=confirmation_id)


def decision_in(payload: str) -> Decision | None:
    if not (found := re.fullmatch(BUTTON_PAYLOAD, payload)):
        return None
    declines = found["choice"] == "no"
    return Decision(id=found["id"], choice=0 if declines else int(found["choice"]), decline=declines)


class ReplyBuilder:
    def __init__(self, dialect: Dialect, incoming: Incoming, permitted: Permitted) -> None:
        self._permitted = permitted
        self._dialect = dialect
        self._incoming = incoming

    async def public(self, markdown: str) -> list[Item]:
        parts = await asyncio.to_thread(render, markdown, self._dialect, self._permitted)
        return [Item(Outgoing(part)) for part in parts]

    async def private(self, markdown: str, catalog: Catalog) -> list[Item]:
        items = await self.public(markdown)
        if not (self._incoming.place.is_room or self._incoming.interaction):
            return items
        cannot = catalog.say("That is private, and I cannot write to you. Send me a direct message.")
        return [replace(item, is_private=True, otherwise=render(cannot, self._dialect)[0]) for item in items]

    async def for_turn(
        self, seen: Sequence[events.Event], caller: Caller, prefix: str, streamed: str, is_private: bool
    ) -> list[Item]:
        """Returns the outcomes of decided cards, then the answer, then new cards, logins and advice."""
        settled, answer, requests = [], [], []
        for event in seen:
            match event:
                case events.Settled(id=str(confirmation_id)):
                    outcome = caller.say("Declined.") if event.declined else caller.say("Confirmed.")
                    settled.append(outcome_item(confirmation_id, outcome, self._dialect))
                case events.Advice():
                    requests += await self.public(f"> {escape_markdown('[advisor] ' + one_line(event.text))}")
                case events.Pending():
                    requests += await asyncio.to_thread(card_items, event, caller.catalog, self._dialect)
                case events.Login():
                    prompt = caller.say("Sign in to {service} here:", service=escape_markdown(event.service))
                    (item,) = await self.private(prompt, caller.catalog)
                    requests.append(replace(item, message=replace(item.message, link=event.url)))
                case events.Final():
                    text = "\n\n".join(("" if event.pending_note else event.text, *event.footer))
                    is_private = is_private or event.private
                    answer = await (
                        self.private(text, caller.catalog) if is_private else self.public(prefix + text)
                    )
                    if event.file:
                        answer.append(await self._file(event.file, caller.catalog, answer))
                    answer += [await self._made(each, caller.catalog, is_private) for each in event.files]
                case events.Failure():
                    answer = await self.public(prefix + streamed)
                    answer += await self.public(f"⚠️ {escape_markdown(event.message)}")
        return settled + answer + requests

    async def _file(self, file: events.File, catalog: Catalog, answer: Sequence[Item]) -> Item:
        failed = catalog.say(
            "I could not send you the file. Allow direct messages from me, "
            "or ask whoever runs Mercury to check that I may upload files."
        )
        (item,) = await self.private(failed, catalog)
        room_is_told = any(earlier.otherwise for earlier in answer)
        return replace(item, file=file, otherwise=None if room_is_told else item.otherwise)

    async def _made(self, file: MadeFile, catalog: Catalog, is_private: bool) -> Item:
        failed = catalog.say(
            "I could not send “{name}”. Ask whoever runs Mercury to check that I may upload files here.",
            name=escape_markdown(file.name),
        )
        (item,) = await (self.private(failed, catalog) if is_private else self.public(failed))
        return replace(item, made=file, otherwise=None)

    def quoted_question(self, caller: Caller) -> str:
        """Quotes a slash command's question above its answer, because the chat does not show the command."""
        question = without_possible_secrets(without_ask(self._incoming.text))
        question = shorten(one_line(question), MAX_QUOTE_CHARS)
        return f"> {escape_markdown(f'{caller.room.speaker}: {question}' if caller.room else question)}\n\n"
