"""Fetches one page of a Slack channel or thread."""

from dataclasses import replace
from decimal import Decimal
from typing import Any

from slack_sdk.web.async_client import AsyncWebClient

from mercury_bot.channel import Span, clock

from ..chat.platform import Page, Place, Post
from .api import reading_errors
from .events import Installation

# This is the most that Slack recommends.
PAGE = 200
WITH_CONTENT = (None, "bot_message", "file_share", "me_message", "thread_broadcast")


async def page_of(
    client: AsyncWebClient, install: Installation, place: Place, span: Span, cursor: str, limit: int
) -> Page:
    """A channel's pages go back in time, and a thread's go forward."""
    oldest, latest = span.after or _ts(span.since, -1), span.before or _ts(span.until)
    query: dict[str, Any] = {
        "oldest": oldest,
        "latest": latest,
        "cursor": cursor or None,
        "limit": min(limit, PAGE),
    }
    with reading_errors(is_thread=bool(place.thread)):
        if place.thread:
            reply = await client.conversations_replies(channel=place.chat, ts=place.thread, **query)
        else:
            reply = await client.conversations_history(channel=place.chat, **query)

    def is_wanted(message: dict[str, Any]) -> bool:
        # Every page of a thread starts with its first message, whatever was asked for.
        is_repeated = cursor and message["ts"] == place.thread
        is_within = Decimal(oldest or 0) < Decimal(message["ts"]) < Decimal(latest or "inf")
        return is_within and not is_repeated and message.get("subtype") in WITH_CONTENT

    posts = []
    for message in sorted(filter(is_wanted, reply["messages"]), key=lambda each: Decimal(each["ts"])):
        has_replies = message.get("reply_count") and not place.thread
        thread = replace(place, thread=message["ts"]) if has_replies else None
        state = f"{message.get('reply_count')} {message.get('latest_reply')}"
        posts.append(replace(install.post(place.chat, message), replies=thread, thread_state=state))
    following = (reply.get("response_metadata") or {}).get("next_cursor") or ""
    return Page(posts, following, goes_forward=bool(place.thread))


async def first_post(client: AsyncWebClient, install: Installation, thread: Place) -> Post | None:
    """This reads the channel, which works even where Slack refuses the thread."""
    with reading_errors():
        reply = await client.conversations_history(
            channel=thread.chat, latest=thread.thread, inclusive=True, limit=1
        )
    return next((install.post(thread.chat, m) for m in reply["messages"] if m["ts"] == thread.thread), None)


def _ts(moment: int | None, microseconds: int = 0) -> str | None:
    return (
        None if moment is None else f"{Decimal(max(0, moment * 1000 + microseconds)) / clock.SECOND**2:.6f}"
    )
