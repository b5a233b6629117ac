"""The knowledge connector for a Slack export, as a zip file or unpacked. Only public channels are read."""

import asyncio
import hashlib
import json
import re
import zipfile
from collections import defaultdict
from collections.abc import AsyncGenerator, Generator, Iterator
from contextlib import contextmanager, suppress
from importlib.resources.abc import Traversable
from itertools import groupby
from pathlib import Path
from typing import Any

from mercury_bot.channel import N_, Connector, SourceDocument, SyncRequest, UserError

from ..chat.channel_source import day_of, transcript
from ..chat.platform import Post
from .content import Payload, files_in, text_of
from .directory import ID, name_of
from .events import moment_of
from .history import WITH_CONTENT

CHANNELS, USERS = "channels.json", "users.json"
MOST_FILE_BYTES = 200 * 2**20
_DAY_FILE = re.compile(r"\d{4}-\d\d-\d\d\.json")
_DAMAGE = (
    ValueError,
    LookupError,
    TypeError,
    AttributeError,
    OverflowError,
    RecursionError,
    zipfile.BadZipFile,
)


@contextmanager
def _opened(address: str) -> Iterator[Traversable | None]:
    """Yields the export's folder. An export that was zipped again is one folder further down."""
    if Path(address).expanduser().is_dir():
        yield next(filter(_is_an_export, [Path(address).expanduser()]), None)
        return
    # Slack writes names in UTF-8, but does not always mark them so.
    with zipfile.ZipFile(Path(address).expanduser(), metadata_encoding="utf-8") as archive:
        top = zipfile.Path(archive)
        yield next(filter(_is_an_export, (top, *filter(zipfile.Path.is_dir, top.iterdir()))), None)


def _is_an_export(folder: Traversable) -> bool:
    return (folder / CHANNELS).is_file() and (folder / USERS).is_file()


def _accepts(address: str) -> bool:
    with suppress(OSError, ValueError, zipfile.BadZipFile), _opened(address) as folder:
        return folder is not None
    return False


async def _documents(request: SyncRequest) -> AsyncGenerator[SourceDocument, None]:
    channels = _channels(request)
    while (days := await asyncio.to_thread(next, channels, None)) is not None:
        for day in days:
            yield day


def _channels(request: SyncRequest) -> Generator[list[SourceDocument], None, None]:
    try:
        with _opened(request.address) as folder:
            if not folder:
                raise UserError(N_("That is no longer a Slack export."))
            channels = _read(folder / CHANNELS)
            names = {f"@{each['id']}": f"@{name_of(each)}" for each in _read(folder / USERS)}
            names |= {f"#{each['id']}": f"#{each['name']}" for each in channels}
            present = {each.name: each for each in folder.iterdir() if each.is_dir()}
            for channel in channels:
                if channel["name"] in present and not channel.get("is_private"):
                    yield list(_days(present[channel["name"]], channel, names))
    except _DAMAGE:
        raise _damaged(Path(request.address).name) from None


def _days(folder: Traversable, channel: Payload, names: dict[str, str]) -> Iterator[SourceDocument]:
    """A reply is filed under the day on which its thread began, so the whole channel is read first."""
    threads: defaultdict[str, list[Post]] = defaultdict(list)
    for file in sorted(
        (each for each in folder.iterdir() if _DAY_FILE.fullmatch(each.name)), key=lambda e: e.name
    ):
        try:
            for message in _read(file):
                post = _post(message, channel["id"], names)
                if message.get("subtype") in WITH_CONTENT and (post.text or post.files):
                    threads[message.get("thread_ts") or message["ts"]].append(post)
        except _DAMAGE:
            yield SourceDocument.of(f"{folder.name}/{file.name}", "", _damaged(file.name))
    ordered = sorted((sorted(posts, key=lambda e: e.at) for posts in threads.values()), key=lambda e: e[0].at)
    for day, of_the_day in groupby(ordered, lambda posts: day_of(posts[0])):
        split = [(posts[0], posts[1:]) for posts in of_the_day]
        details = {"title": f"#{folder.name}, {day}", "url": split[0][0].link, "format": ".md"}
        version = hashlib.blake2b(content := transcript(split), digest_size=16).hexdigest()
        yield SourceDocument.of(f"{folder.name}/{day}.json", version, content, **details)


def _post(message: Payload, channel: str, names: dict[str, str]) -> Post:
    ts, profile = message["ts"], message.get("user_profile") or {}
    speaker = (
        names.get(f"@{message.get('user')}")
        or name_of({"profile": profile})
        or message.get("username")
        or "app"
    )
    text = ID.sub(lambda found: names.get(found[0], found[0]), text_of(message))
    # An export does not name its workspace. Slack sends a signed-in reader on to the right one.
    link = f"https://slack.com/archives/{channel}/p{ts.replace('.', '')}"
    return Post(ts, "", moment_of(ts), speaker, text, link, files=files_in(message))


def _read(file: Traversable) -> Any:
    with file.open("rb") as opened:
        return json.loads(opened.read(MOST_FILE_BYTES))


def _damaged(name: str) -> UserError:
    return UserError(N_("“{name}” seems to be damaged, and I could not open it."), name=name)


CONNECTOR = Connector("slack-export", _accepts, _documents, is_scheduled=False)
