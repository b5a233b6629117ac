"""Uses Slack's streaming API. Appended text cannot be removed, so only text that is final is sent."""

from contextlib import suppress
from dataclasses import dataclass

from slack_sdk.web.async_client import AsyncWebClient

from mercury_bot.channel import clock

from ..chat.platform import Outgoing, Place, Undeliverable
from .api import translated_errors

# Slack ends a stream after about five minutes.
MAX_STREAM_AGE = 4 * clock.MINUTE


@dataclass
class _Stream:
    sent: str
    started: int


def stable_prefix(markup: str) -> str:
    """Drops what may still change: an added closing fence, the last word, and unclosed markers."""
    markup = markup.removesuffix("\n```")
    is_in_code = markup.count("```") % 2
    escape = -1 if is_in_code else markup.find("\\", markup.rfind("\n\n") + 1)
    last_space = max(markup.rfind(" "), markup.rfind("\n"), 0)
    return markup[: last_space if escape < 0 else min(escape, last_space)].rstrip()


class Streams:
    def __init__(self, client: AsyncWebClient) -> None:
        self._client = client
        self._open: dict[tuple[str, str], _Stream] = {}

    async def start(self, place: Place, markup: str, askers_team: str) -> tuple[str, str] | None:
        """Returns the channel and the message's `ts`, or None if Slack will not stream there."""
        assert place.thread
        with suppress(Undeliverable), translated_errors():
            reply = await self._client.chat_startStream(
                channel=place.chat,
                thread_ts=place.thread,
                markdown_text=stable_prefix(markup) or None,
                recipient_user_id=place.asker,
                recipient_team_id=askers_team,
            )
            self._open[reply["channel"], reply["ts"]] = _Stream(stable_prefix(markup), clock.now())
            return reply["channel"], reply["ts"]
        return None

    async def update(self, channel: str, ts: str, message: Outgoing) -> bool:
        """Returns True if the stream now shows `message`. Otherwise stops it, and the caller must edit."""
        # The stream is removed first, because after a failure its content is unknown.
        if not (stream := self._open.pop((channel, ts), None)):
            return False
        markup = message.part.markup
        is_simple = not (message.buttons or message.link or message.as_plain)
        if is_simple and markup.startswith(stream.sent) and clock.now() - stream.started < MAX_STREAM_AGE:
            with suppress(Undeliverable), translated_errors():
                if not message.is_draft:
                    await self._client.chat_stopStream(
                        channel=channel, ts=ts, markdown_text=markup[len(stream.sent) :] or None
                    )
                    return True
                if addition := stable_prefix(markup)[len(stream.sent) :]:
                    await self._client.chat_appendStream(channel=channel, ts=ts, markdown_text=addition)
                self._open[channel, ts] = _Stream(stream.sent + addition, stream.started)
                return True
        await self.stop(channel, ts)
        return False

    async def stop(self, channel: str, ts: str) -> None:
        self._open.pop((channel, ts), None)
        # An error means that the stream had already ended.
        with suppress(Undeliverable), translated_errors():
            await self._client.chat_stopStream(channel=channel, ts=ts)
