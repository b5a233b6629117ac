"""Temporary files without a name, so that nothing is left once they are dropped or Mercury dies."""

import asyncio
import io
import math
import os
import tempfile
from collections.abc import AsyncIterable
from typing import BinaryIO

from mercury_bot.attachments.errors import FileProblem, UnreadableFile

CHUNK_BYTES = 2**16


class _Spool(io.BufferedRandom):
    """A spool has several owners in turn, so it closes with its last reference, and without a warning."""

    def __del__(self) -> None:
        self.close()


def new_spool() -> BinaryIO:
    with tempfile.TemporaryFile(buffering=0) as file:
        return _Spool(io.FileIO(os.dup(file.fileno()), "r+"))


async def spooled(chunks: AsyncIterable[bytes], max_bytes: float = math.inf) -> BinaryIO:
    """Writes the chunks to disk as they come. Raises `UnreadableFile` past `max_bytes`."""
    file, waiting, size = await asyncio.to_thread(new_spool), bytearray(), 0
    async for chunk in chunks:
        if (size := size + len(chunk)) > max_bytes:
            raise UnreadableFile(FileProblem.TOO_LARGE)
        waiting += chunk
        if len(waiting) >= CHUNK_BYTES:
            await asyncio.to_thread(file.write, waiting)
            waiting = bytearray()
    await asyncio.to_thread(file.write, waiting)
    return file


def read_start(file: BinaryIO, size: int = -1) -> bytes:
    file.seek(0)
    return file.read(size)


def spool_of(content: bytes) -> BinaryIO:
    (file := new_spool()).write(content)
    return file
