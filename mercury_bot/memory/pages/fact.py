"""The `Fact` record: one remembered statement, with its origin and status."""

import re
import secrets
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from mercury_bot.memory.pages import layout
from mercury_bot.util.text import one_line

RECORD_ID = re.compile(r"\b(?:seq|pending|ledger|team):[0-9]{1,15}\b")


class Grade(StrEnum):
    """Says where the wording of a fact came from."""

    STATED = "stated"
    NOTED = "noted"
    """The model wrote the fact in its own words, after it was asked to remember it."""
    IMPORTED = "imported"
    EDITED = "edited"


class EndReason(StrEnum):
    SUPERSEDED = "superseded"
    AMENDED = "amended"
    RETRACTED = "retracted"
    MERGED = "merged"


class Source(NamedTuple):
    """Identifies a message that asked for a fact to be saved."""

    conversation_id: int
    position: int


def duplicate_key(text: str, speaker: str | None) -> tuple[str, str | None]:
    """Returns a key that is equal for two facts that differ only in case, spacing or a full stop."""
    return one_line(text.casefold()).rstrip(".!。"), speaker


def is_a_team_id(typed: str) -> bool:
    return typed.strip().strip("[]`").lower().startswith("team:")


def new_key() -> str:
    return secrets.token_hex(6)


@dataclass(frozen=True, slots=True)
class Fact:
    key: str
    """The key never changes. The id can, when two people are linked."""
    text: str
    at: int
    page: str = ""
    number: int | None = None
    draft: int | None = None
    """Identifies a fact that has no number yet: one typed onto a page, or an earlier release's draft."""
    grade: Grade = Grade.EDITED
    by: str | None = None
    pinned_by: str | None = None
    speaker: str | None = None
    """The speaker is set only in a room and for the team, where "I" is not always the same person."""
    session: str | None = None
    sources: tuple[Source, ...] = ()
    ruling: str | None = None
    topic: str | None = None
    """A draft is filed under this topic later."""
    end: EndReason | None = None
    successor: str | None = None
    sovereign: bool = False
    is_the_teams: bool = False
    """The team's facts have ids of their own kind, since a turn reads them beside a person's or a room's."""

    @property
    def ids(self) -> list[str]:
        """Lists the fact's ids, the main one first. A `pending:` id keeps working once it has a number."""
        numbers = (("team" if self.is_the_teams else "seq", self.number), ("pending", self.draft))
        return [f"{kind}:{n}" for kind, n in numbers if n is not None]

    @property
    def id(self) -> str:
        return self.ids[0]

    @property
    def is_live(self) -> bool:
        return self.end is None

    @property
    def category(self) -> str:
        return layout.category_of(self.page)

    @property
    def is_pinned(self) -> bool:
        return self.category == layout.PINNED
