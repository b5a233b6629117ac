"""Implements `Platform` for Telegram: polls or takes a webhook, and sends, edits and deletes messages."""

import asyncio
import hashlib
import hmac
import html
import logging
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import timedelta
from typing import Any, BinaryIO, TypeVar

from aiohttp import web
from telegram import (
    Bot,
    InlineKeyboardButton,
    InlineKeyboardMarkup,
    LinkPreviewOptions,
    ReplyParameters,
    Update,
    error,
)
from telegram.request import HTTPXRequest

from mercury_bot.channel import (
    ChatRoom,
    Client,
    FileProblem,
    Mercury,
    Span,
    Standing,
    StoreError,
    UnreadableFile,
    shorten,
)

from ..chat.inbox import record_migration, room_ids
from ..chat.markdown import TELEGRAM, Part
from ..chat.platform import (
    UPLOAD_SECONDS,
    BadMarkup,
    Incoming,
    MessageGone,
    Outgoing,
    Page,
    Place,
    Platform,
    RateLimitHit,
    Receiver,
    Sender,
    SharedFile,
    Undeliverable,
    Unreachable,
)
from ..chat.rate_limits import LookupCache
from .config import WEBHOOK_PATH, TelegramSettings
from .files import fetch
from .history import KeptHistory
from .updates import ALLOWED_UPDATES, incoming_from, is_in

log = logging.getLogger(__name__)

T = TypeVar("T")

POLL_SECONDS = 25
STORING_SECONDS = 3
MAX_ALERT_CHARS = 199


class GroupMigrated(MessageGone):
    """The group has become a supergroup. Its old messages cannot be changed."""

    def __init__(self, new_chat: int) -> None:
        super().__init__(f"the group has become the supergroup {new_chat}")
        self.new_chat = str(new_chat)


def new_bot(settings: TelegramSettings) -> Bot:
    assert settings.bot_token
    # Every URL holds the token, and these libraries log URLs.
    for library in ("httpx", "httpcore", "telegram"):
        logging.getLogger(library).setLevel(logging.WARNING)
    origin = settings.api_url.rstrip("/")
    calls = HTTPXRequest(connection_pool_size=256, read_timeout=20, pool_timeout=20)
    return Bot(settings.bot_token.get_secret_value(), f"{origin}/bot", f"{origin}/file/bot", calls)


@contextmanager
def translated_errors(bot: Bot) -> Iterator[None]:
    """Converts the library's errors. Their causes are dropped, since they can hold the token."""
    try:
        yield
    except error.RetryAfter as limited:
        wait = limited.retry_after
        raise RateLimitHit(wait.total_seconds() if isinstance(wait, timedelta) else wait) from None
    except error.InvalidToken:
        raise Unreachable("Telegram refused the bot token. Check TELEGRAM_BOT_TOKEN.") from None
    except error.Conflict:
        raise Unreachable("another program is polling with this bot token. Stop it.") from None
    except error.ChatMigrated as migrated:
        raise GroupMigrated(migrated.new_chat_id) from None
    except error.TelegramError as failure:
        reason = failure.message.replace(bot.token, "[token]")
        if not isinstance(failure, error.BadRequest | error.Forbidden):
            raise Unreachable(reason) from None
        if "message to edit not found" in reason.lower() or "can't be edited" in reason.lower():
            raise MessageGone(reason) from None
        if "entit" in reason.lower() or "too long" in reason.lower():
            raise BadMarkup(reason) from None
        if "not modified" not in reason.lower():
            raise Undeliverable(reason) from None


