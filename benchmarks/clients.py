"""People at Mercury's HTTP API."""

import json
import time
from collections.abc import Callable
from typing import Any, NamedTuple

import aiohttp
from scripted_model import is_whole


class Timing(NamedTuple):
    """In seconds from the request."""

    first_token: float
    whole: float


class CutShort(Exception):
    """An answer did not arrive whole."""


def connect(url: str) -> aiohttp.ClientSession:
    return aiohttp.ClientSession(url, connector=aiohttp.TCPConnector(limit=0), raise_for_status=True)


class Person:
    def __init__(self, session: aiohttp.ClientSession, number: int) -> None:
        self.number = number
        self._session = session
        self._headers = {"Authorization": f"Bearer token{number}"}

    async def ask(self, conversation: str, text: str, streaming: Callable[[], None] = lambda: None) -> Timing:
        body, started = {"text": text, "conversationId": conversation}, time.perf_counter()
        async with self._session.post("/turn", json=body, headers=self._headers) as response:
            await response.content.readuntil(b"event: text\n")
            first_token = time.perf_counter() - started
            streaming()
            _, is_final, final = (await response.content.read()).rpartition(b"event: final\ndata: ")
        if not (is_final and is_whole(json.loads(final)["text"])):
            raise CutShort
        return Timing(first_token, time.perf_counter() - started)

    async def end_session(self, conversation: str) -> None:
        body = {"text": "/new", "conversationId": conversation}
        async with self._session.post("/turn", json=body, headers=self._headers) as response:
            await response.read()

    async def save(self, fact: str) -> None:
        body = {"text": fact, "keepBoth": True}
        async with self._session.post("/memory/facts", json=body, headers=self._headers) as response:
            await response.read()

    async def search_messages(self, query: str) -> dict[str, Any]:
        route, parameters = "/conversations/search", {"q": query}
        async with self._session.get(route, params=parameters, headers=self._headers) as response:
            return await response.json()
