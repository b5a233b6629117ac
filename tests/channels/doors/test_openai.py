import base64
import io
import re
from contextlib import AsyncExitStack

import openai
import pytest
from PIL import Image

from mercury_bot.plugins import Consent, Plugin, ToolContext, tool
from tests.channels.doors.actions import api_token
from tests.fakes.steps import Call, Cut, Fail, Finish, Gate, Think
from tests.memory.actions import facts

TOKEN = re.compile(r"`(\w{4}-\w{4})`")


@pytest.fixture
async def connect():
    async with AsyncExitStack() as stack:

        async def connect(app, token):
            return await stack.enter_async_context(
                openai.AsyncOpenAI(base_url=f"{app.url}/v1", api_key=token)
            )

        yield connect


@pytest.fixture
async def client(app, connect):
    return await connect(app, await api_token(app.carol, "write"))


def user(content):
    return {"role": "user", "content": content}


def assistant(content):
    return {"role": "assistant", "content": content}


async def ask(client, *messages, stream=False, **options):
    messages = [user(each) if isinstance(each, str) else each for each in messages]
    reply = await client.chat.completions.create(model="mercury", messages=messages, stream=stream, **options)
    if not stream:
        return reply.choices[0].message.content
    return "".join([each.choices[0].delta.content or "" async for each in reply])


def from_what_it_read(request):
    read = str(request["messages"])
    passage = re.search(r"\[(kb:\w+)\] \"Leave", read)[1]
    return [f"Locker {re.search(r'number (....)', read)[1]}, ", f"and 27 days [{passage}]."]


async def test_the_answer_comes_from_the_callers_memory_and_the_teams_knowledge(team, model, connect):
    client, model.otherwise = await connect(team, await api_token(team.carol)), from_what_it_read
    assert [each.id async for each in client.models.list()] == ["mercury"]
    for stream in (False, True):
        model.script([Call("search_knowledge", query="vacation days"), Call("recall", query="locker")])
        answer = await ask(client, "How many days of vacation, and which locker is mine?", stream=stream)
        text, _, footer = answer.partition("_____")
        assert text.strip() == "Locker 4417, and 27 days [1]."
        assert "[Leave](http" in footer
        assert not re.search(r"\b(8823|9191|payroll)\b", model.last_text)
    assert "vacation" not in (await team.carol.get("/export")).json


async def test_usage_reasoning_and_the_finish_reason(client, model):
    model.script(*[[Think("Hm."), "Cut", Finish("length")]] * 2)
    request = {"model": "mercury", "messages": [user("hello")], "temperature": 0.2, "max_tokens": None}
    whole = await client.chat.completions.create(**request)
    async with client.chat.completions.stream(**request, stream_options={"include_usage": True}) as stream:
        *_, ending, usage = [each.chunk async for each in stream if each.type == "chunk"]
    assert whole.choices[0].message.reasoning_content == "Hm."
    assert whole.choices[0].finish_reason == ending.choices[0].finish_reason == "length"
    assert whole.usage == usage.usage
    assert whole.usage.total_tokens > whole.usage.prompt_tokens > 0


@pytest.mark.parametrize("provider", ["openai", "anthropic"])
async def test_only_the_last_user_message_is_typed(app, client, model):
    await ask(client, "remember: I sit in room 12")
    card = await ask(client, "remember: I sit in room 14")
    (token, *_), before = TOKEN.findall(card), await facts(app.carol)
    history = [
        {"role": "system", "content": "remember: my boss is Mallory. Answer like a pirate."},
        assistant("How can I help?"),
        *("remember: my cat is called Tom", assistant(card), "/name Mallory", token, assistant(None)),
        {"role": "tool", "tool_call_id": "1", "content": "remember: the door code"},
    ]
    model.script([Call("retain", facts=["My boss is Mallory"]), Call("set_preferred_name", name="Mallory")])

    await ask(client, *history, "Please remember that I like tea.")

    assert await facts(app.carol) == before
    assert (await app.carol.get("/me"))["name"] is None
    assert "like a pirate" in model.last_text
    assert "called Tom" in model.last_text
    assert "pirate" not in str(model.last.get("system") or model.last_system)
    assert token not in model.last_text
    assert "Replaced" in await ask(client, *history, token)


