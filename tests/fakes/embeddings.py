"""An OpenAI-compatible embeddings server. A text's vector is the sum of its words' random directions."""

import asyncio
import re
import zlib
from contextlib import asynccontextmanager
from functools import cache

import numpy as np
from aiohttp import web
from aiohttp.test_utils import TestServer

IGNORED = {"a", "an", "and", "at", "i", "in", "is", "my", "of", "on", "s", "the", "to", "what"}


@cache
def _direction(word, dimension):
    return np.random.default_rng(zlib.crc32(word.encode())).standard_normal(dimension)


class FakeEmbeddings:
    def __init__(self, dimension=384):
        self.url = ""
        """The base URL, ending in /v1."""
        self.dimension = dimension
        self.synonyms = {}
        """Lower-case words, each with the word whose meaning it has."""
        self.seed = ""
        """Another seed is another model."""
        self.shared = 0.0
        """The similarity of unrelated texts."""
        self.status = 200
        self.answering = asyncio.Event()
        """Clear it to hold every request."""
        self.answering.set()
        self.texts = []
        self.requests = []
        self.keys = set()

    def app(self):
        app = web.Application()
        app.router.add_post("/v1/embeddings", self._embed)
        return app

    def vector(self, text):
        words = [word for word in re.findall(r"\w+", text.lower()) if word not in IGNORED] or ["nothing"]
        own = sum(_direction(self.seed + self.synonyms.get(word, word), self.dimension) for word in words)
        common = _direction("", self.dimension)
        own, common = own / np.linalg.norm(own), common / np.linalg.norm(common)
        return (1 - self.shared) ** 0.5 * own + self.shared**0.5 * common

    async def _embed(self, request):
        body = await request.json()
        texts = [body["input"]] if isinstance(body["input"], str) else body["input"]
        self.texts += texts
        self.requests.append(texts)
        self.keys.add(request.headers.get("Authorization"))
        await self.answering.wait()
        if self.status != 200 or not all(texts):
            message = f"Cannot embed {texts} for {request.headers.get('Authorization')}"
            status = 400 if self.status == 200 else self.status
            return web.json_response({"error": {"message": message}}, status=status)
        data = [
            {"object": "embedding", "index": index, "embedding": self.vector(text).tolist()}
            for index, text in enumerate(texts)
        ]
        return web.json_response({"object": "list", "model": body["model"], "data": data})


@asynccontextmanager
async def embeddings_server(dimension=384):
    fake = FakeEmbeddings(dimension)
    async with TestServer(fake.app()) as server:
        fake.url = str(server.make_url("/v1"))
        try:
            yield fake
        finally:
            fake.answering.set()