class Telegram(Platform):
    name = "telegram"
    dialect = TELEGRAM
    serves_history = False

    def __init__(self, settings: TelegramSettings, mercury: Mercury) -> None:
        self._settings = settings
        self._mercury = mercury
        self._bot = new_bot(settings)
        self._secret = hashlib.sha256(b"webhook " + self._bot.token.encode()).hexdigest()
        self._is_set_up = False
        self._has_drafts = True
        self._history = KeptHistory(mercury)
        self._titles = LookupCache(self._fetch_title)

    async def listen(self, receiver: Receiver) -> None:
        bot = self._bot
        with translated_errors(bot):
            if not self._is_set_up:
                await self._set_up()
            receiver.connected()
            if self._settings.webhook:
                await asyncio.Future()
            storing: dict[int, asyncio.Task[None]] = {}
            try:
                async with receiver.listener_lock():
                    await self._poll(receiver, storing)
            finally:
                for task in storing.values():
                    task.cancel()

    async def _poll(self, receiver: Receiver, storing: dict[int, asyncio.Task[None]]) -> None:
        """Polls for updates. The library's own loop would confirm them before they are stored."""
        asking: dict[str, Any] = {"timeout": POLL_SECONDS, "allowed_updates": ALLOWED_UPDATES}
        confirming: dict[str, int] = {}
        while True:
            try:
                # This is a raw request, since `get_updates` fails a whole batch if it cannot parse one
                # update.
                updates = await self._bot.do_api_request(
                    "getupdates", asking | confirming, read_timeout=POLL_SECONDS + 10
                )
            except error.TimedOut:
                log.warning("telegram: a poll timed out.")
                receiver.connected(False)
                continue
            receiver.connected()
            for update in updates:
                if update["update_id"] not in storing:
                    storing[update["update_id"]] = asyncio.create_task(self._receive(update, receiver))
            confirming = {}
            # During a database outage, polling goes on but confirms nothing, so that no update is lost.
            if storing and not (await asyncio.wait(storing.values(), timeout=STORING_SECONDS))[1]:
                await asyncio.gather(*storing.values())
                # Update ids restart after an idle week, so an offset is sent only to confirm a batch.
                confirming = {"offset": max(storing) + 1}
                storing.clear()

    def add_routes(self, app: web.Application, receiver: Receiver) -> None:
        async def webhook(request: web.Request) -> web.Response:
            offered = request.headers.get("X-Telegram-Bot-Api-Secret-Token", "")
            if not (offered.isascii() and hmac.compare_digest(offered, self._secret)):
                log.warning("telegram: a webhook call had the wrong secret.")
                raise web.HTTPForbidden
            if not self._is_set_up:
                raise web.HTTPServiceUnavailable
            await asyncio.shield(self._receive(await request.json(), receiver))
            return web.Response()

        if self._settings.webhook:
            app.router.add_post(WEBHOOK_PATH, webhook)

    async def standing(self, account: str) -> Standing:
        listed = account in (f"telegram:{user}" for user in self._settings.allowed_users)
        return Standing.LISTED if listed else Standing.STRANGER

    async def sender(self, incoming: Incoming) -> Sender:
        client = Client((incoming.language,))
        if not incoming.place.is_room:
            return Sender(incoming.name, client)
        ids = await self._mercury.database.read(room_ids, self.name, incoming.place.chat)
        listed = any(int(chat) in self._settings.allowed_chats for chat in ids)
        return Sender(incoming.name, client, listed, listed, first_chat=ids[0])

    async def history(self, place: Place, span: Span, cursor: str, limit: int) -> Page:
        return await self._history.page(place, span, cursor, limit)

    async def rooms(self) -> list[ChatRoom]:
        """A bot cannot list its groups, so these are the listed ones and those whose history is kept."""
        chats = [*map(str, self._settings.allowed_chats), *await self._history.groups()]
        firsts = {(await self._mercury.database.read(room_ids, self.name, chat))[0] for chat in chats}
        return [ChatRoom(self.name, chat, await self._titles.get(chat)) for chat in sorted(firsts)]

    async def is_member(self, account: str, room: ChatRoom, to_post: bool) -> bool:
        user = int(account.removeprefix("telegram:"))
        member = await self._following_migration(
            Place(room.id), lambda there: self._bot.get_chat_member(there.chat, user)
        )
        return is_in(member) and (not to_post or getattr(member, "can_send_messages", True))

    async def direct_chat(self, account: str) -> Place:
        return Place(account.removeprefix("telegram:"))

    async def send(self, place: Place, message: Outgoing, nonce: str) -> str:
        sent = await self._following_migration(
            place,
            lambda there: self._bot.send_message(
                there.chat, reply_parameters=_quoted(there), **_topic(there), **_content(message)
            ),
        )
        # Message ids are per chat, and after a migration this message is not in `place.chat`.
        return f"{sent.chat_id}/{sent.message_id}"

    async def edit(self, place: Place, message_id: str, message: Outgoing) -> None:
        with translated_errors(self._bot):
            await self._bot.edit_message_text(**_message_ref(place, message_id), **_content(message))

    async def delete(self, place: Place, message_id: str) -> None:
        with translated_errors(self._bot):
            await self._bot.delete_message(**_message_ref(place, message_id))

    async def send_private(self, incoming: Incoming, message: Outgoing, nonce: str) -> None:
        if not incoming.interaction or message.link:
            return await super().send_private(incoming, message, nonce)
        with translated_errors(self._bot), suppress(error.BadRequest):  # The button press has expired.
            await self._bot.answer_callback_query(
                incoming.interaction, shorten(message.part.plain, MAX_ALERT_CHARS), show_alert=True
            )

    async def upload(self, incoming: Incoming, name: str, content: bytes, nonce: str) -> None:
        place = await self.direct_chat(incoming.account) if incoming.place.is_room else incoming.place
        await self.share(place, name, content, nonce)

    async def share(self, place: Place, name: str, content: bytes, nonce: str) -> None:
        send = self._bot.send_photo if name.endswith(".png") else self._bot.send_document
        with translated_errors(self._bot):
            await send(
                place.chat,
                content,
                filename=name,
                read_timeout=UPLOAD_SECONDS,
                write_timeout=UPLOAD_SECONDS,
                **_topic(place),
            )

    async def download(self, file: SharedFile, max_bytes: int) -> BinaryIO:
        try:
            with translated_errors(self._bot):
                # This is a raw request, since `get_file` looks for the path on this machine's disk.
                found = await self._bot.do_api_request("getfile", {"file_id": file.handle})
        except Undeliverable as refused:
            if "too big" in str(refused):
                raise UnreadableFile(FileProblem.TOO_LARGE) from None
            raise
        return await fetch(self._settings, found.get("file_path", ""), max_bytes)

    async def acknowledge(self, incoming: Incoming) -> None:
        if incoming.interaction:
            with translated_errors(self._bot):
                await self._bot.answer_callback_query(incoming.interaction)

    async def show_busy(self, place: Place, status: str) -> None:
        await self._following_migration(
            place, lambda there: self._bot.send_chat_action(there.chat, "typing", **_topic(there))
        )

    async def show_draft(self, place: Place, part: Part | None) -> bool:
        if place.is_room or not self._has_drafts:
            return False
        with translated_errors(self._bot):
            try:
                await self._bot.send_message_draft(
                    int(place.chat),
                    1,
                    part.markup if part else "",
                    parse_mode="HTML",
                    api_kwargs={"can_stop": True},
                    **_topic(place),
                )
            except error.InvalidToken:  # This is a 404, from an older self-hosted server.
                self._has_drafts = False
        return self._has_drafts

    def pace(self, place: Place) -> tuple[str, float]:
        return place.chat, 3.5 if place.is_room else 1.0

    async def close(self) -> None:
        await self._bot.shutdown()

    async def _following_migration(self, place: Place, call: Callable[[Place], Awaitable[T]]) -> T:
        """Retries in the new supergroup, since a reminder or a queued reply can have the group's old id."""
        try:
            with translated_errors(self._bot):
                return await call(place)
        except GroupMigrated as migrated:
            supergroup = replace(place, chat=migrated.new_chat, reply_to=None)
        # Telegram drops its announcement of the upgrade if Mercury is away for a day.
        with suppress(StoreError):
            await self._mercury.database.write(record_migration, self.name, place.chat, supergroup.chat)
        with translated_errors(self._bot):
            return await call(supergroup)

    async def _fetch_title(self, chat: str) -> str:
        with suppress(
            Undeliverable
        ):  # This is a raw request, since `get_chat` needs fields that differ by version.
            found = await self._following_migration(
                Place(chat), lambda there: self._bot.do_api_request("getchat", {"chat_id": there.chat})
            )
            return str(found.get("title") or "")
        return ""

    async def _set_up(self) -> None:
        bot, mercury = self._bot, self._mercury
        await bot.initialize()
        mercury.linking.deep_links["telegram"] = f"https://t.me/{bot.username}?start={{}}"
        if self._settings.webhook:
            url = f"{(mercury.settings.server.public_url or '').rstrip('/')}{WEBHOOK_PATH}"
            # A single connection keeps the updates in order.
            await bot.set_webhook(
                url, max_connections=1, allowed_updates=ALLOWED_UPDATES, secret_token=self._secret
            )
        else:
            await bot.delete_webhook()
        try:
            for language in (None, *mercury.catalogs.languages):
                catalog = mercury.catalogs.best([language, mercury.settings.language])
                menu = [(each.name, catalog.say(each.summary)) for each in mercury.commands.for_roles()]
                await bot.set_my_commands(menu, language_code=language)
        except (error.RetryAfter, error.BadRequest) as failure:
            log.warning("telegram: the command menu could not be set: %s", failure.message)
        self._is_set_up = True

    async def _receive(self, update: dict[str, Any], receiver: Receiver) -> None:
        try:
            incoming = incoming_from(Update.de_json(update, self._bot), self._bot.bot, self._mercury)
        except Exception as failure:  # If it raised, Telegram would resend the update and block the rest.
            log.error("telegram: update %s cannot be read: %r", update.get("update_id"), failure)
            return
        if incoming and incoming.message_id and incoming.place.is_room:
            await asyncio.gather(self._history.keep(incoming), receiver.receive(incoming))
        elif incoming:
            await receiver.receive(incoming)


def _message_ref(place: Place, message_id: str) -> dict[str, Any]:
    chat, _, number = message_id.rpartition("/")
    return {"chat_id": chat or place.chat, "message_id": int(number)}


def _quoted(place: Place) -> ReplyParameters | None:
    return ReplyParameters(int(place.reply_to), allow_sending_without_reply=True) if place.reply_to else None


def _topic(place: Place) -> dict[str, Any]:
    return {"message_thread_id": int(place.thread)} if place.thread else {}


def _content(message: Outgoing) -> dict[str, Any]:
    text = message.text
    if message.link:
        text += "\n" + (message.link if message.as_plain else html.escape(message.link))
    rows = [[InlineKeyboardButton(button.label, callback_data=button.payload)] for button in message.buttons]
    return {
        "text": text,
        "parse_mode": None if message.as_plain else "HTML",
        "link_preview_options": LinkPreviewOptions(is_disabled=True),
        "reply_markup": InlineKeyboardMarkup(rows) if rows else None,
    }
