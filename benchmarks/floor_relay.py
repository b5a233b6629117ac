"""The least that a durable turn can cost: a bare aiohttp relay with two synced SQLite inserts."""

import json
import os
import sqlite3
from collections.abc import AsyncIterator
from pathlib import Path

import aiohttp
from aiohttp import web
from launch import listen

SESSION = web.AppKey("session", aiohttp.ClientSession)
DATABASE = web.AppKey("database", sqlite3.Connection)


async def resources(app: web.Application) -> AsyncIterator[None]:
    database = app[DATABASE] = sqlite3.connect(
        Path(os.environ["MERCURY_HOME"]) / "floor.db", isolation_level=None
    )
    database.executescript(
        "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; CREATE TABLE messages (content)"
    )
    async with aiohttp.ClientSession() as app[SESSION]:
        yield


async def turn(request: web.Request) -> web.StreamResponse:
    text, database = (await request.json())["text"], request.app[DATABASE]
    database.execute("INSERT INTO messages VALUES (?)", [text])
    response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
    await response.prepare(request)
    chunks = []
    body = {"model": "mock", "stream": True, "messages": [{"role": "user", "content": text}]}
    async with request.app[SESSION].post(
        f"{os.environ['OPENAI_BASE_URL']}/chat/completions", json=body
    ) as model:
        async for line in model.content:
            if line.startswith(b"data: {") and (
                chunk := json.loads(line[6:])["choices"][0]["delta"].get("content")
            ):
                chunks.append(chunk)
                await response.write(f"event: text\ndata: {json.dumps({'chunk': chunk})}\n\n".encode())
    database.execute("INSERT INTO messages VALUES (?)", [answer := "".join(chunks)])
    await response.write(f"event: final\ndata: {json.dumps({'text': answer})}\n\n".encode())
    return response


if __name__ == "__main__":
    app = web.Application()
    app.cleanup_ctx.append(resources)
    app.router.add_post("/turn", turn)
    listen(app)
