"""Three people do random things. Each has a secret, which they put in all that they write."""

import itertools
import json
import re

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from mercury_bot.plugins import OAuth, Plugin, tool
from tests.fakes.steps import Call

NAMES = ["alice", "bob", "carol"]
READS = [
    *("/me", "/conversations", "/conversation?id=a", "/conversation?id=b", "/confirmations", "/tool-log"),
    *(
        "/manifest",
        "/accounts",
        "/sites",
        "/export",
        "/memory/search?q=secret",
        "/memory/record?id=doc:pending",
        "/conversations/search?q=secret",
        "/wiki/list",
        "/wiki/grep?pattern=.",
        "/wiki/read?path=personal/notes/n.md",
    ),
]
DEEDS = [
    *(
        "say",
        "name",
        "title",
        "write",
        "search",
        "stage",
        "fetch",
        "sign_in",
        "ask_for_code",
        "resume",
        "delete",
    ),
    *("paste_secret", "mention_secret", "confirm_token", "confirm_id", "escape", "read"),
    *("remember", "recall"),
]
homes = itertools.count()


@tool(label="Reading mail")
async def mail(context):
    """Mail."""


class World:
    def __init__(self, app, model, home):
        self.app, self.model, self.home = app, model, home
        self.keys = []  # every token, link code and login URL so far
        self.ids = []
        self.claimed = set()

    async def do(self, name, deed, conversation, pick):
        person, secret = getattr(self.app, name), f"secret-of-{name}"
        asked, keys_before = len(self.model.requests), list(self.keys)
        key = self.keys[pick % len(self.keys)] if self.keys else "none"
        seen = await self.act(person, secret, deed, conversation, key, pick)
        seen = json.dumps([seen, self.model.requests[asked:]])
        assert set(re.findall(r"secret-of-\w+", seen)) <= {secret}
        assert [key for key in keys_before if key in seen] == []
        if deed in ("search", "recall", "read"):
            assert secret in seen
        sent = json.dumps(self.model.requests[asked:] + self.model.summaries)
        assert [key for key in self.keys if key in sent] == []

    async def act(self, person, secret, deed, conversation, key, pick):
        async def turn(text, *calls, **flags):
            self.model.replies.clear()
            self.model.script(*([list(calls)] if calls else []))
            stream = await person.say(text, conversation, **flags)
            self.keys += [
                choice["token"] for pending in stream.of("pending") for choice in pending["choices"]
            ]
            self.keys += [login["url"] for login in stream.of("login")]
            return stream.events

        match deed:
            case "say":
                return await turn(secret)
            case "remember":
                return await turn(f"{'pin this' if pick % 2 else 'remember'}: {secret} {pick}")
            case "recall":
                searches = (Call(name, query="secret") for name in ("recall", "recall_verbatim"))
                return await turn("secret", *searches, Call("recall", read=f"seq:{pick % 3}"))
            case "name":
                return await turn(f"/name {secret}")
            case "title":
                return (
                    await person.call("PATCH", f"/conversation?id={conversation}", {"title": secret})
                ).json
            case "write":
                return await turn("note", Call("write_file", path="personal/notes/n.md", content=secret))
            case "search":
                return await turn(
                    "find", Call("grep", pattern="secret"), Call("read_file", path="personal/notes/n.md")
                )
            case "stage":
                events = await turn(
                    "rule", Call("write_file", path="personal/notes/AGENTS.md", content=secret)
                )
                self.ids += [pending["id"] for pending in (await person.get("/confirmations"))["pending"]]
                return events
            case "fetch":
                return await turn("read", Call("web_fetch", url=f"{self.model.url}/v1/models?{secret}"))
            case "sign_in":
                return await turn("mail", Call("mail"))
            case "ask_for_code":
                self.keys.append((await person.call("POST", "/link"))["code"])
            case "resume":
                return await turn(None, resume=True)
            case "delete":
                return (await person.call("DELETE", f"/conversation?id={conversation}")).json
            case "paste_secret" if (secret, key) not in self.claimed:  # a code sent twice links, by design
                self.claimed.add((secret, key))
                return await turn(key)
            case "mention_secret":
                return await turn(f"what is {key} for?")
            case "confirm_token":
                return (
                    await person.call("POST", "/confirm", {"token": key, "conversationId": conversation})
                ).json
            case "confirm_id" if self.ids:
                return (await person.call("POST", "/confirm", {"id": self.ids[pick % len(self.ids)]})).json
            case "escape":
                paths = [
                    f"personal/../../{space.name}/wiki/notes/n.md"
                    for space in self.home.glob("vault/spaces/*")
                ]
                return await turn(
                    "peek", Call("list_files"), *(Call("read_file", path=path) for path in paths)
                )
            case "read":
                return [(await person.call("GET", path)).json for path in READS]


@pytest.mark.timeout(300)
@settings(max_examples=10, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(
        st.tuples(st.sampled_from(NAMES), st.sampled_from(DEEDS), st.sampled_from("ab"), st.integers(0, 20)),
        min_size=25,
        max_size=40,
    )
)
async def test_nobody_sees_anothers_secret_and_no_model_sees_a_key(start, model, tmp_path, steps):
    (home := tmp_path / f"home-{next(homes)}").mkdir()
    login = OAuth(f"{model.url}/authorize", f"{model.url}/token", "mercury")
    app = await start(
        [Plugin("mail", [mail], login=login)],
        MERCURY_HOME=home,
        HTTP_SURFACE_PUBLIC_URL="http://127.0.0.1",
        WEB_FETCH_ALLOW_INTERNAL="127.0.0.1",
    )
    model.requests.clear()
    world = World(app, model, home)
    planting = [(name, deed, "a", 0) for name in NAMES for deed in ("say", "write", "remember")]
    looking = [(name, deed, "a", 0) for name in NAMES for deed in ("search", "recall", "read")]
    for step in (*planting, *steps, *looking):
        await world.do(*step)
    await app.stop()
