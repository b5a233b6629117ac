"""What the three fake platforms share: people write, and the bot's messages can be watched."""

import asyncio
import itertools
import mimetypes
import re
import time
from collections import Counter, defaultdict
from dataclasses import dataclass, field

from aiohttp import web
from markdown_it import MarkdownIt

USERS = {"ann": 11, "ben": 12, "stranger": 13} | {f"user{number}": 100 + number for number in range(20)}
TEAM = [name for name in USERS if name != "stranger"]
# Most tests send messages faster than a person would, and count the replies.
UNGATHERED = {"MERCURY_CHAT_GATHER_SECONDS": "0", "MERCURY_CHAT_WELCOME": "false"}
MENTION = re.compile(r"@\{(\w+)\}")
"""In a text that a test writes, `@{ben}` is a real mention."""
MARKDOWN = MarkdownIt().enable("strikethrough")


def shown(markdown):
    """The text that a reader sees."""
    tokens = (token for block in MARKDOWN.parse(markdown) for token in (*(block.children or [block]), None))
    text = "".join("\n" if not token or token.type == "softbreak" else token.content for token in tokens)
    return "\n".join(filter(None, text.replace("\u200b", "").splitlines()))


def links_in(markdown):
    tokens = (token for block in MARKDOWN.parse(markdown) for token in block.children or ())
    return tuple(token.attrs["href"] for token in tokens if token.type == "link_open")


@dataclass
class Posted:
    """`where` is a user's name, or `room`, `ops` (which is private) or `outside`, with any `/THREAD`."""

    id: str
    where: str
    markup: str = ""
    text: str = ""
    buttons: dict = field(default_factory=dict)
    only_for: str | None = None
    is_streaming: bool = False
    is_plain: bool = False
    pings: frozenset = frozenset()
    links: tuple = ()


@dataclass
class Uploaded:
    where: str
    name: str
    content: bytes
    only_for: str | None = None

    @property
    def text(self):
        return self.content.decode()


class Refused(Exception):
    """`kind` is one of: slow_down, down, blocked, gone, markup."""

    def __init__(self, kind, seconds=0):
        self.kind, self.seconds = kind, seconds


class FakePlatform:
    largest_file = 0

    def __init__(self):
        self.url = ""
        self.posts = []
        self.files = []
        self.shared = {}
        """What people attached, by id: the content, or a response to give in its place."""
        self.drafts = []
        self.busy = []
        self.violations = []
        self.calls = Counter()
        self.faults = defaultdict(list)
        """By action (send, edit, upload, history, members): what the next calls meet. None passes."""
        self.blocked = set()
        self.members = {"room": set(TEAM), "ops": {"ann"}, "outside": set(USERS)}
        self.may_ping = set()
        self.rejects_markup = False
        self.barred_until = {}
        self.numbers = itertools.count(1)
        self._changed = asyncio.Event()

    def changed(self):
        self._changed.set()
        self._changed = asyncio.Event()

    async def until(self, condition):
        while not (result := condition()):
            await self._changed.wait()
        return result

    async def unanswered(self):
        """The events in Mercury's inbox, which `connect` supplies. A preview looks like a finished reply."""
        return set()

    def now(self, ago=0):
        return time.time() - ago

    def top_of(self, room):
        """Where to write a message that is in no thread, and to look for its answer."""
        return room

    def pinged(self, user_ids):
        names = frozenset(name for name, number in USERS.items() if str(number) in user_ids)
        self.require(len(names) == len(set(user_ids)) and names <= self.may_ping, "someone was pinged")
        return names

    def seen(self, where):
        return [post for post in self.posts if post.where == where and not post.only_for]

    def texts(self, where):
        return [post.text for post in self.seen(where)]

    async def hears(self, where, words):
        """The first finished message there that holds `words`."""
        return await self.until(
            lambda: next((p for p in self.seen(where) if words in p.text and not p.is_streaming), None)
        )

    async def whispered(self, user, words):
        """A message that only `user` can see, however the platform does that."""
        return await self.until(
            lambda: next((p for p in self.posts if user in (p.only_for, p.where) and words in p.text), None)
        )

    async def gets_file(self, user):
        """The first file that only `user` can see."""
        return await self.until(
            lambda: next((f for f in self.files if user in (f.only_for, f.where.partition("/")[0])), None)
        )

    def host_file(self, name, content):
        """Its id, media type and size."""
        self.shared[file_id := f"F{next(self.numbers)}"] = content
        media_type = mimetypes.types_map.get("." + name.rpartition(".")[2], "application/octet-stream")
        return file_id, media_type, len(content) if isinstance(content, bytes) else 1

    def serve_file(self, request):
        self.calls["download"] += 1
        content = self.shared[request.match_info["file"]]
        return web.Response(body=content) if isinstance(content, bytes) else content

    def keep_file(self, where, name, content, only_for=None):
        self.require(name and 0 < len(content) <= self.largest_file, "a file is nameless, empty or too large")
        self.files.append(Uploaded(where, name, content, only_for))
        self.changed()

    def require(self, condition, rule):
        if not condition:
            self.violations.append(rule)
            self.changed()
            raise web.HTTPBadRequest(text=rule)

    def attempt(self, action, where, has_markup=False):
        self.calls[action] += 1
        now = asyncio.get_running_loop().time()
        self.require(now >= self.barred_until.get(where, 0), "a call came before Retry-After had passed")
        fault = self.faults[action].pop(0) if self.faults[action] else None
        if where in self.blocked:
            fault = Refused("blocked")
        if has_markup and self.rejects_markup:
            fault = Refused("markup")
        if fault and fault.kind == "slow_down":
            self.barred_until[where] = now + fault.seconds - 0.1
        self.changed()
        if fault:
            raise fault

    def find(self, message_id):
        for post in self.posts:
            if post.id == str(message_id):
                return post
        raise Refused("gone")

    def put(self, post, **content):
        vars(post).update(content)
        if not any(post is each for each in self.posts):
            self.posts.append(post)
        self.changed()
        return post

    def remove(self, message_id):
        self.posts.remove(self.find(message_id))
        self.changed()
