"""Implements `Platform` for Discord: connects, checks members, and sends, edits and deletes messages."""

import hashlib
import io
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from typing import Any, BinaryIO

import aiohttp
import discord
import yarl
from discord.gateway import DiscordWebSocket
from discord.http import Route
from discord.webhook.async_ import async_context

from mercury_bot.channel import N_, ChatRoom, Client, Mention, Mercury, Span, Standing

from ..chat.downloads import download, host_filter
from ..chat.markdown import DISCORD
from ..chat.platform import (
    BadMarkup,
    Incoming,
    MessageGone,
    Outgoing,
    Page,
    Place,
    Platform,
    Post,
    RateLimitHit,
    Receiver,
    Sender,
    SharedFile,
    Undeliverable,
    Unreachable,
)
from ..chat.rate_limits import LookupCache
from . import rooms
from .config import DiscordSettings
from .gateway import Gateway

UNKNOWN_MESSAGE, INVALID_FORM = 10008, 50035


def configure_library(settings: DiscordSettings) -> None:
    """Applies the proxy URLs by patching discord.py, which has no such settings. Its version is pinned."""
    discord.VoiceClient.warn_nacl = discord.VoiceClient.warn_dave = False
    if settings.api_url:
        Route.BASE = settings.api_url.rstrip("/")
    if settings.gateway_url:
        DiscordWebSocket.DEFAULT_GATEWAY = yarl.URL(settings.gateway_url)


@contextmanager
def translated_errors() -> Iterator[None]:
    try:
        yield
    except discord.RateLimited as limited:
        raise RateLimitHit(limited.retry_after) from None
    except discord.LoginFailure:
        raise Unreachable("Discord refused the bot token. Check DISCORD_BOT_TOKEN.") from None
    except discord.PrivilegedIntentsRequired:
        raise Unreachable(
            "turn on the Message Content intent in the portal, or unset DISCORD_MESSAGE_CONTENT."
        ) from None
    except discord.HTTPException as failure:
        if failure.status >= 500 or failure.status in (401, 429):
            raise Unreachable(str(failure)) from None
        kind = {UNKNOWN_MESSAGE: MessageGone, INVALID_FORM: BadMarkup}.get(failure.code, Undeliverable)
        raise kind(str(failure)) from None
    except (aiohttp.ClientError, OSError, discord.ConnectionClosed, discord.GatewayNotFound) as failure:
        raise Unreachable(type(failure).__name__) from None


@asynccontextmanager
async def logged_in(settings: DiscordSettings) -> AsyncIterator[discord.Client]:
    assert settings.bot_token
    configure_library(settings)
    with translated_errors():
        async with discord.Client(intents=discord.Intents(guilds=True)) as client:
            await client.login(settings.bot_token.get_secret_value())
            yield client


def invite_url(client: discord.Client) -> str:
    needed = discord.Permissions(
        view_channel=True,
        send_messages=True,
        read_message_history=True,
        send_messages_in_threads=True,
        attach_files=True,
    )
    return discord.utils.oauth_url(client.application_id or 0, permissions=needed)


