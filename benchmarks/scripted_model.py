"""An OpenAI-compatible server that streams 50 deltas with no delay."""

import json

from aiohttp import web
from launch import listen

DELTAS = 50
ANSWER = "".join(f"word{number} " for number in range(DELTAS))


def frame(delta: dict[str, str], finish_reason: str | None = None) -> bytes:
    choice = {"index": 0, "delta": delta, "finish_reason": finish_reason}
    chunk = {"id": "1", "object": "chat.completion.chunk", "created": 1, "model": "mock", "choices": [choice]}
    return f"data: {json.dumps(chunk)}\n\n".encode()


FRAMES = [
    *(frame({"content": f"{word} "}) for word in ANSWER.split()),
    frame({}, "stop"),
    b"data: [DONE]\n\n",
]


async def complete(request: web.Request) -> web.StreamResponse:
    await request.read()
    response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
    await response.prepare(request)
    for each in FRAMES:
        await response.write(each)
    return response


if __name__ == "__main__":
    app = web.Application()
    app.router.add_post("/v1/chat/completions", complete)
    listen(app)
