import secrets
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from mercury_bot.memory.pages import layout


class Grade(StrEnum):
    """Whose words these are."""

    STATED = "stated"
    NOTED = "noted"
    """The model's wording of what it was asked to keep."""
    IMPORTED = "imported"
    EDITED = "edited"


class End(StrEnum):
    SUPERSEDED = "superseded"
    AMENDED = "amended"
    RETRACTED = "retracted"
    MERGED = "merged"


class Source(NamedTuple):
    """A message that asked for a fact."""

    conversation_id: int
    position: int


def new_key() -> str:
    return secrets.token_hex(6)


@dataclass(frozen=True, slots=True)
class Fact:
    key: str
    """Never changes, where the id does when a fact is filed or two people are linked."""
    text: str
    at: int
    page: str = ""
    number: int | None = None
    draft: int | None = None
    grade: Grade = Grade.EDITED
    by: str | None = None
    pinned_by: str | None = None
    speaker: str | None = None
    """Set in a room, where "I" is not always the same person."""
    session: str | None = None
    sources: tuple[Source, ...] = ()
    ruling: str | None = None
    topic: str | None = None
    """Where a draft is meant to be filed."""
    end: End | None = None
    successor: str | None = None
    sovereign: bool = False

    @property
    def ids(self) -> list[str]:
        """A draft's id goes on working once it is filed."""
        return [f"{kind}:{n}" for kind, n in (("seq", self.number), ("pending", self.draft)) if n is not None]

    @property
    def id(self) -> str:
        return self.ids[0]

    @property
    def is_live(self) -> bool:
        return self.end is None

    @property
    def shelf(self) -> str:
        return layout.shelf_of(self.page)

    @property
    def is_pinned(self) -> bool:
        return self.shelf == layout.PINNED
