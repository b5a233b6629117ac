"""Tests a served model as a turn uses it: a request with tools, then one with a result. No tool is run."""

from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import aclosing

from mercury_bot.models import (
    Done,
    Fault,
    Message,
    Model,
    ModelError,
    Request,
    Text,
    ToolCall,
    ToolSpec,
    Traits,
    Waiting,
)
from mercury_bot.models.tool_calls import new_call_id
from mercury_bot.ops.doctor import Finding, fail, ok, warn

Tools = Callable[[Traits], Awaitable[Sequence[ToolSpec]]]

GREETING = Request("Answer in one word.", [Message("user", "Hello")])
SYSTEM = "You are Mercury, a helpful assistant. Use a tool when the request needs one."
QUESTION = "This is a test. Call the tool {} once, with any valid arguments, and then say OK."
RESULT = "The call worked. Say OK."
LONGEST_REPLY_CHARS = 20_000
_ADDRESSES = {"openai": "OPENAI_BASE_URL", "anthropic": "ANTHROPIC_BASE_URL", "ollama": "OLLAMA_HOST"}
_NOT_ABOUT_TOOLS = (Fault.CREDENTIALS, Fault.QUOTA, Fault.RATE_LIMITED)
_ALLOW_TOOLS = (
    "Turn on tool calling in its server, or choose another model. "
    "To go without tools, set MERCURY_MODEL_TOOLS=false."
)


async def check_served_model(model: Model, tools: Tools | None) -> AsyncIterator[Finding]:
    """Checks that the model answers and calls tools. Without `tools`, it is only sent a greeting."""
    try:
        traits = await model.traits()
        if tools and traits.calls_tools:
            yield await _with_tools(model, await tools(traits))
        else:
            await _first_output(model, GREETING)
            unable = warn(f"{model.name} answers, but cannot call tools.", "Choose a model that can.")
            yield unable if tools else ok(f"{model.name} answers.")
    except ModelError as error:
        kind = warn if error.fault in (Fault.RATE_LIMITED, Fault.EMPTY, Fault.REFUSED) else fail
        yield kind(f"{model.name} failed: {error}", _fix_for(error.fault, model.name))
    for name, refusal in model.refused_tools.by_name.items():
        text = f"The tool {name} is left out, since {model.name} refuses its schema: {refusal.reason}"
        yield warn(text, "Correct its schema, or stop offering it.")


async def _with_tools(model: Model, tools: Sequence[ToolSpec]) -> Finding:
    try:
        has_called = await _round_trip(model, tools)
    except ModelError as error:
        if error.fault in _NOT_ABOUT_TOOLS:
            raise
        await _first_output(model, GREETING)
        overflows = error.fault is Fault.OVERFLOW
        fix = "Give it a larger window, or offer fewer tools." if overflows else _ALLOW_TOOLS
        return fail(f"{model.name} answers, but fails with tools: {error}", fix)
    if not (await model.traits()).calls_tools:
        text = f"{model.name} answers, but its server refuses tools, so turns go without them"
        return fail(f"{text}: {model.refusal_of_tools}", _ALLOW_TOOLS)
    if not has_called:
        return warn(f"{model.name} answers, but did not call the tool that it was asked to.", _ALLOW_TOOLS)
    count = len(model.refused_tools.usable(tools))
    return ok(f"{model.name} answers, and calls a tool when it is offered all {count}.")


async def _round_trip(model: Model, tools: Sequence[ToolSpec]) -> bool:
    """Returns whether the model called a tool. If not, a made-up call and result still test the server."""
    simplest = min(
        model.refused_tools.usable(tools), key=lambda t: len(t.portable.schema.get("required", ()))
    )
    question = Message("user", QUESTION.format(simplest.name))
    said, done = await _whole_reply(model, Request(SYSTEM, [question], tools))
    calls = done.calls or [ToolCall(new_call_id(), simplest.name, {})]
    asked = Message("assistant", said, calls, replay=done.replay if done.calls else {})
    results = [Message("tool", RESULT, answers=call) for call in calls]
    await _whole_reply(model, Request(SYSTEM, [question, asked, *results], tools))
    return bool(done.calls)


async def _whole_reply(model: Model, request: Request) -> tuple[str, Done]:
    said = ""
    async with aclosing(model.stream(request)) as deltas:
        async for delta in deltas:
            if isinstance(delta, Done):
                return said, delta
            if isinstance(delta, Text) and len(said := said + delta.chunk) > LONGEST_REPLY_CHARS:
                break
    return "", Done()


async def _first_output(model: Model, request: Request) -> None:
    async with aclosing(model.stream(request)) as deltas:
        async for delta in deltas:
            if not isinstance(delta, Waiting):
                break


def _fix_for(fault: Fault, model: str) -> str:
    provider, _, name = model.partition(":")
    match fault:
        case Fault.CREDENTIALS:
            return f"Check {provider.upper()}_API_KEY."
        case Fault.QUOTA:
            return "Add credit to the account at the provider."
        case Fault.RATE_LIMITED:
            return "Try again in a moment. If it lasts, raise the account's limits at the provider."
        case Fault.NO_SUCH_MODEL if provider == "ollama":
            return f"Run: ollama pull {name}"
        case Fault.NO_SUCH_MODEL if provider == "openai":
            return "Check the model's name, and OPENAI_BASE_URL, which usually ends in /v1."
        case Fault.UNAVAILABLE | Fault.CUT:
            return f"Check that its server is running, and that {_ADDRESSES[provider]} is its address."
    return f"Check the model's name, and {_ADDRESSES[provider]}."
