"""Lists the documents in a folder on the server's disk."""

import asyncio
import os
import re
from collections.abc import AsyncGenerator, Collection, Iterator, Mapping
from functools import partial
from itertools import islice
from pathlib import Path

from mercury_bot.i18n import N_, UserError
from mercury_bot.knowledge.contract import Connector, SourceDocument, SyncRequest

KIND = "folder"
LISTED_AT_ONCE = 500
_SKIPPED_FOLDERS = {"node_modules", "__pycache__", "__macosx", "$recycle.bin"}
_SKIPPED_NAMES = {"thumbs.db", "desktop.ini", "package-lock.json", "id_rsa", "id_ecdsa", "id_ed25519"}
# These are pictures, media, the parts of a website, programs, keys, and what editors leave behind.
_SKIPPED_ENDING = re.compile(
    r"\.(?:avif|bmp|gif|heic|ico|jpe?g|png|psd|svg|webp|avi|m4a|mkv|mov|mp[34]|ogg|wav|webm"
    r"|s?css|eot|js|map|[ot]tf|woff2?|class|dll|exe|jar|lock|o|pyc|so"
    r"|env|kdbx|key|p12|pem|pfx|bak|crdownload|lnk|swp|tmp)$"
)

_NAMES_A_SECRET = re.compile(
    r"(?:credentials?|secrets?|passwords?|service[-_]account).*\.(?:json|ya?ml|toml|ini)$"
)
FEWEST_TO_BE_AN_OUTAGE = 10
HOLDS_AN_EXPORT = N_(
    "This is a Slack export, which may hold private messages. Add it as a source of its own."
)


def is_a_slack_export(names: Collection[str]) -> bool:
    return "channels.json" in names and "users.json" in names


def is_skipped(name: str) -> bool:
    """Says whether a file or folder of this name is hidden, temporary, or not a document."""
    lower = name.lower()
    is_temporary = lower.startswith((".", "~$")) or lower.endswith("~")
    return (
        is_temporary
        or lower in _SKIPPED_NAMES | _SKIPPED_FOLDERS
        or bool(_SKIPPED_ENDING.search(lower) or _NAMES_A_SECRET.search(lower))
    )


def connector(private_folders: Collection[Path]) -> Connector:
    """`private_folders` hold people's own data, and are never read."""

    async def documents(request: SyncRequest) -> AsyncGenerator[SourceDocument, None]:
        listing = await asyncio.to_thread(_Listing, request, private_folders)
        found = listing.documents()
        while some := await asyncio.to_thread(list, islice(found, LISTED_AT_ONCE)):
            for document in some:
                yield document

    return Connector(KIND, lambda address: Path(address).expanduser().exists(), documents)


class _Listing:
    def __init__(self, request: SyncRequest, private_folders: Collection[Path]) -> None:
        self._root = Path(request.address).resolve()
        self._private = [each.resolve() for each in private_folders]
        self._versions: Mapping[str, str] = request.versions
        self._max_bytes = request.max_bytes
        if self._is_private(self._root):
            raise UserError(N_("That is within Mercury's own folder, which holds people's private data."))

    def documents(self) -> Iterator[SourceDocument]:
        if self._root.is_file():
            yield self._document(self._root, self._root.name)
            return
        waiting = [(self._root, "")]
        while waiting:
            folder, prefix = waiting.pop()
            try:
                entries = sorted(each for each in folder.iterdir() if not is_skipped(each.name))
            except OSError as error:
                if not prefix:
                    raise
                yield from self._unreadable(prefix, error)
                continue
            if is_a_slack_export({each.name for each in entries}):
                yield SourceDocument.of(prefix or ".", "", UserError(HOLDS_AN_EXPORT))
                continue
            if not (prefix or entries) and len(self._versions) >= FEWEST_TO_BE_AN_OUTAGE:
                raise UserError(
                    N_(
                        "The folder is suddenly empty, as if it were not mounted. "
                        "If that is meant, remove the source."
                    )
                )
            for entry in entries:
                path = prefix + os.fsencode(entry.name).decode(errors="backslashreplace")
                if entry.is_symlink():
                    yield from self._linked(entry, path)
                elif entry.is_file():
                    yield self._document(entry, path)
                elif entry.is_dir() and entry not in self._private:
                    waiting.append((entry, f"{path}/"))

    def _document(self, file: Path, path: str) -> SourceDocument:
        read = partial(asyncio.to_thread, _read, file, self._max_bytes)
        try:
            status = file.stat()
        except OSError:
            return SourceDocument(path, "", read)
        return SourceDocument(path, f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}", read)

    def _linked(self, link: Path, path: str) -> Iterator[SourceDocument]:
        """A link's target is read under its own name, unless that is hidden, as in a Kubernetes volume."""
        target = Path(os.path.realpath(link))
        if not target.is_relative_to(self._root) or self._is_private(target):
            outside = UserError(N_("It is a link to something outside the folder. Add that as a source."))
            yield SourceDocument.of(path, "", outside)
        elif (
            target.is_file()
            and not is_skipped(target.name)
            and any(map(is_skipped, target.relative_to(self._root).parts))
        ):
            yield self._document(target, path)

    def _unreadable(self, prefix: str, error: OSError) -> Iterator[SourceDocument]:
        """Lists what was in the folder before, so that it is kept."""
        problem = UserError(N_("It cannot be read: {reason}"), reason=error.strerror)
        for path in (prefix, *(each for each in self._versions if each.startswith(prefix))):
            yield SourceDocument.of(path, "", problem)

    def _is_private(self, path: Path) -> bool:
        return any(path.is_relative_to(each) for each in self._private)


def _read(file: Path, max_bytes: int) -> bytes:
    with file.open("rb") as opened:
        return opened.read(max_bytes + 1)
