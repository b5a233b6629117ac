"""Receives Discord's messages and interactions as `Incoming` events, and fetches those it missed."""

import hashlib
import json
import logging
import re
from contextlib import suppress
from dataclasses import replace
from typing import Any

import discord
from discord import app_commands

from mercury_bot.channel import Command, Mention, Mercury, clock

from ..chat.platform import Incoming, Place, Receiver
from ..chat.quoting import plain_name
from ..chat.replies import BUTTON_PAYLOAD
from . import content
from .config import DiscordSettings

log = logging.getLogger(__name__)

# Keys of two extra cursors: the time up to which all messages were received, and the command menu's hash.
CHECKPOINT, MENU = "heard-until", "menu"
MAX_BACKFILL_AGE = 7 * clock.DAY
DISCORD_EPOCH = 1_420_070_400_000


def snowflake(moment: int) -> int:
    return (moment - DISCORD_EPOCH) << 22


class Gateway(discord.Client):
    def __init__(self, settings: DiscordSettings, mercury: Mercury, receiver: Receiver) -> None:
        super().__init__(
            intents=discord.Intents(guilds=True, messages=True, message_content=settings.message_content),
            allowed_mentions=discord.AllowedMentions.none(),
            max_ratelimit_timeout=30,
            max_messages=None,
            guild_ready_timeout=2 * settings.pace or 0.01,
        )
        self.tree = app_commands.CommandTree(self)
        self._settings = settings
        self._mercury = mercury
        self._receiver = receiver
        # New messages are buffered here until the backfill ends, so that they do not overtake older ones.
        self._buffered: list[discord.Message] | None = []
        self._checkpoint_at = 0

    async def setup_hook(self) -> None:
        for command in self._mercury.commands.for_roles():
            self.tree.add_command(self._slash(command))
        await self.tree.set_translator(translator := _Translator(self._mercury))
        menu = [await each.get_translated_payload(self.tree, translator) for each in self.tree.get_commands()]
        digest = hashlib.sha256(json.dumps([self.application_id, menu]).encode()).hexdigest()
        if (await self._receiver.cursors()).get(MENU) != digest:  # Discord rate-limits command syncs.
            try:
                await self.tree.sync()
                await self._receiver.set_cursor(MENU, digest)
            except (discord.HTTPException, discord.RateLimited) as error:
                log.warning("discord: the slash commands could not be set: %s", error)

    async def on_connect(self) -> None:
        self._buffered = self._buffered or []

    async def on_ready(self) -> None:
        """Fetches missed messages, because Discord replays nothing to a new session."""
        began = clock.now()
        try:
            await self._backfill()
            while self._buffered:
                await self._receive(self._buffered.pop(0))
        except Exception:
            log.exception("discord: what was missed could not be fetched; reconnecting")
            await self.close()
            return
        self._buffered = None
        await self._save_checkpoint(began)
        self._receiver.connected()

    async def on_resumed(self) -> None:
        self._receiver.connected()

    async def on_disconnect(self) -> None:
        self._receiver.connected(False)

    async def on_message(self, message: discord.Message) -> None:
        if self._buffered is not None:
            self._buffered.append(message)
            return
        try:
            await self._receive(message)
        except Exception:
            log.exception("discord: a message could not be stored; reconnecting to fetch it again")
            await self.close()
            return
        if clock.now() - self._checkpoint_at > clock.MINUTE:
            await self._save_checkpoint(int(message.created_at.timestamp() * clock.SECOND))

    async def on_guild_join(self, guild: discord.Guild) -> None:
        channels = (each for each in (guild.system_channel, *guild.text_channels) if each)
        if channel := next(
            (each for each in channels if not guild.me or each.permissions_for(guild.me).send_messages), None
        ):
            key, place = f"joined/{guild.id}/{clock.now() // clock.DAY}", _place(channel.id, guild.id)
            await self._receiver.receive(
                Incoming(key, "", place, place.chat, language=guild.preferred_locale.value, event="joined")
            )

    async def on_interaction(self, interaction: discord.Interaction) -> None:
        """Handles button presses. A discord.py view is not used, because it would not survive a restart."""
        payload = str(dict(interaction.data or {}).get("custom_id", ""))
        if re.fullmatch(BUTTON_PAYLOAD, payload):
            await self._receiver.receive(
                _from_interaction(interaction, press=payload), interaction.response.defer
            )

    def _slash(self, command: Command) -> app_commands.Command[Any, ..., None]:
        async def with_text(interaction: discord.Interaction, text: str = "") -> None:
            resolved: Any = dict(interaction.data or {}).get("resolved") or {}
            users = {
                int(id_): each.get("global_name") or each["username"]
                for id_, each in resolved.get("users", {}).items()
            }
            # Discord may not say who is mentioned in an option's text. Their id then stands for their name.
            users = {int(id_): users.get(int(id_), id_) for id_ in re.findall(r"<@!?(\d{1,20})>", text)}
            written = content.markdown(
                content.with_names(f"/{command.name} {text}", interaction.guild, users)
            )
            mentions = tuple(Mention(f"discord:{id_}", plain_name(name)) for id_, name in users.items())
            incoming = replace(_from_interaction(interaction, text=written), mentions=mentions)
            await self._receiver.receive(
                incoming, lambda: interaction.response.defer(ephemeral=incoming.place.is_room)
            )

        async def bare(interaction: discord.Interaction) -> None:
            await with_text(interaction)

        description = app_commands.locale_str(command.summary)
        callback = with_text if command.takes_argument else bare
        return app_commands.Command(
            name=command.name, description=description, callback=callback, auto_locale_strings=False
        )

    async def _receive(self, message: discord.Message) -> None:
        if message.author.bot or message.webhook_id or message.is_system() or not self.user:
            return
        # Typing "@Mercury" can pick the role that Discord makes for a bot.
        role = message.guild.self_role if message.guild else None
        is_role_mentioned = role in message.role_mentions
        is_mentioned = is_role_mentioned or any(user.id == self.user.id for user in message.mentions)
        own_mention = rf"<@!?{self.user.id}>[,:]?" + (rf"|<@&{role.id}>[,:]?" if role else "")
        written = re.sub(own_mention, "", message.content)
        text, files, replied = (
            content.text_of(message, written),
            content.files_in(message),
            content.replied_in(message),
        )
        is_reply = bool(replied and replied.author.id == self.user.id and written)
        is_addressed = not message.guild or is_mentioned or is_reply or written != message.content
        is_text = not message.stickers and bool(message.content or text)
        place = _place(message.channel.id, message.guild.id if message.guild else None, message.id)
        await self._receiver.receive(
            Incoming(
                str(message.id),
                f"discord:{message.author.id}",
                place,
                str(message.channel.id),
                (text or ("" if files else "/help")) if is_text else "",
                message.author.display_name,
                is_addressed=is_addressed,
                is_in_thread=(is_text or bool(files) or is_addressed)
                and isinstance(message.channel, discord.Thread),
                cursor=str(message.id),
                files=files,
                # Without the Message Content intent, only a mention of the bot itself unlocks the text.
                is_withheld=is_role_mentioned and not message.content,
                message_id=str(message.id),
                sent_at=clock.of(message.created_at),
                room_name=getattr(message.channel, "name", "") if message.guild else "",
                mentions=content.mentions_in(message),
                replied=content.post_of(replied, place, self.user.id) if replied else None,
            )
        )

    async def _backfill(self) -> None:
        cursors = await self._receiver.cursors()
        if CHECKPOINT not in cursors:
            return
        floor = max(int(cursors[CHECKPOINT]), snowflake(clock.now() - MAX_BACKFILL_AGE))
        rooms: list[Any] = [room for guild in self.guilds for room in (*guild.text_channels, *guild.threads)]
        channels = {room.id: room for room in rooms if (room.last_message_id or 0) > floor}
        # Discord cannot list direct chats, so check those seen before and those of the allowed users.
        known = {int(key) for key in cursors if key.isdigit()} - {room.id for room in rooms}
        for channel_id in known:
            with suppress(discord.Forbidden, discord.NotFound):
                channels[channel_id] = await self.fetch_channel(channel_id)
        for user_id in self._settings.allowed_users:
            with suppress(discord.HTTPException):
                direct = await self.create_dm(discord.Object(user_id))
                channels[direct.id] = direct
        for channel_id, channel in channels.items():
            after = discord.Object(max(floor, int(cursors.get(str(channel_id), 0))))
            with suppress(discord.Forbidden, discord.NotFound):
                async for message in channel.history(limit=None, after=after, oldest_first=True):
                    await self._receive(message)

    async def _save_checkpoint(self, moment: int) -> None:
        # A minute's overlap allows for clocks that differ; repeats are dropped.
        self._checkpoint_at = clock.now()
        await self._receiver.set_cursor(CHECKPOINT, str(snowflake(moment - clock.MINUTE)))


