"""Fetches Discord's channels and their history, and works out who may read them.

Only the replica that holds the gateway has a cache, so anything that is not in it is fetched.
"""

from contextlib import suppress

import discord
from discord.http import Route

from mercury_bot.channel import N_, ChatRoom, Mention, Span

from ..chat.platform import CannotRead, Page, Place, Post
from .content import post_of
from .gateway import snowflake

PAGE = 100
NO_PERMISSION = N_(
    "I cannot read that channel's history. A server admin can give me the permissions View Channel and "
    "Read Message History there."
)


async def page_of(client: discord.Client, place: Place, span: Span, cursor: str, limit: int) -> Page:
    before = cursor or span.before or (snowflake(span.until) if span.until else 0)
    after = int(span.after or 0) or (snowflake(span.since) - 1 if span.since else 0)
    if not str(before).lstrip("-").isdecimal():
        return Page([])
    if not cursor:
        await _check_history_is_open(client, place)
    messages = await _fetch(
        client, place, limit := min(limit, PAGE), before=max(1, int(before)) if before else None
    )
    wanted = [each for each in reversed(messages) if each.id > after]
    following = str(wanted[0].id) if len(wanted) == limit else ""
    return Page([_post(client, each, place) for each in wanted if not each.is_system()], following)


async def first_post(client: discord.Client, thread: Place) -> Post | None:
    await _check_history_is_open(client, thread)
    return next((_post(client, each, thread) for each in await _fetch(client, thread, 1, after=1)), None)


async def text_channels(client: discord.Client) -> list[ChatRoom]:
    guilds = client.guilds or [guild async for guild in client.fetch_guilds(limit=None, with_counts=False)]
    return [
        ChatRoom("discord", str(channel.id), channel.name, str(guild.id))
        for guild in guilds
        for channel in guild.channels or await guild.fetch_channels()
        if isinstance(channel, discord.TextChannel)
    ]


async def is_member(client: discord.Client, user: int, room: ChatRoom, to_post: bool) -> bool:
    if not room.group:
        return True
    try:
        channel = await _channel_with_permissions(client, room.group, room.id)
        allowed = channel.permissions_for(await channel.guild.fetch_member(user))
    except discord.NotFound:
        return False
    return allowed.view_channel and (allowed.send_messages if to_post else allowed.read_message_history)


async def is_public(client: discord.Client, room: ChatRoom) -> bool:
    try:
        channel = await _channel_with_permissions(client, room.group, room.id)
    except (discord.NotFound, discord.Forbidden):
        return False
    everyone = channel.permissions_for(channel.guild.default_role)
    is_denied_to_some = any(
        False in (e.view_channel, e.read_message_history) for e in channel.overwrites.values()
    )
    return everyone.view_channel and everyone.read_message_history and not is_denied_to_some


async def members_called(client: discord.Client, guilds: list[int], name: str) -> list[Mention]:
    """The library has no method for this search, which needs no privileged intent."""
    found = []
    for guild in guilds:
        route = Route("GET", "/guilds/{guild_id}/members/search", guild_id=guild)
        with suppress(discord.NotFound, discord.Forbidden):
            for member in await client.http.request(route, params={"query": name[:100], "limit": 20}):
                user = member["user"]
                names = {member.get("nick"), user.get("global_name"), user["username"]} - {None}
                found += [Mention(f"discord:{user['id']}", each) for each in names if not user.get("bot")]
    return found


async def _fetch(
    client: discord.Client, place: Place, limit: int, before: int | None = None, after: int | None = None
) -> list[discord.Message]:
    """Makes one request, and returns its messages newest first."""
    channel = client.get_partial_messageable(
        int(place.chat), guild_id=int(place.group) if place.group else None
    )
    bounds = {name: discord.Object(at) for name, at in (("before", before), ("after", after)) if at}
    try:
        return [each async for each in channel.history(limit=limit, oldest_first=bool(after), **bounds)]
    except discord.Forbidden:
        raise CannotRead(NO_PERMISSION) from None


def _post(client: discord.Client, message: discord.Message, place: Place) -> Post:
    return post_of(message, place, client.user.id if client.user else 0)


async def _check_history_is_open(client: discord.Client, place: Place) -> None:
    """Discord gives a bot without the permission an empty page. And an answer is read by everyone who can see
    the channel, so it must not draw on history that is hidden from some of them."""
    if not place.group:
        return
    try:
        channel = await _channel_with_permissions(client, place.group, place.chat)
    except discord.Forbidden:
        raise CannotRead(NO_PERMISSION) from None
    guild = channel.guild
    if guild.me and guild.default_role and not channel.permissions_for(guild.me).read_message_history:
        raise CannotRead(NO_PERMISSION)
    by_role = map(channel.permissions_for, (role for role in guild.roles if not role.is_bot_managed()))
    is_hidden = any(each.view_channel and not each.read_message_history for each in by_role)
    by_overwrite = channel.overwrites.values()
    if is_hidden or any(
        each.read_message_history is False and each.view_channel is not False for each in by_overwrite
    ):
        raise CannotRead(N_("Not everyone in that channel may read its history, so I do not read it."))


async def _channel_with_permissions(
    client: discord.Client, guild_id: str, channel_id: str
) -> discord.abc.GuildChannel:
    """Returns the channel, or for a thread the channel that it is in."""
    guild = client.get_guild(int(guild_id)) or await client.fetch_guild(int(guild_id), with_counts=False)
    channel = guild.get_channel_or_thread(int(channel_id)) or await guild.fetch_channel(int(channel_id))
    if isinstance(channel, discord.Thread):
        return await _channel_with_permissions(client, guild_id, str(channel.parent_id))
    return channel
