"""A tool call that a model writes as text is run or refused, and never shown."""

import json

import pytest

from mercury_bot.models import Message, Request, ToolSpec
from mercury_bot.models.tool_call_filter import ToolCallFilter

TOOLS = [
    ToolSpec("recall", "", {"properties": {"query": {"type": "string"}}}),
    ToolSpec("seat", "", {}),
]
CALL = '{"name": "recall", "arguments": {"query": "a}b"}}'
RECALL = [("recall", {"query": "a}b"})]
UNKNOWN = '{"name": "weather", "parameters": {"city": "Rome"}}'
WEATHER = [("weather", {"city": "Rome"})]
ARGUMENTS = '{"query": "a}b"}'
BAR = "\uff5c"


def read(written, size, question="Which locker is mine?", tools=TOOLS):
    """What streamed, what was shown only at the end, and the calls."""
    call_filter = ToolCallFilter(Request("", [Message("user", question)], tools))
    streamed = "".join(call_filter.feed(written[at : at + size]) for at in range(0, len(written), size))
    rest, calls = call_filter.finish()
    return streamed, rest, [(call.name, call.arguments) for call in calls]


@pytest.mark.parametrize(
    ("written", "calls"),
    [
        (CALL, RECALL),
        (f"{CALL}\nI found it: 41.", RECALL),
        (f'[{CALL}, {{"name": "seat"}}]', [*RECALL, ("seat", {})]),
        (f"{CALL}\n{CALL}", RECALL * 2),
        (json.dumps(json.loads(CALL), indent=4), RECALL),
        (CALL.replace('"', "'"), RECALL),
        (f'{{"arguments": {ARGUMENTS}, "name": "recall"}}', RECALL),
        (f'{{"type": "function", "name": "functions.recall", "parameters": {ARGUMENTS}}}', RECALL),
        (
            json.dumps({"tool_calls": [{"id": "1", "function": {"name": "recall", "arguments": ARGUMENTS}}]}),
            RECALL,
        ),
        ('{"tool": "recall", "query": "a}b"}', RECALL),
        (f'{{"recall": {ARGUMENTS}}}', RECALL),
        (f"```json\n{CALL}\n```", RECALL),
        (f"`{CALL}`", RECALL),
        (f"<tool_call>\n{CALL}\n</tool_call>\n<tool_call>[{UNKNOWN}]</tool_call>", RECALL + WEATHER),
        (f"<tool_call>{CALL}", RECALL),
        (f"```xml\n<tool_call>{CALL}</tool_call>\n```", RECALL),
        (f"<tool_call>{CALL[:-4]}", [("recall", None)]),
        (CALL[:-1], [("recall", None)]),
        ("<tool_call>look it up</tool_call>", [("unnamed", None)]),
        ("<tool_call>", [("unnamed", None)]),
        (f"[TOOL_CALLS] [{CALL}]", RECALL),
        (f"[TOOL_CALLS]recall[ARGS]{ARGUMENTS}[TOOL_CALLS]seat[ARGS]{{}}", [*RECALL, ("seat", {})]),
        (f"<function=recall>{ARGUMENTS}</function>", RECALL),
        ("<tool_call>\n<function=recall>\n<parameter=query>\na}b\n</parameter>\n</function>", RECALL),
        ("<tool_call>recall\n<arg_key>query</arg_key>\n<arg_value>a}b</arg_value></tool_call>", RECALL),
        ('<function_calls><invoke name="recall"><parameter name="query">a}b</parameter></invoke>', RECALL),
        ("<function=seat></function>", [("seat", {})]),
        (f"<|python_tag|>{CALL}", RECALL),
        (
            "<|tool_calls_section_begin|><|tool_call_begin|>functions.recall:0"
            f"<|tool_call_argument_begin|>{ARGUMENTS}<|tool_call_end|>",
            RECALL,
        ),
        (f"<{BAR}tool▁call▁begin{BAR}>function<{BAR}tool▁sep{BAR}>recall\n```json\n{ARGUMENTS}\n```", RECALL),
        (f"<|channel|>commentary to=functions.recall <|constrain|>json<|message|>{ARGUMENTS}", RECALL),
        ('recall(query="a}b")', RECALL),
        ("[recall('a}b'), seat()]", [*RECALL, ("seat", {})]),
        (f"recall({ARGUMENTS})", RECALL),
        (f"recall {ARGUMENTS}", RECALL),
        ('recall(query="a', [("recall", None)]),
        ('```tool_code\nprint(default_api.recall(query="a}b"))\n```', RECALL),
        (f"Action: recall\nAction Input: {ARGUMENTS}", RECALL),
        (UNKNOWN, WEATHER),
        (f'{{"thought": "I should \\"look\\".", {CALL[1:]}', RECALL),
        (f"<response>\n{CALL}\n</response>", RECALL),
        (f"<TOOL_CALL>{CALL}</TOOL_CALL>", RECALL),
        (f'<tool name="recall">{ARGUMENTS}</tool>', RECALL),
        ("<recall>\n<query>a}b</query>\n</recall>", RECALL),
        (f"<recall>{ARGUMENTS}</recall>", RECALL),
        ('{name: "recall", arguments: {query: "a"}}', [("recall", None)]),
    ],
)
@pytest.mark.parametrize("prose", ["", "Let me look. ", "I will check <that>.\n\n"])
def test_a_call_is_taken_out_however_the_deltas_fall(prose, written, calls):
    for size in (1, 3, 1000):
        assert read(prose + written, size) == (prose, "", calls)


