"""What a connector gives Mercury: a list of documents, each with a version and a way to read it."""

from collections.abc import AsyncGenerator, Awaitable, Callable, Mapping
from dataclasses import dataclass
from typing import Self

from mercury_bot.i18n import UserError


@dataclass(frozen=True)
class SourceDocument:
    path: str
    """Names the document within its source, with `/` between folders."""
    version: str
    """Any text that changes when the document does. If it is empty, the document is read at every sync."""
    read: Callable[[], Awaitable[bytes]]
    """Returns the file's content. If it raises, the failure is listed and the earlier text is kept."""
    title: str = ""
    """By default, the document's first heading or its file's name."""
    url: str = ""
    """Where people can open the original."""
    format: str = ""
    """A file ending such as `.html`, if the path does not have the right one."""

    @classmethod
    def of(cls, path: str, version: str, content: bytes | UserError, **details: str) -> Self:
        """Describes a document that is in hand, or one that exists but cannot be fetched now."""

        async def read() -> bytes:
            if isinstance(content, UserError):
                raise content
            return content

        return cls(path, version, read, **details)


@dataclass(frozen=True)
class SyncRequest:
    address: str
    """The address that the source was added with."""
    versions: Mapping[str, str]
    """The version that Mercury holds of each path."""
    max_bytes: int
    """A larger document is refused, so there is no need to fetch more than one byte beyond this."""


@dataclass(frozen=True)
class Connector:
    kind: str
    """The name that is stored with each source of this kind."""
    accepts: Callable[[str], bool]
    """Says whether an address is for this connector. It runs on a thread."""
    documents: Callable[[SyncRequest], AsyncGenerator[SourceDocument, None]]
    """Yields every document, changed or not. What it leaves out is deleted, unless it raises."""
    is_scheduled: bool = True
    """If false, a source is read again only when someone asks for that."""


class AccessWithdrawn(UserError):
    """Raise it if the team may no longer read the source. Its documents are then deleted."""