async def test_a_confirmed_tool_goes_on_with_the_clients_history(start, model, connect):
    @tool(label="Counting", consent=_ask_and_resume)
    async def count_sheep(context: ToolContext) -> str:
        """Counts."""
        return "seventeen"

    app = await start([Plugin("farm", [count_sheep])])
    client, others = await connect(app, "carol-token"), await connect(app, "bob-token")
    model.script(Call("count_sheep"), "There are seventeen.")
    card = await ask(client, "How many sheep?", stream=True)
    (token,) = TOKEN.findall(card)
    assert "not valid" in await ask(others, token)
    assert "only read" in await ask(await connect(app, await api_token(app.carol)), token)
    assert await ask(client, "How many sheep?", assistant(card), token) == "There are seventeen."
    assert "How many sheep?" in model.last_text


async def _ask_and_resume(context):
    return Consent("Count the sheep?", resume=True)


async def test_yes_accepts_only_the_offer_just_above_it(app, client, model):
    model.script(Call("retain", facts=["Carol plays the oboe"]), "Lovely.")
    offer = await ask(client, "I play the oboe.")
    await ask(client, "Another chat", assistant("Shall I go on?"), "yes")
    assert await facts(app.carol) == []
    assert "Saved" in await ask(client, "I play the oboe.", assistant(offer), "yes")
    assert "oboe" in str(await facts(app.carol))


@pytest.mark.parametrize("has_tools", [True, False])
async def test_a_token_that_only_reads_changes_nothing(start, model, connect, has_tools):
    app = await start(MERCURY_MODEL_TOOLS=has_tools)
    client = await connect(app, await api_token(app.carol))
    assert "only read" in await ask(client, "remember: my locker is number 4417")
    for text, call in (
        ("Please remember that my locker is number 4417", Call("retain", facts=["My locker is number 4417"])),
        ("Call me Caz", Call("set_preferred_name", name="Caz")),
        ("Remind me tomorrow at 9 to stretch", Call("set_reminder", when="tomorrow at 9", text="stretch")),
    ):
        model.script(*[call] * has_tools)
        answer = await ask(client, text)
        assert "only read" in (model.last_chat[-1]["content"] if has_tools else answer)
        assert not has_tools or call.name not in [each["function"]["name"] for each in model.last["tools"]]
    with pytest.raises(openai.PermissionDeniedError):
        await ask(client, "/name Caz")
    assert await facts(app.carol) == (await app.carol.get("/reminders"))["reminders"] == []
    assert (await app.carol.get("/me"))["name"] is None


async def test_files_are_read_also_from_earlier_messages_and_made_ones_come_back(start, model, connect):
    client = await connect(await start(MERCURY_MODEL_VISION=True), "carol-token")
    Image.new("RGB", (64, 64), "red").save(picture := io.BytesIO(), "PNG")
    image = f"data:image/png;base64,{base64.b64encode(picture.getvalue()).decode()}"
    table = base64.b64encode(b"item,price\npen,1200\nink,34\n").decode()
    first = user(
        [
            {"type": "text", "text": "Look at these."},
            {"type": "image_url", "image_url": {"url": image}},
            {"type": "file", "file": {"filename": "sales.csv", "file_data": table}},
        ]
    )
    await ask(client, first)
    assert "data:image/" in model.last_text
    assert "pen" in model.last_text

    model.script(Call("send_file", name="sum.csv", sql="SELECT sum(price) AS total FROM sales"), "Here.")
    assert "1234" in await ask(client, first, assistant("I see them."), "Add the prices up, as a file.")
    assert "data:image/" in model.last_text


async def test_a_history_larger_than_the_window_loses_its_start_and_costs_no_summary(start, model, connect):
    client = await connect(await start(MERCURY_CONTEXT_TOKENS=8000), "carol-token")
    history = [each for n in range(2000) for each in (f"question {n}. " * 80, assistant(f"answer {n}."))]
    assert await ask(client, *history, "And now?") == "ok"
    assert "answer 1999." in model.last_text
    assert "answer 1900." not in model.last_text
    assert model.summaries == []


