"""Reads a chat's history page by page, newest first, within a size and the platform's rate limits."""

import asyncio
import logging
import math
from collections.abc import AsyncGenerator, Awaitable, Callable, Sequence
from contextlib import aclosing, suppress
from dataclasses import replace
from typing import TypeVar, TypeVarTuple

from mercury_bot.channel import N_, Excerpt, RoomMessage, Span, Upload, UserError, clip, sanitize, word_starts

from .platform import CannotRead, Place, Platform, Post, RateLimitHit, SharedFile, Undeliverable, Unreachable

log = logging.getLogger(__name__)

T = TypeVar("T")
Args = TypeVarTuple("Args")

MAX_REQUESTS = 20
MAX_THREADS = 10
# A read takes at most this long, with any waits that the platform asks for.
PATIENCE_SECONDS = 25.0
MANY = 1000


class ReadStopped(Exception):
    def __init__(self, problem: UserError | None = None) -> None:
        self.problem = problem


class HistoryReader:
    def __init__(self, platform: Platform, as_upload: Callable[[Place, SharedFile], Upload]) -> None:
        self.platform = platform
        self.as_upload = as_upload
        self.blocked_until: dict[str, float] = {}
        """For each kind of request, the time on the event loop's clock that the platform said to wait for."""

    def start(self, max_bytes: int, patience: float | None = None) -> "Read":
        return Read(self, max_bytes, PATIENCE_SECONDS if patience is None else patience)


