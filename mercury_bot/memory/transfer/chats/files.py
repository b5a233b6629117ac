"""Finds the files of conversations in what was downloaded: a zip, a zip of zips, or one JSON file."""

import io
import re
import shutil
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import PurePosixPath
from typing import IO, NamedTuple
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

from mercury_bot.attachments.spool import CHUNK_BYTES, new_spool
from mercury_bot.i18n import N_, UserError

MOST_UNPACKED_GIGABYTES = 10
MOST_COMPRESSION = 200
# A zip's list of files is read into memory whole. This much holds about 100,000 names.
LARGEST_LISTING = 16 * 2**20

# `zipfile` raises these for a damaged zip. It raises `RuntimeError` for an encrypted one.
DAMAGE = (BadZipFile, EOFError, RuntimeError, ValueError, zlib.error)

_ZIP_START = (b"PK\x03\x04", b"PK\x05\x06")
_ARRAY_OF_CHATS = re.compile(rb'(?:\xef\xbb\xbf)?\s*\[.*?"(?:mapping|chat_messages)"\s*:', re.DOTALL)
_CONVERSATIONS = re.compile(r"conversations(?:-\d+)?\.json", re.IGNORECASE)
# OpenAI's privacy portal wraps the usual zip in another.
_INNER_ZIP = re.compile(r"conversations.*\.zip", re.IGNORECASE)


def is_chat_export(start: bytes) -> bool:
    """Tells an export from ChatGPT or Claude from JSON Lines, by its first `CHUNK_BYTES`."""
    return start.startswith(_ZIP_START) or bool(_ARRAY_OF_CHATS.match(start))


class JsonFile(NamedTuple):
    name: str
    size: int
    open: Callable[[], IO[bytes]]


class Download:
    """Opening one blocks. It raises `UserError` if the zip is damaged, past a limit or not an export."""

    def __init__(self, file: IO[bytes]) -> None:
        self.json_files: list[JsonFile] = []
        self.other_files = self.bytes_read = 0
        size = file.seek(0, io.SEEK_END)
        self._room = min(size * MOST_COMPRESSION, MOST_UNPACKED_GIGABYTES * 2**30)
        file.seek(0)
        is_zip = file.read(4) in _ZIP_START
        file.seek(0)
        try:
            if is_zip:
                self._list(file, is_inner=False)
            else:
                self.json_files.append(JsonFile("conversations.json", size, lambda: file))
        except DAMAGE:
            raise UserError(N_("That zip is damaged or encrypted. Download it again.")) from None
        if not self.json_files:
            raise UserError(N_("That zip has no conversations.json from ChatGPT or Claude."))
        self.size = sum(each.size for each in self.json_files)

    def chunks(self, json_file: JsonFile) -> Iterator[bytes]:
        content = json_file.open()
        while chunk := content.read(CHUNK_BYTES):
            self.bytes_read += len(chunk)
            yield chunk

    def _list(self, file: IO[bytes], is_inner: bool) -> None:
        archive = ZipFile(_ShortReads(file))
        for member in sorted(archive.infolist(), key=lambda each: each.filename):
            name = PurePosixPath(member.filename).name
            if _CONVERSATIONS.fullmatch(name):
                self._admit(member)
                self.json_files.append(JsonFile(name, member.file_size, partial(archive.open, member)))
            elif _INNER_ZIP.fullmatch(name) and not is_inner:
                self._admit(member)
                shutil.copyfileobj(archive.open(member), inner := new_spool())
                self._list(inner, is_inner=True)
            elif not member.filename.endswith("/"):
                self.other_files += 1

    def _admit(self, member: ZipInfo) -> None:
        """`zipfile` unpacks no more than the size that a member declares, but only with these two methods."""
        if member.compress_type not in (ZIP_STORED, ZIP_DEFLATED):
            raise UserError(N_("That zip was packed in an unusual way. Import it as it was downloaded."))
        if member.header_offset < 0:
            raise BadZipFile
        self._room -= member.file_size
        if self._room < 0:
            raise UserError(
                N_("That zip unpacks to more than {limit} GB, or to more than {times} times its size."),
                limit=MOST_UNPACKED_GIGABYTES,
                times=MOST_COMPRESSION,
            )


class _ShortReads:
    """Refuses the one read in which `zipfile` would load a huge list of files."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self.tell, self.seekable = file.tell, file.seekable

    def seek(self, offset: int, whence: int = io.SEEK_SET, /) -> int:
        return self._file.seek(offset, whence)

    def read(self, size: int = -1, /) -> bytes:
        if size > LARGEST_LISTING:
            raise UserError(N_("That zip has too many files. Unpack it, and import its conversations.json."))
        return self._file.read(size)
