"""How messages are changed for a small model, which copies what it reads and loses track of who wrote it."""

import re
from collections.abc import Sequence
from dataclasses import replace

from mercury_bot.conversations import Exchange, History
from mercury_bot.models import Message
from mercury_bot.models.tidy import STAMP
from mercury_bot.util.text import paragraphs

_ZONE = re.compile(r" [A-Za-z]\S*\]")


def with_results_named(messages: Sequence[Message]) -> list[Message]:
    """Some chat templates show a tool's result as if the person had written it."""
    return [
        replace(each, content=f"Result of {each.answers.name}:\n{each.content}") if each.answers else each
        for each in messages
    ]


def with_receipts_as_notes(history: History) -> History:
    """A model that reads a receipt as its own answer writes false ones in later answers."""
    return replace(history, exchanges=[_as_notes(each) for each in history.exchanges])


def for_a_tiny_model(history: History, context: str, current: Sequence[Message]) -> list[Message]:
    """It reads no receipt at all, and only the latest time stamp, which stands above the facts."""
    earlier = [
        replace(each, messages=[_without_stamp(message) for message in each.messages])
        for each in history.exchanges
        if not each.is_answered_by_code
    ]
    question, *steps = current
    stamp = STAMP.match(question.content)
    # It takes the zone for a fact: "Your locker is in Rome."
    time = _ZONE.sub("]", stamp[0]) if stamp else ""
    content = f"{time}\n{paragraphs(context, _without_stamp(question).content)}".lstrip()
    return replace(history, exchanges=earlier).messages([replace(question, content=content), *steps])


def _as_notes(exchange: Exchange) -> Exchange:
    if not exchange.is_answered_by_code:
        return exchange
    return replace(exchange, messages=[replace(message, role="user") for message in exchange.messages])


def _without_stamp(message: Message) -> Message:
    stamp = STAMP.match(message.content)
    return replace(message, content=message.content[stamp.end() :].lstrip()) if stamp else message
