"""People who keep talking, saving and searching whatever happens, and remember what was acknowledged."""

import asyncio
import itertools
import random
import re
import time
from collections import Counter
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any

import aiohttp

from tests.client import Api, Stream
from tests.fakes.chat.telegram import FakeTelegram

PEOPLE = [f"person{number}" for number in range(8)]
CHATS = [f"user{number}" for number in range(4)]
PATIENCE_SECONDS = 30
WAIT_NOTICE = "as soon as I can"


class Told(Exception):
    """Mercury said what was wrong."""


@dataclass
class Tally:
    acknowledged: int = 0
    told: Counter[str] = field(default_factory=Counter)
    unclear: Counter[str] = field(default_factory=Counter)
    cut_off: int = 0
    slowest: float = 0


class Crowd:
    def __init__(
        self, session: aiohttp.ClientSession, chat: FakeTelegram, urls: Callable[[], list[str]]
    ) -> None:
        """`urls` are those of the servers that a load balancer would use now."""
        self.tally = Tally()
        self.last_trouble = 0.0
        self._session, self._chat, self._urls = session, chat, urls
        self._numbers = itertools.count(1000)
        self._said: dict[str, set[str]] = {name: set() for name in PEOPLE}
        self._saved: dict[str, set[str]] = {name: set() for name in PEOPLE}
        self.written: dict[str, list[str]] = {name: [] for name in CHATS}

    async def run(self) -> None:
        await asyncio.gather(*map(self._use_the_web, PEOPLE), *map(self._write_in_a_chat, CHATS))

    async def chats_are_answered(self) -> None:
        """Each has as many replies as it has sent by now, be they answers or apologies."""
        sent = {name: len(texts) for name, texts in self.written.items()}
        await self._chat.until(lambda: all(len(self.replies(name)) >= count for name, count in sent.items()))

    def replies(self, chat: str) -> list[str]:
        return [text for text in self._chat.texts(chat) if WAIT_NOTICE not in text]

    def answered_out_of_order(self) -> int:
        answered = ([int(n) for n in re.findall(r"re m(\d+)", str(self.replies(name)))] for name in CHATS)
        return sum(a > b for numbers in answered for a, b in itertools.pairwise(numbers))

    def answered_twice(self) -> int:
        counts = Counter(re.findall(r"re m\d+", str(list(map(self.replies, CHATS)))))
        return counts.total() - len(counts)

    async def lost_on_the_web(self) -> int:
        lost = 0
        for name in PEOPLE:
            api = Api(self._session, self._urls()[0], name)
            # The talk goes on meanwhile, so only what is acknowledged by now can be expected.
            was_said, was_saved = set(self._said[name]), set(self._saved[name])
            said = await _all_pages(api, "/conversation", "messages", id="c")
            saved = await _all_pages(api, "/memory/scroll", "points", collection="semantic_facts")
            lost += len(was_said - {each["content"] for each in said})
            lost += len(was_saved - {each["payload"]["value"] for each in saved})
        return lost

    async def _use_the_web(self, name: str) -> None:
        for act in itertools.cycle((self._talk, self._save, self._talk, self._search)):
            await asyncio.sleep(random.uniform(0, 0.3))
            if urls := self._urls():
                url = random.choice(urls)
                await self._count(self._through_the_balancer(url, act(Api(self._session, url, name))))

    async def _through_the_balancer(self, url: str, act: Awaitable[None]) -> None:
        """It drops the connections to a server that it has taken out."""
        request = asyncio.ensure_future(act)
        try:
            while not (await asyncio.wait([request], timeout=1))[0]:
                if url not in self._urls():
                    raise aiohttp.ServerDisconnectedError
            request.result()
        finally:
            request.cancel()

    async def _write_in_a_chat(self, name: str) -> None:
        while True:
            await asyncio.sleep(random.uniform(1, 4))
            self.written[name].append(text := f"m{next(self._numbers)}")
            await self._chat.write(name, text)

    async def _count(self, act: Awaitable[None]) -> None:
        began, has_failed = time.monotonic(), True
        try:
            await asyncio.wait_for(act, PATIENCE_SECONDS)
            has_failed = False
        except Told as told:
            is_clear = not re.search("internal error|went wrong", str(told))
            (self.tally.told if is_clear else self.tally.unclear)[str(told)] += 1
        except TimeoutError:
            self.tally.unclear["no reply"] += 1
        except aiohttp.ClientError:
            self.tally.cut_off += 1
        self.tally.slowest = max(self.tally.slowest, time.monotonic() - began)
        if has_failed:
            self.last_trouble = time.monotonic()

    async def _talk(self, api: Api) -> None:
        text = f"m{next(self._numbers)}"
        async with api.request("POST", "/turn", json={"text": text, "conversationId": "c"}) as response:
            if response.status != 200:
                raise Told((await response.json())["error"])
            stream = Stream(response)
            while event := await stream.next():
                if event == "text":  # the first word of an answer vouches for the question
                    self._acknowledge(self._said[api.token], text)
        if stream.names[-1:] == ["error"]:
            raise Told(stream.error)
        self._acknowledge(self._said[api.token], stream.final)

    async def _save(self, api: Api) -> None:
        number = next(self._numbers)
        reply = await api.call(
            "POST", "/memory/facts", {"text": (text := f"Crate k{number} holds part p{number}")}
        )
        if reply.status != 201:
            raise Told(reply["error"])
        self._acknowledge(self._saved[api.token], text)

    async def _search(self, api: Api) -> None:
        reply = await api.get("/memory/search", q="which crate holds the part")
        if reply.status != 200:
            raise Told(reply["error"])

    def _acknowledge(self, held: set[str], text: str) -> None:
        self.tally.acknowledged += text not in held
        held.add(text)


async def _all_pages(api: Api, route: str, key: str, **params: str) -> list[Any]:
    rows, onward = [], {}
    while True:
        reply = await api.get(route, limit=200, **params, **onward)
        rows += reply[key]
        if not reply.json.get("nextOffset"):
            return rows
        onward = {"offset": reply["nextOffset"]}