class Read:
    """One read, which has a budget of bytes, requests and time."""

    def __init__(self, reader: HistoryReader, max_bytes: int, patience: float) -> None:
        self.accounts: set[str] = set()
        """The people whose messages were fetched."""
        self._reader = reader
        self._platform = reader.platform
        self._max_bytes = max_bytes
        self._requests_left = MAX_REQUESTS
        self._deadline = asyncio.get_running_loop().time() + patience
        self._found = Excerpt()
        self._oldest: dict[Place, Post] = {}

    async def room(
        self, place: Place, span: Span, query: str = "", limit: int = MANY, threads: int = 0
    ) -> Excerpt:
        """Returns the newest messages that fit, with the replies of the newest `threads` threads."""
        found, room, words = self._found, self._max_bytes, word_starts(query)
        groups: list[list[RoomMessage]] = []
        async with aclosing(self._newest_first(place, span, limit)) as posts:
            async for post in posts:
                if limit < MANY and post.replies and "@Mercury" in post.text:
                    continue  # Without its thread, it would read as a question that still needs an answer.
                group = [self._message(place, post)]
                if post.replies and limit == MANY:
                    group += await self._replies(post, span) if threads > 0 else ()
                    found.is_partial |= threads <= 0
                    threads -= 1
                group = [each for each in group if (each.text or each.files) and _matches(each, query, words)]
                if (size := sum(each.size for each in group)) > room and groups:
                    found.is_partial = True
                    break
                if size > room:
                    group, found.is_partial = _first_and_newest(group, room), True
                groups += [group] if group else []
                room, found.more_before = room - size, post.id
                if len(groups) >= limit:
                    break
            else:
                if place in self._oldest:  # The start was reached.
                    found.more_before = ""
        found.messages = [message for group in reversed(groups) for message in group]
        return found

    async def thread(self, place: Place, span: Span, query: str = "") -> Excerpt:
        """Returns a thread. If it does not fit, its first message is kept beside the newest."""
        found = await self.room(place, span, query)
        if not found.is_partial or query or span.after or span.since:
            return found
        first = self._oldest.get(place)
        with suppress(ReadStopped):
            self._requests_left += 1
            first = first or await self.request("room", self._platform.first_post, place)
        if first and (first.text or first.files) and all(each.id != first.id for each in found.messages):
            found.first = self._message(place, (await with_names(self._platform, [first]))[0])
            room = self._max_bytes - found.first.size - sum(each.size for each in found.messages)
            while room < 0 and len(found.messages) > 1:
                room += found.messages.pop(0).size
                found.more_before = found.messages[0].id
        return found

    async def single(self, place: Place, post: Post) -> Excerpt:
        self._max_bytes *= 3  # It may use all of the budget.
        message = self._message(place, (await with_names(self._platform, [post]))[0])
        return replace(self._found, messages=[message] if message.text or message.files else [])

    async def request(self, kind: str, call: Callable[[*Args], Awaitable[T]], *args: *Args) -> T:
        """Makes a call, and waits as long as the platform asks if there is time. Raises `ReadStopped`."""
        loop, blocked_until, name = (
            asyncio.get_running_loop(),
            self._reader.blocked_until,
            self._platform.name,
        )
        while self._requests_left > 0 and (free_at := blocked_until.get(kind, 0)) < self._deadline:
            self._requests_left -= 1
            try:
                async with asyncio.timeout_at(self._deadline):
                    await asyncio.sleep(max(0, free_at - loop.time()))
                    return await call(*args)
            except RateLimitHit as limited:
                blocked_until[kind] = loop.time() + limited.seconds
            except CannotRead as refused:
                raise ReadStopped(refused.problem) from None
            except (Unreachable, Undeliverable, TimeoutError) as error:
                log.warning("%s: history could not be read: %r", name, error)
                problem = UserError(N_("{service} did not give me all the messages."), service=name.title())
                raise ReadStopped(problem) from None
        if self._requests_left <= 0:
            raise ReadStopped
        seconds = math.ceil(blocked_until[kind] - loop.time())
        limited_for = N_("{service} limits how fast I may read. I can read more in {seconds} s.")
        raise ReadStopped(UserError(limited_for, service=name.title(), seconds=seconds))

    async def _newest_first(self, place: Place, span: Span, limit: int) -> AsyncGenerator[Post]:
        """If the platform's pages go forward, all are fetched first. Reading ends quietly at a limit."""
        cursor, held, oldest = "", list[Post](), None
        kind = "thread" if place.thread else "room"
        try:
            while True:
                page = await self.request(kind, self._platform.history, place, span, cursor, limit)
                self.accounts.update(post.account for post in page.posts if post.account)
                if page.goes_forward:
                    held += page.posts
                else:
                    oldest = page.posts[0] if page.posts else oldest
                    for post in reversed(await with_names(self._platform, page.posts)):
                        yield post
                if not (cursor := page.cursor):
                    break
        except ReadStopped as stopped:
            self._found.is_partial, oldest = True, None
            self._found.more_after = held[-1].id if held and stopped.problem else ""
            self._found.problem = self._found.problem or stopped.problem
        if first := (held[0] if held else oldest):
            self._oldest[place] = first
        for end in range(len(held), 0, -100):  # Names are looked up only for as much as is used.
            for post in reversed(await with_names(self._platform, held[max(0, end - 100) : end])):
                yield post

    async def _replies(self, root: Post, span: Span) -> list[RoomMessage]:
        assert root.replies
        posts = self._newest_first(root.replies, Span(until=span.until), MANY)
        replies = [self._message(root.replies, post) async for post in posts if post.id != root.id]
        return [replace(each, is_reply=True) for each in reversed(replies)]

    def _message(self, place: Place, post: Post) -> RoomMessage:
        if post.is_withheld:
            self._found.is_partial, self._found.problem = True, UserError(self._platform.withheld_problem)
        text, most_bytes = sanitize(post.text), self._max_bytes // 3
        if len(encoded := text.encode()) > most_bytes:
            text, self._found.is_partial = clip(text, len(text) * most_bytes // len(encoded)), True
        files = [self._reader.as_upload(place, file) for file in post.files]
        return RoomMessage(
            post.id, post.key, post.at, sanitize(post.speaker), text, post.link, files, post.is_own
        )


async def with_names(platform: Platform, posts: Sequence[Post]) -> list[Post]:
    named = await platform.with_names([text for post in posts for text in (post.speaker, post.text)])
    pairs = zip(posts, named[::2], named[1::2], strict=True)
    return [replace(post, speaker=speaker.removeprefix("@"), text=text) for post, speaker, text in pairs]


def _matches(message: RoomMessage, query: str, words: set[str]) -> bool:
    """A message must have the query as it stands, or half of its words."""
    text = f"{message.speaker} {message.text} {' '.join(file.name for file in message.files)}"
    return query.casefold() in text.casefold() or 2 * len(words & word_starts(text)) >= len(words) > 0


def _first_and_newest(messages: list[RoomMessage], room: int) -> list[RoomMessage]:
    first, *rest = messages
    room, newest = room - first.size, list[RoomMessage]()
    while rest and (room := room - rest[-1].size) >= 0:
        newest.append(rest.pop())
    return [first, *reversed(newest)]