class _Translator(app_commands.Translator):
    def __init__(self, mercury: Mercury) -> None:
        self._catalogs = mercury.catalogs

    async def translate(
        self, string: app_commands.locale_str, locale: discord.Locale, context: Any
    ) -> str | None:
        translated = self._catalogs.best([locale.value]).say(string.message)
        return None if translated == string.message else translated


def _place(channel_id: int | None, guild_id: int | None, reply_to: int | None = None) -> Place:
    return Place(
        str(channel_id),
        is_room=bool(guild_id),
        reply_to=str(reply_to) if guild_id and reply_to else None,
        group=str(guild_id or ""),
    )


def _from_interaction(interaction: discord.Interaction, text: str = "", press: str | None = None) -> Incoming:
    user, place = interaction.user, _place(interaction.channel_id, interaction.guild_id)
    # A user who installed the app can call it in their private chats with other people.
    if interaction.context.private_channel:
        place = replace(place, is_room=True)
    return Incoming(
        str(interaction.id),
        f"discord:{user.id}",
        place,
        place.chat,
        text,
        user.display_name,
        interaction.locale.value,
        press,
        interaction.token,
        is_in_thread=isinstance(interaction.channel, discord.Thread),
        room_name=(getattr(interaction.channel, "name", None) or "") if interaction.guild_id else "",
    )
