"""A client of the HTTP surface, which holds it to the wire format."""

import json
import re
from dataclasses import dataclass

import aiohttp

FRAME = re.compile(r"event: (\w+)\ndata: ([^\n\r]+)\n\n")


class Stream:
    def __init__(self, response):
        self.response = response
        self.events = []
        self.comments = []

    async def next(self):
        """The next event's name, or None at the end."""
        while frame := (await self.response.content.readuntil(b"\n\n")).decode():
            if frame.startswith(":"):
                self.comments.append(frame[1:].strip())
                continue
            name, data = FRAME.fullmatch(frame).groups()
            self.events.append((name, json.loads(data)))
            return name
        return None

    async def until(self, wanted):
        while (name := await self.next()) != wanted:
            assert name, f"no {wanted} in {self.events}"
        return self

    async def rest(self):
        await self.until(None)
        assert [name for name in self.names if name in ("final", "error")] == self.names[-1:]
        return self

    def leave(self):
        self.response.close()

    def of(self, name):
        return [data for each, data in self.events if each == name]

    @property
    def names(self):
        return [name for name, _ in self.events]

    @property
    def streamed(self):
        return "".join(data["chunk"] for data in self.of("text"))

    @property
    def final(self):
        assert self.names[-1] == "final", self.events
        return self.events[-1][1]["text"]

    @property
    def error(self):
        assert self.names[-1] == "error", self.events
        return self.events[-1][1]["message"]


@dataclass
class Reply:
    status: int
    headers: object
    json: object

    def __getitem__(self, key):
        return self.json[key]

    @property
    def refusal(self):
        assert self.json["ok"] is False
        return self.status, self.json["error"]


@dataclass
class Api:
    session: aiohttp.ClientSession
    url: str
    token: str | None

    def request(self, method, path, headers=None, **options):
        auth = {"Authorization": f"Bearer {self.token}"} if self.token else {}
        return self.session.request(method, self.url + path, headers=auth | (headers or {}), **options)

    async def call(self, method, path, body=None, **options):
        async with self.request(method, path, json=body, **options) as response:
            text = await response.text()
            is_json = response.content_type == "application/json"
            return Reply(response.status, response.headers, json.loads(text) if is_json else text)

    async def get(self, route, /, **params):
        return await self.call("GET", route, params=params)

    async def start(self, text=None, conversation="c", headers=None, **flags):
        body = {"text": text, "conversationId": conversation, **flags}
        response = await self.request("POST", "/turn", headers, json=body)
        assert response.status == 200, await response.text()
        return Stream(response)

    async def say(self, *args, **options):
        return await (await self.start(*args, **options)).rest()

    async def transcript(self, conversation="c"):
        messages = (await self.get("/conversation", id=conversation))["messages"]
        return [
            (m["role"], m["content"], *(["interrupted"] if m.get("interrupted") else [])) for m in messages
        ]
