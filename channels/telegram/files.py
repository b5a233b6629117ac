"""Finds the files in a Telegram message, and downloads them."""

import asyncio
import os
import shutil
import stat
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import BinaryIO

from telegram import Message

from mercury_bot.channel import FileProblem, UnreadableFile, new_spool

from ..chat.downloads import download, host_filter
from ..chat.platform import SharedFile, Undeliverable
from .config import TelegramSettings
from .rich_messages import Block, all_blocks, blocks_of

# The name to give a file that has none, by the message field that holds it.
DEFAULT_NAMES = {
    "voice": "voice.ogg",
    "voice_note": "voice.ogg",
    "audio": "audio",
    "video": "video.mp4",
    "document": "document",
}
SELF_HOSTED_FIX = (
    "A self-hosted Bot API server serves no files. Start it with --local, "
    "and let Mercury read its folder at the same path"
)


def files_in(message: Message) -> tuple[SharedFile, ...]:
    holders = [message.to_dict()] if message.effective_attachment else all_blocks(blocks_of(message))
    return tuple(file for holder in holders for file in _files_held_by(holder))


def _files_held_by(holder: Block) -> Iterator[SharedFile]:
    if sizes := holder.get("photo"):
        largest = max(sizes, key=lambda size: size["width"] * size["height"])
        yield SharedFile("photo.jpg", largest["file_id"], "image/jpeg", largest.get("file_size", 0))
    for field, default_name in DEFAULT_NAMES.items():
        if file := holder.get(field):
            name = file.get("file_name") or default_name
            yield SharedFile(name, file["file_id"], file.get("mime_type", ""), file.get("file_size", 0))


async def fetch(settings: TelegramSettings, file_path: str, max_bytes: int) -> BinaryIO:
    """Fetches the path that `getFile` returned. A server run with --local returns a path on its disk."""
    assert settings.bot_token
    token, disk_problem = settings.bot_token.get_secret_value(), ""
    if settings.is_self_hosted and Path(file_path).is_absolute():
        try:
            return await asyncio.to_thread(_read, Path(file_path), token, max_bytes)
        except OSError as error:  # A web server in front of the Bot API server may still serve the file.
            shown = file_path.replace(token.partition(":")[2] or token, "[token]")
            disk_problem = f"{shown} cannot be read ({error.strerror}), and "
    address = f"{settings.api_url.rstrip('/')}/file/bot{token}/{file_path}"
    try:
        return await download(address, host_filter(settings.api_url), max_bytes)
    except Undeliverable as error:
        if not settings.is_self_hosted:
            raise
        raise Undeliverable(f"{disk_problem}its download failed ({error}). {SELF_HOSTED_FIX}.") from None


def _read(path: Path, token: str, max_bytes: int) -> BinaryIO:
    """Reads a file only if its path is FOLDER/TOKEN/KIND/NAME, so that the server cannot name others."""
    bots_folder = path.parent.parent
    # The server writes ~ for the colon on a file system that takes none.
    if bots_folder.name not in (token, token.replace(":", "~")) or ".." in path.parts or "\0" in str(path):
        raise Undeliverable("the Bot API server named a file outside this bot's folder")
    with ExitStack() as stack:
        # Each path component is opened from its parent without following links, so none can be swapped.
        opened = None
        for step in (bots_folder, path.parent.name, path.name):
            opened = os.open(step, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=opened)
            stack.callback(os.close, opened)
        assert opened is not None
        found = os.fstat(opened)
        if not stat.S_ISREG(found.st_mode):
            raise Undeliverable("the Bot API server named something that is not a plain file")
        if found.st_size > max_bytes:
            raise UnreadableFile(FileProblem.TOO_LARGE)
        with open(opened, "rb", closefd=False) as file:
            shutil.copyfileobj(file, copy := new_spool())
        return copy
