"""Sends a stored reply item by item, and records progress, so that a crash repeats at most one item."""

import logging
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import TypeVar

from mercury_bot.channel import MadeFile, events

from .inbox import Card, Inbox, Item, Job
from .platform import BadMarkup, MessageGone, Outgoing, Place, Platform, Undeliverable
from .rate_limits import Throttle

log = logging.getLogger(__name__)

T = TypeVar("T")


class ReplySender:
    def __init__(self, platform: Platform, inbox: Inbox, throttle: Throttle) -> None:
        self._platform = platform
        self._inbox = inbox
        self._throttle = throttle

    async def deliver(self, job: Job) -> bool:
        """Returns False if the platform refused any of the reply."""
        is_whole = True
        incoming, place, reply = job.incoming, job.incoming.place, job.reply or []
        while job.delivered < len(reply):
            try:
                await self._deliver(job, reply[job.delivered])
            except Undeliverable as error:
                if incoming.interaction and _is_posted(item := reply[job.delivered]):
                    # A slash command can come from a chat where Mercury may not post, so reply privately.
                    reply[job.delivered] = replace(item, is_private=True)
                    continue
                is_whole = False
                log.warning(
                    "%s: a reply to %s could not be delivered: %s", self._platform.name, place.chat, error
                )
            job.delivered += 1
            await self._inbox.save(job)
        for surplus in job.previews[sum(map(_is_posted, reply)) :]:
            with suppress(Undeliverable):
                await self._throttle.retry(place, self._platform.delete, place, surplus)
        was_private = any(item.is_private for item in reply)
        if reply or job.was_busy or incoming.interaction:
            await self._throttle.try_once(place, self._platform.finish(incoming, was_private))
        return is_whole

    async def _deliver(self, job: Job, item: Item) -> None:
        incoming, place, platform = job.incoming, job.incoming.place, self._platform
        if item.settles:
            return await self._close_card(item.settles, item.message)
        if file := item.file or item.made:
            if await self._upload(job, file, is_private=item.is_private or not place.is_room):
                return None
            assert job.reply
            item = job.reply[job.delivered] = replace(item, file=None, made=None)
        if item.is_private:
            try:
                nonce = f"{incoming.key}/private/{job.delivered}"
                await self._send(place, item.message, partial(platform.send_private, incoming, nonce=nonce))
            except Undeliverable:
                if not (item.otherwise and place.is_room):
                    raise
                await self._send(place, Outgoing(item.otherwise), partial(platform.send, place, nonce=nonce))
            return None
        slot = sum(map(_is_posted, (job.reply or [])[: job.delivered]))
        message_id, nonce = None, f"{incoming.key}/{slot}"
        if slot < len(job.previews):
            try:
                await self._send(place, item.message, partial(platform.edit, place, job.previews[slot]))
                message_id = job.previews[slot]
            except Undeliverable:  # The preview was deleted, or can no longer be edited.
                nonce += "/again"
                await self._throttle.try_once(place, platform.delete(place, job.previews[slot]))
        message_id = message_id or await self._send(
            place, item.message, partial(platform.send, place, nonce=nonce)
        )
        if item.card_id:
            card = Card(incoming.account, place, message_id, item.message.part)
            await self._inbox.save_card(item.card_id, card)

    async def _upload(self, job: Job, file: events.File | MadeFile, is_private: bool) -> bool:
        incoming, platform = job.incoming, self._platform
        content = file.content or b"\n"  # Platforms refuse an empty file.
        send = partial(platform.upload, incoming) if is_private else partial(platform.share, incoming.place)
        try:
            await self._throttle.retry(
                incoming.place, send, file.name, content, f"{incoming.key}/file/{job.delivered}"
            )
        except Undeliverable as error:
            log.warning("%s: a file for %s could not be sent: %s", platform.name, incoming.account, error)
            return False
        return True

    async def _close_card(self, confirmation_id: str, outcome: Outgoing) -> None:
        if card := await self._inbox.card(confirmation_id):
            with suppress(MessageGone):
                edit = partial(self._platform.edit, card.place, card.message_id)
                await self._send(card.place, Outgoing(card.part.joined(outcome.part)), edit)
            await self._inbox.delete_card(confirmation_id)

    async def _send(self, place: Place, message: Outgoing, call: Callable[[Outgoing], Awaitable[T]]) -> T:
        try:
            return await self._throttle.retry(place, call, message)
        except BadMarkup as error:
            log.warning(
                "%s rejected a message's markup, so it goes as plain text: %s", self._platform.name, error
            )
            return await self._throttle.retry(place, call, replace(message, as_plain=True))


def _is_posted(item: Item) -> bool:
    return not (item.is_private or item.settles or item.file or item.made)
