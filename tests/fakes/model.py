"""A scripted model server that speaks the OpenAI, Anthropic and Ollama APIs, and is as strict as they are."""

import asyncio
import json
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field

from aiohttp import web

from tests.fakes import dialects, vendors
from tests.fakes.responses import Responses
from tests.fakes.steps import Cut, Fail, Gate

ROUTES = {
    "/v1/chat/completions": vendors.serving,
    "/v1/responses": lambda _: Responses,
    "/v1/messages": lambda _: dialects.Anthropic,
    "/api/chat": lambda _: dialects.Ollama,
}
SIDE_QUESTIONS = ("You label messages", "You keep notes up to date", "Say whom the last message is for")


def _failure(dialect, fail):
    body = {"error": fail.body} if fail.body else dialect.error(fail.message)
    return web.json_response(body, status=fail.status, headers=fail.headers)


@dataclass
class FakeModel:
    url: str = ""
    requests: list = field(default_factory=list)
    rejections: list = field(default_factory=list)
    """Why requests broke a vendor's rule. A test fails if any is left."""
    refuses: object = staticmethod(lambda _request, _body: None)
    """A function that gives a `Fail` for the requests that this server does not take."""
    refusals: list = field(default_factory=list)
    """Those, and a vendor's own that a client could not foresee."""
    aliases: dict = field(default_factory=dict)
    """The model behind a name, as at a gateway. Its name selects the rules in `vendors.py`."""
    is_verified: bool = False
    issued: dict = field(default_factory=dict)
    replies: deque = field(default_factory=deque)
    otherwise: object = ("ok",)
    """The reply once the script has run out: steps, or a function from the request to steps."""
    summary: object = ("SUMMARY",)
    summaries: list = field(default_factory=list)
    notes: deque = field(default_factory=deque)
    """The replies to requests for a handoff note."""
    note_requests: list = field(default_factory=list)
    side_answers: deque = field(default_factory=deque)
    """The replies to the narrow questions that a small model is asked."""
    episodes: list = field(default_factory=list)
    window_chars: int | None = None
    capabilities: tuple = ("completion", "tools")
    context_tokens: int | None = None
    parameters: int | None = None
    """The model's size, which llama.cpp and Ollama report."""
    on_listing: Callable = lambda: None
    last_http: web.Request | None = None
    aborted: asyncio.Event = field(default_factory=asyncio.Event)

    def script(self, *replies):
        """Each reply is one step or a list of them; a string is a delta of text."""
        self.replies.extend(reply if isinstance(reply, list) else [reply] for reply in replies)

    @property
    def last(self):
        return self.requests[-1]

    @property
    def last_text(self):
        return json.dumps(self.last, ensure_ascii=False)

    @property
    def last_system(self):
        return self.last["messages"][0]["content"]

    @property
    def last_chat(self):
        """The last request's messages after the system prompt."""
        return [message for message in self.last["messages"] if message["role"] != "system"]

    def app(self):
        app = web.Application(client_max_size=2**26)
        for path, dialect_for in ROUTES.items():
            app.router.add_post(path, self._handler(dialect_for))
        app.router.add_get("/v1/models", self._list)
        app.router.add_get("/v1/models/{name}", self._describe)
        app.router.add_post("/api/show", self._show)
        return app

    def _handler(self, dialect_for):
        async def chat(request):
            body, self.last_http = json.loads((await request.read()).decode()), request
            name = self.aliases.get(body.get("model"), body.get("model", ""))
            dialect = dialect_for(name)(self, name, body, request.headers)
            if refusal := self.refuses(request, body) or (
                dialect.advice() and Fail(dialect.advice_status, dialect.advice())
            ):
                self.refusals.append(refusal.message)
                return _failure(dialect, refusal)
            if problem := dialect.problem():
                self.rejections.append(problem)
                return _failure(dialect, Fail(400, problem))
            if (
                self.window_chars
                and len(json.dumps(body.get("messages") or body["input"])) > self.window_chars
            ):
                return _failure(dialect, Fail(400, dialect.overflow))
            steps = self._next_reply(body)
            if steps and isinstance(fail := steps[0], Fail) and fail.status != 200:
                return _failure(dialect, fail)
            response = web.StreamResponse(headers={"Content-Type": dialect.content_type})
            await response.prepare(request)
            try:
                await self._play(steps, dialect, request, response)
            except (asyncio.CancelledError, ConnectionError):
                self.aborted.set()
                raise
            return response

        return chat

    def _next_reply(self, body):
        system = json.dumps(body.get("system") or body.get("instructions") or body["messages"][0])
        if "running summary" in system:
            self.summaries.append(body)
            return self.summary
        if "handoff note that" in system:
            self.note_requests.append(body)
            reply = self.notes.popleft() if self.notes else "NOTE"
            return reply if isinstance(reply, list) else [reply]
        if any(each in system for each in SIDE_QUESTIONS):
            reply = self.side_answers.popleft() if self.side_answers else "mood"
            return [reply]
        if "the episodic summary" in system:
            self.episodes.append(body)
            return ["EPISODE"]
        self.requests.append(body)
        if self.replies:
            return self.replies.popleft()
        return self.otherwise(body) if callable(self.otherwise) else self.otherwise

    async def _play(self, steps, speaker, request, response):
        await response.write(speaker.start().encode())
        for step in steps:
            if isinstance(step, Gate):
                step.reached.set()
                await step.opened.wait()
            elif isinstance(step, Cut):
                if step.abruptly:
                    request.transport.close()
                return
            else:
                await response.write(speaker.say(step).encode())
        await response.write(speaker.finish().encode())

    async def _list(self, _request):
        self.on_listing()
        meta = (
            {"meta": {"n_params": self.parameters, "n_ctx": self.context_tokens}} if self.parameters else {}
        )
        return web.json_response({"object": "list", "data": [{"id": "fake", "object": "model", **meta}]})

    async def _describe(self, request):
        if request.match_info["name"] == "undescribed":
            raise web.HTTPNotFound
        thinking = {"supported": True, "types": {"adaptive": {"supported": True}}}
        effort = {"supported": True, "low": {"supported": True}, "max": {"supported": False}}
        limits = {"max_input_tokens": 1_000_000, "max_tokens": 8192}
        return web.json_response(
            {
                "id": request.match_info["name"],
                "capabilities": {"thinking": thinking, "effort": effort},
                **limits,
            }
        )

    async def _show(self, request):
        if (await request.json())["model"] != "fake":
            return web.json_response({"error": "model not found"}, status=404)
        info = {"general.architecture": "llama", "llama.context_length": 131072}
        info |= {"general.parameter_count": self.parameters} if self.parameters else {}
        return web.json_response({"capabilities": self.capabilities, "model_info": info})
