"""Files from a self-hosted Bot API server."""

import asyncio
import os

import pytest
from mercury_bot.channels.chat.platform import Undeliverable
from mercury_bot.channels.telegram.config import TelegramSettings
from mercury_bot.channels.telegram.files import fetch

from mercury_bot.attachments.errors import UnreadableFile
from mercury_bot.attachments.spool import read_start
from tests.fakes.chat.telegram import TOKEN


@pytest.fixture
def platform():
    return "telegram"


async def test_a_local_servers_files_are_read_from_disk(app, chat, model, tmp_path, caplog):
    chat.serves_files = False
    await chat.share("ann", {"a.txt": b"lost"})
    await chat.hears("ann", "could not download “a.txt”")
    assert "Start it with --local" in caplog.text
    chat.local_folder = tmp_path / "bot-api"
    await chat.share("ann", {"b.txt": b"pier nine"})
    await chat.hears("ann", "ok")
    assert "pier nine" in model.last_text


def kept_at(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    return path


async def content_of(*arguments):
    return await asyncio.to_thread(read_start, await fetch(*arguments))


@pytest.fixture
def settings(chat):
    return TelegramSettings(bot_token=TOKEN, api_url=chat.url)


@pytest.mark.parametrize("folder", [TOKEN, TOKEN.replace(":", "~")])
async def test_a_file_that_is_too_large_or_on_another_machine(chat, settings, tmp_path, folder):
    file = kept_at(tmp_path / folder / "documents/file_1.txt", b"12345")
    assert await content_of(settings, str(file), 5) == b"12345"
    with pytest.raises(UnreadableFile, match="TOO_LARGE"):
        await fetch(settings, str(file), 4)

    elsewhere = str(file.with_name(chat.host_file("a.txt", b"proxied")[0]))
    assert await content_of(settings, elsewhere, 1000) == b"proxied"
    chat.serves_files = False
    with pytest.raises(Undeliverable, match=r"1000.\[token\]/documents/F\d+ cannot be read \(No such file"):
        await fetch(settings, elsewhere, 1000)


async def test_nothing_outside_the_bots_folder_is_read(chat, settings, tmp_path):
    chat.serves_files = False
    private = kept_at(tmp_path / "other/notes/private.txt", b"private")
    own = kept_at(tmp_path / "server" / TOKEN / "documents/file_1.txt", b"").parent
    (own / "link").symlink_to(private)
    (own.parent / "linked").symlink_to(private.parent)
    (tmp_path / TOKEN).symlink_to(private.parent.parent)
    os.mkfifo(own / "pipe")
    for path in (
        private,
        kept_at(tmp_path / "server/2000:other/documents/file_1.txt", b"another bot's"),
        own / "../../../other/notes/private.txt",
        own.parent / ".." / kept_at(tmp_path / "server/tqueue.binlog", b"the server's").name,
        own / "link",
        own.parent / "linked/private.txt",
        tmp_path / TOKEN / "notes/private.txt",
        own / "pipe",
        own / "a\0b",
    ):
        with pytest.raises(Undeliverable):
            await fetch(settings, str(path), 1000)


async def test_the_official_server_cannot_name_a_file_on_disk(chat, settings, tmp_path, monkeypatch):
    monkeypatch.setattr("mercury_bot.channels.telegram.config.OFFICIAL_API", chat.url)
    file = kept_at(tmp_path / TOKEN / "documents" / chat.host_file("a.txt", b"downloaded")[0], b"on disk")
    assert await content_of(settings, str(file), 1000) == b"downloaded"
