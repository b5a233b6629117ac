"""Looks up Slack's users and channels, who is in which, and the names behind ids."""

import asyncio
import logging
import re
from collections.abc import AsyncIterator, Sequence
from contextlib import suppress
from typing import Any

from cachetools import TTLCache
from slack_sdk.web.async_client import AsyncWebClient

from mercury_bot.channel import clock, fold

from ..chat.platform import RateLimitHit, Undeliverable, Unreachable
from ..chat.quoting import plain_name
from ..chat.rate_limits import LookupCache
from .api import reading_errors, translated_errors
from .content import Payload

log = logging.getLogger(__name__)

PAGE = 1000
# Slack allows about 100 lookups of users a minute, and admission needs some of them.
MAX_NAMES = 60
NAMES_AT_ONCE = 10
# Listing a large workspace takes many of the 20 requests that Slack allows in a minute.
USER_LIST_LIFETIME = 10 * clock.MINUTE
_STANDING_FIELDS = (
    "team_id",
    "enterprise_user",
    "is_stranger",
    "is_restricted",
    "is_ultra_restricted",
    "is_bot",
    "deleted",
)
ID = re.compile(r"(?<![A-Za-z0-9])(@[UW]|#[CG])(?=[A-Z]*[0-9])[A-Z0-9]{1,20}\b")


def name_of(user: Payload) -> str:
    profile = user.get("profile") or {}
    return str(
        profile.get("display_name")
        or user.get("real_name")
        or profile.get("real_name")
        or user.get("name")
        or ""
    )


class Directory:
    def __init__(self, client: AsyncWebClient) -> None:
        self.users = LookupCache(self._fetch_user)
        self.channels = LookupCache(self._fetch_channel)
        self._client = client
        self._lists = LookupCache(self._fetch_list)
        self._users_by_id = LookupCache(self._index_users, USER_LIST_LIFETIME)
        self._names: TTLCache[str, str] = TTLCache(100_000, clock.HOUR, lambda: clock.now())

    async def all_channels(self) -> list[Payload]:
        """Returns the public channels, and the private ones that Mercury is in."""
        return await self._lists.get("channels")

    def forget_channels(self) -> None:
        self._lists.forget("channels")

    async def users_called(self, name: str) -> list[tuple[str, str]]:
        """Returns ids and names. A user may be listed under their display name, full name or user name."""
        people = (
            each for each in await self._lists.get("users") if not (each.get("deleted") or each.get("is_bot"))
        )
        names = (
            (each["id"], n)
            for each in people
            for n in {name_of(each), each.get("real_name"), each.get("name")}
            if n
        )
        return [(user, each) for user, each in names if fold(each).startswith(fold(name))]

    async def is_member(self, user: str, channel: str) -> bool:
        with reading_errors():
            async for member in self._pages("conversations.members", "members", channel=channel):
                if member == user:
                    return True
        return False

    async def members_of(self, channel: str, besides: str) -> list[Payload]:
        """The members are never cached, since a guest who has just joined must count at once."""
        with reading_errors():
            ids = [each async for each in self._pages("conversations.members", "members", channel=channel)]
        # A small room's members are looked up one by one, which costs less than listing a large workspace.
        known = await self._users_by_id.get("users") if len(ids) > NAMES_AT_ONCE else {}
        return [known.get(each) or await self.users.get(each) for each in ids if each != besides]

    async def with_names(self, texts: Sequence[str]) -> list[str]:
        """An id stays as it is if it cannot be looked up now, or is that of a private channel."""
        ids = dict.fromkeys(found[0] for text in reversed(texts) for found in ID.finditer(text))
        unknown = [each for each in ids if each not in self._names][:MAX_NAMES]
        with suppress(RateLimitHit, Unreachable):
            for at in range(0, len(unknown), NAMES_AT_ONCE):
                await asyncio.gather(*map(self._learn_name, unknown[at : at + NAMES_AT_ONCE]))
        return [ID.sub(lambda found: self._names.get(found[0], found[0]), text) for text in texts]

    async def _learn_name(self, written: str) -> None:
        if written[0] == "@":
            name = name_of(await self.users.get(written[1:]))
        else:
            channel = await self.channels.get(written[1:])
            name = "" if channel.get("is_private") else channel.get("name") or ""
        self._names[written] = written[0] + plain_name(name) if name else written

    async def _fetch_user(self, user: str) -> Payload:
        try:
            with translated_errors():
                return dict((await self._client.users_info(user=user, include_locale=True))["user"])
        except Undeliverable as error:
            log.warning("slack: %s cannot be looked up, and counts as a stranger: %s", user, error)
            return {}

    async def _fetch_channel(self, channel: str) -> Payload:
        try:
            with translated_errors():
                return dict((await self._client.conversations_info(channel=channel))["channel"])
        except Undeliverable as error:
            log.warning(
                "slack: %s cannot be looked up, and counts as shared with outsiders: %s", channel, error
            )
            return {"is_ext_shared": True}

    async def _index_users(self, kind: str) -> dict[str, Payload]:
        return {
            each["id"]: {key: each.get(key) for key in _STANDING_FIELDS}
            for each in await self._lists.get(kind)
        }

    async def _fetch_list(self, kind: str) -> list[Payload]:
        if kind == "users":
            pages = self._pages("users.list", "members")
        else:
            pages = self._pages(
                "conversations.list",
                "channels",
                types="public_channel,private_channel",
                exclude_archived="true",
            )
        with reading_errors():
            return [each async for each in pages]

    async def _pages(self, method: str, field: str, **arguments: str) -> AsyncIterator[Any]:
        cursor: dict[str, str] = {}
        while True:
            page = await self._client.api_call(
                method, http_verb="GET", params={"limit": PAGE, **arguments, **cursor}
            )
            for each in page[field]:
                yield each
            if not (following := (page.get("response_metadata") or {}).get("next_cursor")):
                return
            cursor = {"cursor": following}
