"""What Mercury learns from a server's refusals."""

import pytest
from yarl import URL

from mercury_bot.models.openai import RESPONSES, initial_flags
from mercury_bot.plugins import Plugin, Tool
from tests.fakes.steps import Call, Fail, Finish, Think


@pytest.mark.parametrize(
    ("url", "uses_responses"),
    [
        ("https://api.openai.com/v1", True),
        ("https://eu.api.openai.com/v1", True),
        ("https://acme.openai.azure.com/openai/v1/", True),
        ("https://acme.services.ai.azure.com/openai/v1", True),
        ("https://acme.openai.azure.com/openai/deployments/chat?api-version=2024-10-21", False),
        ("https://vllm.westus.cloudapp.azure.com/v1", False),
        ("https://notopenai.com/v1", False),
        ("https://openrouter.ai/api/v1", False),
    ],
)
def test_which_addresses_start_with_the_responses_api(url, uses_responses):
    assert (RESPONSES in initial_flags(URL(url), "gpt-6.2-sol")) == uses_responses


@pytest.mark.parametrize(
    ("provider", "field", "refusal"),
    [
        ("openai", "stream_options", Fail(422, "Unprocessable")),
        ("openai", "stream_options", Fail(400, "Unrecognized request argument supplied: stream_options")),
        ("openai", "max_tokens", Fail(400, "'max_tokens' is not supported. Use 'max_completion_tokens'.")),
        ("anthropic", "block_binding", Fail(400, "Unexpected value(s) for the `anthropic-beta` header.")),
        ("anthropic", "cache_control", Fail(400, "system.0.cache_control: Extra inputs are not permitted")),
    ],
)
async def test_a_refused_parameter_is_left_out_from_then_on(start, model, field, refusal):
    model.refuses = lambda _, body: f"'{field}'" in str(body) and refusal
    alice = (await start(MERCURY_MAX_OUTPUT_TOKENS=100)).alice
    assert [(await alice.say(text)).final for text in ("one", "two")] == ["ok", "ok"]
    assert len(model.refusals) == 1


@pytest.mark.parametrize(
    ("provider", "field", "words"),
    [
        ("openai", "reasoning_effort", "Unsupported parameter: 'reasoning_effort'"),
        ("ollama", "think", 'think value "low" is not supported for this model'),
        ("anthropic", "output_config", "output_config: Extra inputs are not permitted"),
    ],
)
async def test_a_refused_effort_is_left_out(alice, model, provider, field, words):
    model.capabilities = ["tools", "thinking"]
    model.refuses = lambda _, body: field in body and Fail(400, words)
    await alice.say(f"/submodels console {provider}:fake low")
    assert "ok" in (await alice.say("/console Well?")).final
    assert model.refusals == [words]


async def test_a_change_that_did_not_help_is_forgotten(alice, model):
    model.otherwise = [Fail(422, "stream_options")]
    assert "rejected the request" in (await alice.say("one")).error
    model.otherwise = ["ok"]
    await alice.say("two")
    assert "stream_options" in model.last


@pytest.mark.parametrize("provider", ["anthropic"])
async def test_without_the_binding_controls_stale_thinking_is_left_out(alice, model):
    model.refuses = lambda request, _: "anthropic-beta" in request.headers and Fail(400, "invalid beta flag")
    model.script([Think("plan"), Call("set_preferred_name", name="Ada")], "Hello, Ada.")
    assert (await alice.say("Call me Ada")).final == "Hello, Ada."
    assert "bound to a different conversation" in model.rejections.pop()


async def test_a_gateway_that_hides_that_claude_thinks_gets_the_binding_controls_too(start, model):
    alice = (await start(MERCURY_MODEL="anthropic:undescribed")).alice
    for name in ("Ada", "Eve"):
        model.script([Think("plan"), Call("set_preferred_name", name=name)], "Hello.")
        assert (await alice.say(f"Call me {name}")).final == "Hello."
    assert "bound to a different conversation" in model.rejections.pop()
    assert model.last_chat[-2]["content"][0]["thinking"] == "plan"


async def test_a_gateway_without_the_responses_route_gets_effort_none(start, model):
    model.refuses = lambda request, _: request.path.endswith("responses") and Fail(404, "Not Found")
    alice = (await start(MERCURY_MODEL="openai:gpt-6-luna")).alice
    assert [(await alice.say(text)).final for text in ("one", "two")] == ["ok", "ok"]
    assert (model.last["reasoning_effort"], len(model.refusals)) == ("none", 2)


async def test_the_responses_api_reports_a_refusal(start, model):
    model.script(Finish("refusal"))
    assert "declined" in (await (await start(MERCURY_MODEL="openai:gpt-6-luna")).alice.say("hi")).error


def _tool(name, **properties):
    async def run(_context, _arguments):
        return "done"

    return Tool(name, "Does it.", {"type": "object", "properties": properties}, run, "Working")


async def test_a_tool_that_the_server_refuses_without_naming_it_is_found_and_left_out(start, model):
    model.refuses = lambda _, body: "uuid" in str(body) and Fail(500, "JSON schema conversion failed")
    odd = {"type": "string", "format": "uuid"}
    alice = (await start([Plugin("kit", [_tool("odd", a=odd), _tool("plain"), _tool("odder", b=odd)])])).alice
    assert (await alice.say("one")).final == "ok"
    refusals = len(model.refusals)
    assert (await alice.say("two")).final == "ok"
    offered = {each["function"]["name"] for each in model.last["tools"]}
    assert (offered & {"odd", "odder", "plain", "recall"}, len(model.refusals)) == (
        {"plain", "recall"},
        refusals,
    )


async def test_a_server_that_refuses_every_schema_costs_no_tool(alice, model):
    model.refuses = lambda _, body: "tools" in body and Fail(400, "Invalid schema for function")
    assert "rejected the request" in (await alice.say("one")).error
    model.refuses = lambda *_: None
    await alice.say("two")
    assert "recall" in model.last_text
