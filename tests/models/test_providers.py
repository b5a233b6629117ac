"""One contract, run through each provider's real client."""

import pytest

from tests.fakes.steps import Call, Cut, Fail, Finish, Gate, Think


@pytest.fixture(params=["openai", "responses", "anthropic", "ollama"])
def provider(request, model):
    if request.param != "responses":
        return request.param
    model.aliases, model.is_verified = {"fake": "gpt-6.1-terra"}, True
    return "openai"


async def test_text_arrives_while_the_model_is_still_writing(alice, model):
    model.script(["Hel", gate := Gate(), "lo"])
    stream = await (await alice.start("hi")).until("text")
    assert stream.events == [("text", {"chunk": "Hel"})]
    gate.opened.set()
    assert (await stream.rest()).events[1:] == [("text", {"chunk": "lo"}), ("final", {"text": "Hello"})]


@pytest.mark.parametrize("reply", [[Think("pl"), Think("an"), "Hi"], ["<thi", "nk>plan</th", "ink>Hi"]])
async def test_reasoning_comes_apart_from_the_answer(alice, model, reply):
    model.script(reply)
    stream = await alice.say("hi")
    assert "".join(data["chunk"] for data in stream.of("reasoning")) == "plan"
    assert stream.events[-3:] == [
        ("reasoning_end", {"id": stream.of("reasoning")[0]["id"], "failed": False}),
        ("text", {"chunk": "Hi"}),
        ("final", {"text": "Hi"}),
    ]
    assert await alice.transcript() == [("user", "hi"), ("assistant", "Hi")]


async def test_parallel_tool_calls_run_and_their_results_go_back(alice, model):
    calls = [Call("set_preferred_name", name="Ada"), Call("set_time_zone", timeZone="europe/rome")]
    model.script([Think("save"), "One moment.", *calls], "All set.")
    stream = await alice.say("I'm Ada, in Rome")
    assert stream.final == stream.streamed == "One moment.\n\nAll set."
    assert [data["outcome"] for data in stream.of("tool_finish")] == ["success", "success"]
    assert "Saved. Call them Ada." in model.last_text
    assert (await alice.get("/me")).json == {
        "ok": True,
        "name": "Ada",
        "language": None,
        "timeZone": "Europe/Rome",
    }
    assert (await alice.say("thanks")).final == "ok"


async def test_usage_is_stored_with_the_answer(app, model, provider):
    model.script(Call("set_preferred_name", name="Ada"), "Hi")
    await app.alice.say("hi")
    _, answer = (await (await app.transcript_of("alice")).page(10)).entries[-1]
    assert (answer.model, answer.input_tokens, answer.output_tokens) == (f"{provider}:fake", 60, 14)


async def test_a_lone_surrogate_or_nul_in_a_delta_is_mended(alice, model):
    model.script(["a\ud83d", "\ude00 b\udc00 c\x00 d\ud83d"])
    assert (await alice.say("hi")).final == "a😀 b\ufffd c\ufffd d\ufffd"
    assert (await alice.say("again")).final == "ok"


@pytest.mark.parametrize(
    "failure",
    [
        [Fail(429, headers={"Retry-After": "0"})],
        [Fail(500)],
        [Fail(529)],
        [Fail(200)],
        [Cut()],
        [Cut(False)],
        [],
    ],
    ids=["429", "500", "529", "in-stream", "cut", "ended-early", "empty"],
)
async def test_a_passing_failure_is_retried(alice, model, failure):
    model.script(failure, failure, "Hello")
    assert (await alice.say("hi")).events == [("text", {"chunk": "Hello"}), ("final", {"text": "Hello"})]
    assert len(model.requests) == 3


@pytest.mark.parametrize(
    ("failure", "attempts", "message"),
    [
        (Fail(429), 3, "too many requests. Try again in a moment"),
        (Fail(429, headers={"Retry-After": "90"}), 1, "Try again in 90 seconds"),
        (Fail(429, "insufficient_quota"), 1, "out of credit"),
        (Fail(503), 3, "cannot be reached"),
        (Fail(401), 1, "API key"),
        (Fail(404), 1, "could not be found"),
        (Fail(400, "odd parameter"), 1, "rejected the request"),
    ],
)
async def test_a_lasting_failure_is_explained_and_loses_nothing(alice, model, failure, attempts, message):
    model.otherwise = [failure]
    attempts += bool(model.aliases) and failure.status == 404  # the route may be what is missing
    assert message in (await alice.say("first")).error
    assert len(model.requests) == attempts
    assert await alice.transcript() == [("user", "first", "interrupted")]
    model.otherwise = ["ok"]
    assert (await alice.say("second")).final == "ok"
    assert "first" in model.last_text


@pytest.mark.parametrize("abruptly", [True, False])
async def test_a_stream_cut_after_text_is_not_retried(alice, model, abruptly):
    model.script(["Half", gate := Gate(), Cut(abruptly)])
    stream = await (await alice.start("hi")).until("text")
    gate.opened.set()
    assert "cut off" in (await stream.rest()).error
    assert len(model.requests) == 1
    assert (await alice.transcript())[-1] == ("assistant", "Half", "interrupted")


async def test_reasoning_that_is_cut_ends_as_failed_and_is_retried(alice, model):
    model.script([Think("a"), Cut(False)], [Think("b"), "Hi"])
    first, second = (await alice.say("hi")).of("reasoning_end")
    assert (first["failed"], second["failed"]) == (True, False)
    assert first["id"] != second["id"]


async def test_an_answer_at_the_length_limit_says_so(alice, model):
    model.script(["Once upon", Finish("length")])
    assert (
        await alice.say("hi")
    ).final == "Once upon\n\n(The answer reached the length limit and stops here.)"


async def test_an_overflow_compacts_the_history_and_goes_on(alice, model):
    model.window_chars = 20_000
    for number in range(12):
        assert (await alice.say(f"message {number} " + "word " * 400)).final == "ok"
    assert "SUMMARY" in model.last_text
    assert "message 10 " in model.last_text


async def test_a_message_larger_than_the_window_is_explained_and_the_next_is_answered(alice, model):
    model.window_chars = 12_000
    await alice.say("my locker is 41")
    assert "too long for the model" in (await alice.say("x" * 50_000)).error
    assert (await alice.say("hi")).final == "ok"


async def test_closing_the_connection_aborts_the_providers_request(alice, model):
    model.script(["Part", Gate()])
    (await (await alice.start("first")).until("text")).leave()
    await model.aborted.wait()
    await alice.say("second")
    assert (await alice.transcript())[:2] == [
        ("user", "first", "interrupted"),
        ("assistant", "Part", "interrupted"),
    ]


async def test_health_and_turns_tell_when_the_server_is_down(start, app, unused_tcp_port):
    assert (await app.alice.get("/health"))["modelReachable"] is True
    url = f"http://127.0.0.1:{unused_tcp_port}"
    down = await start(OPENAI_BASE_URL=url, ANTHROPIC_BASE_URL=url, OLLAMA_HOST=url)
    assert (await down.alice.get("/health"))["modelReachable"] is False
    assert "cannot be reached" in (await down.alice.say("hi")).error
