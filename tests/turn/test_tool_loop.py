import gc
import itertools

import pytest

from mercury_bot.plugins import Plugin, ToolError, tool
from mercury_bot.turn.loop import ToolLoop
from tests.fakes.steps import Call, Gate, Think


@pytest.fixture
def ran():
    return []


@pytest.fixture
def hang_gate():
    return Gate()


@pytest.fixture
def plugin(ran, hang_gate):
    @tool(label="Echoing", detail="text")
    async def echo(context, text: str, times: int = 1):
        """Echo."""
        ran.append(text)
        return text * times

    @tool(label="Failing")
    async def fail(context, politely: bool):
        """Fail."""
        raise ToolError("no such ticket") if politely else TimeoutError("password=hunter2")

    @tool(label="Hanging")
    async def hang(context):
        """Hang."""
        hang_gate.reached.set()
        await hang_gate.opened.wait()

    return Plugin("test", [echo, fail, hang])


@pytest.fixture
async def app(start, plugin):
    return await start([plugin])


async def test_a_call_shows_as_a_status_line(alice, model):
    model.script(Call("echo", text="a\nb"), "Done it")
    assert (await alice.say("go")).events == [
        ("tool", {"label": "Echoing", "detail": "a b", "toolCallId": "call_0", "name": "echo"}),
        ("tool_finish", {"toolCallId": "call_0", "outcome": "success"}),
        ("text", {"chunk": "Done it"}),
        ("final", {"text": "Done it"}),
    ]


async def test_a_model_that_repeats_one_call_forever_is_stopped(alice, model, ran):
    model.otherwise = [Call("echo", text="again")]
    assert "kept repeating" in (await alice.say("go")).final
    assert ran == ["again"] * 3
    model.otherwise = ["Hello"]
    assert (await alice.say("hi")).final == "Hello"


async def test_a_model_that_never_finishes_is_stopped(alice, model, ran):
    numbers = itertools.count()
    model.otherwise = lambda _: [Call("echo", text=str(next(numbers)))]
    assert "too many steps" in (await alice.say("go")).final
    assert len(ran) == 20


@pytest.mark.parametrize("text", ["x", "語", "😀"])
async def test_a_huge_result_in_a_small_window_is_cut_and_the_conversation_goes_on(
    start, plugin, model, text
):
    app = await start([plugin], MERCURY_CONTEXT_TOKENS=8192)
    for number in range(3):
        model.script(
            [Call("echo", text=text, times=2_000_000 + each) for each in range(number + 1)], "Read it"
        )
        assert (await app.alice.say("go")).final == "Read it"
        assert model.last_chat[-1]["content"].endswith("more characters not shown]")
        assert len(model.last_text.encode()) < 8192 * 3
    assert (await app.alice.say("hi")).final == "ok"


async def test_a_huge_result_in_a_window_smaller_than_assumed(alice, model):
    model.window_chars = 8000
    model.script(Call("echo", text="x", times=2_000_000), "Read it")
    assert (await alice.say("go")).final == "Read it"
    assert (await alice.say("hi")).final == "ok"


@pytest.mark.parametrize(
    ("call", "result"),
    [
        (Call("nothing"), "no such tool"),
        (Call("echo", "{broken"), "not a valid JSON object"),
        (Call("echo", "[1]"), "not a valid JSON object"),
        (Call("echo", '{"text": NaN}'), "not a valid JSON object"),
        (Call("echo", "[" * 100_000), "not a valid JSON object"),
        (Call("echo", times=2), "text: Field required"),
        (Call("fail", politely=True), "no such ticket"),
        (Call("fail", politely=False), "failed unexpectedly"),
    ],
)
async def test_a_bad_call_is_a_result_that_the_model_can_read(alice, model, call, result):
    model.script(call, "Sorry")
    stream = await alice.say("go")
    assert (stream.of("tool_finish")[0]["outcome"], stream.final) == ("failed", "Sorry")
    assert result in model.last_chat[-1]["content"]
    assert "hunter2" not in model.last_text


async def test_arguments_are_mended(alice, model, ran):
    model.script(Call("echo", text="a\ud800\x00"))
    assert (await alice.say("go")).final == "ok"
    assert ran == ["a\ufffd\ufffd"]


@pytest.mark.parametrize(
    ("call", "text"), [(Call("echo", text="a"), "Done."), (Call("x"), "Some of that did not work.")]
)
async def test_code_speaks_for_a_model_that_falls_silent(alice, model, call, text):
    model.script(call, [])
    assert (await alice.say("go")).final == text


async def test_a_hanging_tool_stalls_the_turn_and_leaves_every_call_paired(
    start, plugin, model, ran, hang_gate, loop_clock
):
    patient = await start([plugin], TURN_STALL_TIMEOUT_MS=50_000)
    model.script([Call("hang"), Call("echo", text="never")])
    stream = await patient.alice.start("go")
    await hang_gate.reached.wait()
    loop_clock.skip(50)
    await stream.rest()
    assert stream.names == ["tool", "tool_finish", "error"]
    assert "too long" in stream.error
    assert (await patient.alice.say("hi")).final == "ok"
    assert ran == []


@pytest.mark.parametrize("step", ["x" * 50_000, Think("x" * 50_000)], ids=["text", "reasoning"])
async def test_an_endless_answer_is_cut(alice, model, step):
    model.script([step] * 20)
    stream = await alice.say("go")
    assert stream.final.endswith("stops here.)")
    assert len(stream.final) < 500_000


async def test_an_endless_call_written_as_text_ends_the_turn(start, model):
    alice = (await start(MERCURY_MODEL_RETRIES=0)).alice
    model.script(['<tool_call>{"name": "recall", "arguments": {"query": "', *["x" * 50_000] * 20])
    stream = await alice.say("go")
    assert stream.error
    assert not stream.streamed


async def test_a_finished_turn_is_freed_without_the_garbage_collector(alice, model):
    def loops():
        return sum(type(each) is ToolLoop for each in gc.get_objects())

    model.script(Call("echo", text="a"), "Done it")
    gc.disable()
    try:
        before = loops()
        assert (await alice.say("go")).final == "Done it"
        assert loops() <= before
    finally:
        gc.enable()