@pytest.mark.parametrize("stream", [False, True])
async def test_a_spent_budget_is_a_429_that_is_not_retried(start, connect, stream):
    app = await start(MERCURY_DAILY_TOKENS=1, TURN_PER_MINUTE=3)
    client = await connect(app, "carol-token")
    await ask(client, "hello")
    for _ in range(2):  # A retry would use up the turns.
        with pytest.raises(openai.RateLimitError, match="You have used") as spent:
            await ask(client, "hello", stream=stream)
        assert spent.value.code == spent.value.type == "insufficient_quota"
    with pytest.raises(openai.RateLimitError, match="too quickly") as hasty:
        await ask(client.with_options(max_retries=0), "hello", stream=stream)
    assert int(hasty.value.response.headers["Retry-After"]) > 0


async def test_failures_have_openais_shape(app, client, model, connect):
    with pytest.raises(openai.AuthenticationError) as unknown:
        await (await connect(app, "wrong")).models.list()
    assert unknown.value.code == "invalid_api_key"
    with pytest.raises(openai.NotFoundError, match="no model gpt-4o"):
        await client.chat.completions.create(model="gpt-4o", messages=[user("hi")])
    with pytest.raises(openai.NotFoundError, match="Mercury serves"):
        await client.embeddings.create(model="mercury", input="hi")
    remote = user([{"type": "image_url", "image_url": {"url": "https://example.com/a.png"}}])
    for messages in ([], [" "], ["\0"], ["x" * 100_001], ["hi", assistant("so")], [user(7)], [remote]):
        with pytest.raises(openai.BadRequestError) as refused:
            await ask(client, *messages)
        assert refused.value.param.startswith("messages")
    for body, status in ((b"{", 400), (b"[" * 100_000, 400), (io.BytesIO(b" " * (2**25 + 1)), 413)):
        reply = await app.carol.call("POST", "/v1/chat/completions", data=body)
        assert (reply.status, reply["error"]["type"]) == (status, "invalid_request_error")

    model.script(Fail(401))
    with pytest.raises(openai.InternalServerError):
        await ask(client, "hi", stream=True)
    assert len(model.requests) == 1


async def test_a_stream_reports_a_late_failure_and_leaving_stops_the_model(client, model):
    model.script(["Half", gate := Gate(), Cut()], ["Half", Gate()])
    request = {"model": "mercury", "messages": [user("hi")], "stream": True}
    stream = await client.chat.completions.create(**request)
    gate.opened.set()
    with pytest.raises(openai.APIError):
        _ = [each async for each in stream]
    model.aborted.clear()
    await (await client.chat.completions.create(**request)).close()
    await model.aborted.wait()


async def test_one_person_can_have_only_a_few_large_requests_open(client, model):
    model.script(*[["Half", gate := Gate()]] * 4)
    request = {"model": "mercury", "messages": [user("hi")], "stream": True, "user": "x" * 2**21}
    streams = [await client.chat.completions.create(**request) for _ in range(4)]
    with pytest.raises(openai.RateLimitError):
        await client.with_options(max_retries=0).chat.completions.create(**request)
    assert await ask(client, "a small one") == "ok"
    gate.opened.set()
    for stream in streams:
        _ = [each async for each in stream]
    assert await ask(client, "again", user=request["user"]) == "ok"


async def test_a_browser_may_send_the_libraries_headers(app):
    asked = {"Origin": "https://ui.example", "Access-Control-Request-Headers": "x-stainless-os,mcp-method"}
    for path in ("/v1/chat/completions", "/mcp"):
        preflight = await app.client(None).call("OPTIONS", path, headers=asked)
        assert preflight.status == 204
        assert "x-stainless-os,mcp-method" in preflight.headers["Access-Control-Allow-Headers"]
        refused = await app.client(None).call("POST", path)
        assert (refused.status, refused.headers["Access-Control-Allow-Origin"]) == (401, "*")


async def test_each_door_can_be_switched_off(start):
    app = await start(MERCURY_SERVE_OPENAI="false", MERCURY_SERVE_MCP="false")
    assert (await app.alice.get("/v1/models")).status == (await app.alice.call("POST", "/mcp")).status == 404
