"""The knowledge connector for a public channel. Each day of it is one document, with its threads."""

import asyncio
import hashlib
from collections.abc import AsyncGenerator, Awaitable, Callable, Sequence
from functools import partial
from itertools import groupby
from typing import TypeVar

from mercury_bot.channel import (
    N_,
    AccessWithdrawn,
    ChatRoom,
    Connector,
    SourceDocument,
    Span,
    SyncRequest,
    UserError,
    clock,
    one_line,
)

from .history import with_names
from .platform import CannotRead, Place, Platform, Post, RateLimitHit, Undeliverable, Unreachable

T = TypeVar("T")

MOST_MESSAGES = 50_000
PAGE = 1000
MOST_WAITS = 10
NAMED_AT_ONCE = 50
# A reply can be edited or deleted with no sign on the message that started its thread.
THREADS_REREAD_AFTER = 7 * clock.DAY

Thread = tuple[Post, Sequence[Post]]


def day_of(post: Post) -> str:
    return clock.iso(post.at)[: len("2000-01-01")]


def transcript(threads: Sequence[Thread]) -> bytes:
    """Writes each message as one line, so that nothing in it can pass for a heading or another message."""

    def line(post: Post) -> str:
        words = one_line(" ".join((post.text, *(f"[File: {each.name}]" for each in post.files))))
        return f"{one_line(post.speaker).removeprefix('@')}: {words}"

    blocks = (
        "\n".join((f"- {line(root)}", *(f"  - {line(each)}" for each in replies)))
        for root, replies in threads
    )
    return "\n\n".join(blocks).encode(errors="replace")


def connector(platform: Platform, retention_days: int | None) -> Connector:
    def documents(request: SyncRequest) -> AsyncGenerator[SourceDocument, None]:
        return _ChannelReader(platform, retention_days).documents(request.address.partition(":")[2])

    return Connector(platform.name, lambda _address: False, documents)


class _ChannelReader:
    def __init__(self, platform: Platform, retention_days: int | None) -> None:
        self._platform = platform
        self._retention_days = retention_days

    async def documents(self, name: str) -> AsyncGenerator[SourceDocument, None]:
        if self._retention_days == 0:
            raise AccessWithdrawn(N_("No transcripts are kept here."))
        room, days = await self._public_room(name), self._retention_days
        span = Span(since=clock.now() - days * clock.DAY if days else None)
        posts = await self._posts(Place(room.id, is_room=True, group=room.group), span)
        for day, of_the_day in groupby(reversed(posts), day_of):
            roots = list(of_the_day)[::-1]
            details = {"title": f"#{room.name}, {day}", "url": roots[0].link, "format": ".md"}
            yield SourceDocument(day, _version(room, roots), partial(self._read, roots), **details)

    async def _public_room(self, name: str) -> ChatRoom:
        called = [each for each in await self._request(self._platform.rooms) if each.is_called(name)]
        public = [each for each in called if await self._request(partial(self._platform.is_public, each))]
        if not public:
            raise AccessWithdrawn(N_("There is no public channel of the team called {name}."), name=name)
        if len(public) > 1:
            raise UserError(
                N_("Several channels are called {name}. Give the channel's id instead."), name=name
            )
        return public[0]

    async def _posts(self, place: Place, span: Span) -> list[Post]:
        """Returns the newest messages, oldest first. Mercury's own are left out, or it would cite itself."""
        found, cursor = list[Post](), ""
        while len(found) < MOST_MESSAGES:
            page = await self._request(partial(self._platform.history, place, span, cursor, PAGE))
            if any(each.is_withheld for each in page.posts):
                raise UserError(self._platform.withheld_problem)
            found += (each for each in page.posts if (each.text or each.files) and not each.is_own)
            if not (cursor := page.cursor):
                break
        return sorted(found, key=lambda each: (each.at, each.id))

    async def _read(self, roots: Sequence[Post]) -> bytes:
        threads = []
        for root in roots:
            replies = (
                [e for e in await self._posts(root.replies, Span()) if e.id != root.id]
                if root.replies
                else []
            )
            named = await self._named([root, *replies])
            threads.append((named[0], named[1:]))
        return await asyncio.to_thread(transcript, threads)

    async def _named(self, posts: Sequence[Post]) -> list[Post]:
        named = []
        for start in range(0, len(posts), NAMED_AT_ONCE):
            named += await with_names(self._platform, posts[start : start + NAMED_AT_ONCE])
        return named

    async def _request(self, call: Callable[[], Awaitable[T]]) -> T:
        """Nobody is waiting for a sync, so it takes as long as the platform's limits ask."""
        for _ in range(MOST_WAITS):
            try:
                return await call()
            except RateLimitHit as limited:
                await asyncio.sleep(limited.seconds)
            except CannotRead as refused:
                raise refused.problem from None
            except (Unreachable, Undeliverable):
                break
        raise UserError(
            N_("{service} did not give me all the messages."), service=self._platform.name.title()
        )


def _version(room: ChatRoom, roots: Sequence[Post]) -> str:
    has_threads = any(each.replies for each in roots)
    period = (clock.now() - roots[0].at) // THREADS_REREAD_AFTER if has_threads else 0
    state = room.name, period, [(each.id, each.text, each.files, each.thread_state) for each in roots]
    return hashlib.blake2b(repr(state).encode(), digest_size=16).hexdigest()