class Discord(Platform):
    name = "discord"
    dialect = DISCORD
    withheld_problem = N_(
        "Discord hides other people's messages from me. Whoever runs Mercury can turn on the Message Content "
        "intent in the developer portal, and set DISCORD_MESSAGE_CONTENT=true."
    )

    def __init__(self, settings: DiscordSettings, mercury: Mercury) -> None:
        configure_library(settings)
        self.gateway: Gateway | None = None
        self._settings = settings
        self._mercury = mercury
        self._members = LookupCache(self._is_in_a_listed_guild)

    async def listen(self, receiver: Receiver) -> None:
        assert self._settings.bot_token
        self.gateway = Gateway(self._settings, self._mercury, receiver)
        with translated_errors():
            async with self.gateway:
                await self.gateway.login(self._settings.bot_token.get_secret_value())
                async with receiver.listener_lock():
                    await self.gateway.connect()

    async def standing(self, account: str) -> Standing:
        user = account.removeprefix("discord:")
        listed = user.isdigit() and (
            int(user) in self._settings.allowed_users or await self._members.get(user)
        )
        return Standing.LISTED if listed else Standing.STRANGER

    async def sender(self, incoming: Incoming) -> Sender:
        listed = incoming.place.group in map(str, self._settings.allowed_guilds)
        return Sender(incoming.name, Client((incoming.language,)), listed, listed)

    async def history(self, place: Place, span: Span, cursor: str, limit: int) -> Page:
        with translated_errors():
            return await rooms.page_of(self._client, place, span, cursor, limit)

    async def first_post(self, thread: Place) -> Post | None:
        with translated_errors():
            return await rooms.first_post(self._client, thread)

    async def rooms(self) -> list[ChatRoom]:
        with translated_errors():
            return await rooms.text_channels(self._client)

    async def is_member(self, account: str, room: ChatRoom, to_post: bool) -> bool:
        with translated_errors():
            return await rooms.is_member(self._client, int(account.removeprefix("discord:")), room, to_post)

    async def is_public(self, room: ChatRoom) -> bool:
        with translated_errors():
            return room.group in map(str, self._settings.allowed_guilds) and await rooms.is_public(
                self._client, room
            )

    async def people_called(self, name: str) -> list[Mention]:
        with translated_errors():
            return await rooms.members_called(self._client, self._settings.allowed_guilds, name)

    async def direct_chat(self, account: str) -> Place:
        with translated_errors():
            direct = await self._client.create_dm(discord.Object(account.removeprefix("discord:")))
        return Place(str(direct.id))

    async def send(self, place: Place, message: Outgoing, nonce: str) -> str:
        content = _content(message)
        if place.reply_to:
            content["reference"] = discord.MessageReference(
                message_id=int(place.reply_to), channel_id=int(place.chat), fail_if_not_exists=False
            )
        with translated_errors():
            sent = await self._channel(place).send(nonce=_nonce(nonce), suppress_embeds=True, **content)
        is_same_text = sent.content.strip() == content["content"].strip()
        # For a repeated nonce, Discord returns the earlier message, which may be an outdated preview.
        if not is_same_text or bool(sent.components) != bool(message.buttons):
            await self.edit(place, str(sent.id), message)
        return str(sent.id)

    async def edit(self, place: Place, message_id: str, message: Outgoing) -> None:
        content: dict[str, Any] = {"view": None, **_content(message)}
        with translated_errors():  # Editing a partial message keeps link previews suppressed.
            await self._channel(place).get_partial_message(int(message_id)).edit(**content)

    async def delete(self, place: Place, message_id: str) -> None:
        with translated_errors():
            await self._channel(place).get_partial_message(int(message_id)).delete()

    async def send_private(self, incoming: Incoming, message: Outgoing, nonce: str) -> None:
        if incoming.interaction:
            with translated_errors(), suppress(discord.NotFound):  # The token expires after fifteen minutes.
                await self._follow_up(incoming).send(
                    ephemeral=incoming.place.is_room or bool(incoming.press),
                    suppress_embeds=True,
                    **_content(message),
                )
                return
        await super().send_private(incoming, message, nonce)

    async def upload(self, incoming: Incoming, name: str, content: bytes, nonce: str) -> None:
        if incoming.interaction:
            with translated_errors(), suppress(discord.NotFound, discord.Forbidden):
                await self._follow_up(incoming).send(
                    file=discord.File(io.BytesIO(content), name), ephemeral=incoming.place.is_room
                )
                return
        await self.share(await self.direct_chat(incoming.account), name, content, nonce)

    async def share(self, place: Place, name: str, content: bytes, nonce: str) -> None:
        with translated_errors():
            await self._channel(place).send(file=discord.File(io.BytesIO(content), name), nonce=_nonce(nonce))

    async def download(self, file: SharedFile, max_bytes: int) -> BinaryIO:
        """The file's URL is signed, so it needs no token."""
        own = host_filter(self._settings.api_url, "discordapp.com", "discordapp.net")
        return await download(file.handle, own, max_bytes)

    async def finish(self, incoming: Incoming, was_private: bool) -> None:
        if incoming.interaction and not (was_private or incoming.press):
            hook = self._follow_up(incoming)
            # This deletes the command's "thinking…" message. `hook.delete_message` takes only numeric ids.
            with translated_errors():
                await async_context.get().delete_original_interaction_response(
                    hook.id, incoming.interaction, session=hook.session
                )

    async def show_busy(self, place: Place, status: str) -> None:
        with translated_errors():
            await self._channel(place).typing()

    def pace(self, place: Place) -> tuple[str, float]:
        return place.chat, 1.25

    @property
    def _client(self) -> Gateway:
        if self.gateway is None or self.gateway.is_closed() or self.gateway.user is None:
            raise Unreachable("not connected")
        return self.gateway

    def _channel(self, place: Place) -> discord.PartialMessageable:
        return self._client.get_partial_messageable(int(place.chat))

    def _follow_up(self, incoming: Incoming) -> discord.Webhook:
        """Builds the interaction's webhook from the stored token, so that it works after a restart."""
        hook = discord.Webhook.partial(
            self._client.application_id or 0, incoming.interaction or "", client=self._client
        )
        hook.type = discord.WebhookType.application
        return hook

    async def _is_in_a_listed_guild(self, user: str) -> bool:
        for guild_id in self._settings.allowed_guilds:
            with translated_errors(), suppress(discord.NotFound, discord.Forbidden):
                await self._client.http.get_member(guild_id, user)
                return True
        return False


def _nonce(key: str) -> str:
    """Returns a nonce. If Discord saw it in the last few minutes, it posts no second message."""
    return hashlib.sha256(key.encode()).hexdigest()[:25]


def _content(message: Outgoing) -> dict[str, Any]:
    text = message.text
    content: dict[str, Any] = {"content": f"{text}\n<{message.link}>" if message.link else text}
    if users := [discord.Object(user) for user in message.part.mentions]:
        content["allowed_mentions"] = discord.AllowedMentions(
            everyone=False, users=users, roles=False, replied_user=False
        )
    if message.buttons:
        view = content["view"] = discord.ui.View()
        for button in message.buttons:
            view.add_item(discord.ui.Button(label=button.label, custom_id=button.payload))
        view.stop()  # The library keeps no listener for a stopped view.
    return content
