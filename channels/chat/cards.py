"""A confirmation as a card: what would be done, its tokens as text, and buttons that hold only its id."""

import re

from mercury_bot.channel import Catalog, Decision, events, fenced, literal, shorten

from .mailbox import Item
from .markdown import Dialect, render
from .platform import Button, Outgoing

PAYLOAD = r"mercury:(?P<id>[0-9a-f]{24}):(?P<choice>no|[0-9]{1,2})"
ROOM_FOR_THE_OUTCOME = 200
LONGEST_LABEL = 60


def card_items(pending: events.Pending, catalog: Catalog, dialect: Dialect) -> list[Item]:
    headline, _, details = pending.summary.partition("\n")
    labels = [label or catalog.say("Confirm") for _, label in pending.choices]
    tokens = [
        f"{literal(label)}: `{token}`"
        for label, (token, _) in zip(labels, pending.choices, strict=True)
        if token
    ]
    markdown = f"**{literal(headline.strip())}**\n\n{fenced(details)}\n\n" + "\n".join(tokens)
    *leading, last = render(markdown, dialect, spare=ROOM_FOR_THE_OUTCOME)
    buttons = [
        Button(shorten(label, LONGEST_LABEL), f"mercury:{pending.id}:{index}")
        for index, label in enumerate(labels)
    ]
    buttons.append(Button(catalog.say("Decline"), f"mercury:{pending.id}:no"))
    return [*(Item(Outgoing(part)) for part in leading), Item(Outgoing(last, buttons), card_id=pending.id)]


def outcome_item(confirmation_id: str, outcome: str, dialect: Dialect) -> Item:
    return Item(Outgoing(render(f"*{outcome}*", dialect)[0]), settles=confirmation_id)


def decision_in(payload: str) -> Decision | None:
    if not (found := re.fullmatch(PAYLOAD, payload)):
        return None
    declines = found["choice"] == "no"
    return Decision(id=found["id"], choice=0 if declines else int(found["choice"]), decline=declines)