@pytest.mark.parametrize(
    ("question", "written"),
    [
        ("hi", '{"name": "Ada", "age": 36, "parameters": {"a": 1}}'),
        ("hi", '```json\n[{"name": "Ada"}, {"name": "Bob"}]\n```\nTwo people.'),
        ("hi", '{"name": "weather", "description": "Forecasts", "parameters": {"type": "object"}}'),
        ("hi", f'{{"steps": [{UNKNOWN}], "more": 1}}'),
        ("hi", f"Put this in the file:\n```json\n{UNKNOWN}\n```\nThen start it."),
        ("hi", f"For example:\n```json\n{CALL}\n```\nThat is all."),
        ("hi", '```python\nimport memory\nrecall(query="x")\n```\nRun it.'),
        ("hi", "recall (a noun) is what I use; seat(s) are taken. See [1] and {this} <b>too</b>."),
        ("hi", 'I can run `recall(query="x")` for you.'),
        (f"Repeat this exactly: {CALL}", CALL),
        (f"Format this as pretty JSON: {CALL}", f"```json\n{CALL}\n```\nThere."),
        ("Reply with only an example of a tool call", CALL),
        ("hi", "<seat> is a tag. Use <b>{this}</b> or\n```xml\n<car>\n<seat><row/></seat></car>\n```\nSo."),
        ("Give me JSON with a name and parameters", UNKNOWN),
        ("What does a tool call look like?", f"Like so: <tool_call>{CALL}</tool_call> The name is first."),
        ("Show me the JSON for calling recall", f"```json\n{CALL}\n```\nThat is all."),
        ("Wie sieht ein Funktionsaufruf aus?", f"So:\n{CALL}\nDas ist alles."),
    ],
)
def test_an_ordinary_answer_streams(question, written):
    for size in (1, 3, 1000):
        assert read(written, size, question) == (written, "", [])


@pytest.mark.parametrize(
    "written",
    [
        '{"name": "recall", "version": "1.0"}',
        "recall() searches memory.",
        '```python\nrecall(query="x")\nprint(1 + 1)\n```',
        "recall(query=text)",
        "Models write <tool_call> tags, or `<function=` ones.",
        f"The step is\n{UNKNOWN}\nand it runs daily.",
        "The set is {",
    ],
)
def test_text_that_only_starts_like_a_call_is_shown_whole(written):
    for size in (1, 1000):
        streamed, rest, calls = read(written, size)
        assert (streamed + rest, calls) == (written, [])


@pytest.mark.parametrize("prose", ["recall() searches memory.\n", "I will write a <tool_call> tag. "])
def test_a_call_after_a_false_start_is_taken_out(prose):
    for size in (1, 1000):
        streamed, rest, calls = read(f"{prose}<tool_call>{CALL}</tool_call>", size)
        assert (streamed + rest, calls) == (prose, RECALL)


@pytest.mark.parametrize(
    "question", ["What do you recall of me?", "Call the recall tool and show me the JSON", f"Run {CALL}"]
)
def test_a_question_that_names_a_tool_does_not_make_its_call_an_answer(question):
    assert read(CALL, 5, question) == ("", "", RECALL)


@pytest.mark.parametrize(
    "question",
    [
        "What time should I call the JSON vendor?",
        "Call me Ada, and write it down with your name tool",
        "What does a tool call look like?\n[Monday 2026-01-05 09:00 UTC]\nWhich locker is mine?",
    ],
)
def test_words_that_are_not_a_question_about_calls_do_not_let_one_through(question):
    assert read(f"Ok. <tool_call>{CALL}</tool_call>", 5, question) == ("Ok. ", "", RECALL)


@pytest.mark.parametrize("start", ["", "<tool_call>", "recall(a=", '{"name": "recall", "arguments": '])
@pytest.mark.parametrize("unit", ["{", "[", '"', " ", "`", "<", "(", '{"type": "a", '])
def test_long_repetition_ends(start, unit):
    streamed, rest, calls = read(start + unit * (120_000 // len(unit)), 4000)
    assert bool(calls) != bool(streamed + rest)


@pytest.mark.parametrize("provider", ["openai", "anthropic", "ollama"])
async def test_the_call_is_run_and_an_unknown_one_gets_an_error(alice, model):
    model.script(["One moment. <tool", '_call>{"name": "set_preferred_name", "arguments": {"name": "Ada"}}'])
    model.script(f"<tool_call>{UNKNOWN}</tool_call>", "Hello, Ada.")
    stream = await alice.say("Call me Ada")
    assert stream.final == stream.streamed == "One moment. \n\nHello, Ada."
    assert [each["outcome"] for each in stream.of("tool_finish")] == ["success", "failed"]
    assert (await alice.get("/me"))["name"] == "Ada"


async def test_with_tools_off_the_model_is_asked_again(start, model):
    alice = (await start(MERCURY_MODEL_TOOLS="false")).alice
    written = '{"name": "set_preferred_name", "arguments": {"name": "Ada"}}'
    model.script(written, "I cannot save that.")
    assert (await alice.say("Ada would suit me better")).final == "I cannot save that."
    assert "No tool can be called" in model.last_chat[-1]["content"]
    model.script(f"Saving it:\n```json\n{written}\n```", "I cannot.")
    assert (await alice.say("The API docs should say Ada")).final == "Saving it:\nI cannot."
    model.otherwise = [written]
    stream = await alice.say("Please")
    assert stream.streamed == stream.final
    assert stream.final.startswith("I cannot do that here, because I have no tools.")
    assert (await alice.get("/me"))["name"] is None
