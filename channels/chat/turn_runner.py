"""Runs the turn for a chat event, shows it as it goes, and builds the reply from its events."""

from contextlib import nullcontext

from mercury_bot.channel import (
    Caller,
    Mention,
    Mercury,
    Origin,
    Request,
    TurnRefused,
    code_in,
    escape_markdown,
    events,
)

from .event_queues import TurnNotStored
from .inbox import Inbox, Item, Job
from .markdown import Permitted
from .platform import Incoming, Platform
from .preview import Preview
from .rate_limits import Throttle
from .replies import ReplyBuilder


class TurnRunner:
    def __init__(self, mercury: Mercury, platform: Platform, inbox: Inbox, throttle: Throttle) -> None:
        self._mercury = mercury
        self._platform = platform
        self._inbox = inbox
        self._throttle = throttle

    async def run(self, job: Job, origin: Origin, request: Request, prefix: str = "") -> list[Item]:
        incoming, caller, dialect = job.incoming, origin.caller, self._platform.dialect
        is_command = bool(
            self._mercury.commands.for_roles(caller.roles).match(incoming.text) or code_in(incoming.text)
        )
        # Among other people, nothing is shown until it is clear that the message was meant for Mercury.
        is_overheard = bool(origin.chat and origin.chat.has_several_people and not origin.chat.is_addressed)
        try:
            turn = await self._mercury.turns.start_when_allowed(origin, request)
        except TurnRefused as refused:
            replies = ReplyBuilder(dialect, incoming, Permitted())
            return [] if is_overheard else await replies.public(escape_markdown(str(refused)))
        turn.links.add(f"{incoming.text}\n{prefix}")
        permitted = Permitted(
            lambda url: (is_command and not turn.links.has_asked_a_model) or url in turn.links,
            may_be_mentioned(incoming, caller),
        )
        replies = ReplyBuilder(dialect, incoming, permitted)
        is_slash = bool(incoming.interaction and not incoming.press)
        is_private = is_slash and (is_command or incoming.event == "summarise")
        prefix = replies.quoted_question(caller) if is_slash and not is_private else prefix
        preview, seen = Preview(self._platform, self._inbox, self._throttle, job, prefix, permitted), []
        is_hidden = is_overheard or (is_private and not is_command)
        try:
            async with nullcontext() if is_hidden else preview.live(caller.say("Working…")):
                async for event in turn:
                    preview.follow(event)
                    seen.append(event)
        finally:
            turn.abandon()
        match seen[-1]:
            case events.Failure(is_worth_another_try=True):
                raise TurnNotStored("its turn could not be stored")
            case events.Failure() if is_overheard:
                return []
            case events.Failure(message) if is_hidden:
                return await replies.private(f"⚠️ {escape_markdown(message)}", caller.catalog)
            case events.Final(is_silent=True):
                return []
            case events.Final(failed=True) if is_overheard and incoming.files:
                return []
        return await replies.for_turn(seen, caller, prefix, preview.text, is_private)


def may_be_mentioned(incoming: Incoming, caller: Caller) -> list[Mention]:
    """An answer may notify the person who asked, and those whom they mentioned."""
    return [*incoming.mentions, *([Mention(incoming.account, caller.room.speaker)] if caller.room else [])]
