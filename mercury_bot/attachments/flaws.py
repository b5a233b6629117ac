"""The reasons why an attached file cannot be read, and the exception that carries them."""

from enum import Enum, auto


class Flaw(Enum):
    TOO_LARGE = auto()
    NOT_FETCHED = auto()
    UNKNOWN_KIND = auto()
    CORRUPT = auto()
    ENCRYPTED = auto()
    TOO_DEMANDING = auto()
    NO_TEXT = auto()
    CANNOT_SEE = auto()
    CANNOT_HEAR = auto()
    TOO_LONG = auto()
    NO_SPEECH = auto()
    NOT_TRANSCRIBED = auto()


class Unreadable(Exception):
    def __init__(self, flaw: Flaw) -> None:
        super().__init__(flaw.name)
        self.flaw = flaw
