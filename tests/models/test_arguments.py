import pytest

from mercury_bot.models import ToolCall, ToolSpec
from mercury_bot.models.tool_arguments import coerce_arguments
from mercury_bot.models.tool_calls import tool_call
from tests.fakes.steps import Call

STRINGS = {"type": "array", "items": {"type": "string"}}
POINT = {"type": "object", "properties": {"x": {"type": "number"}, "tags": STRINGS}}
LEFT_OUT = object()


@pytest.mark.parametrize(
    ("schema", "given", "read"),
    [
        (STRINGS, '["I like tea"]', ["I like tea"]),
        (STRINGS, "['a', 'b']", ["a", "b"]),
        (STRINGS, "[urgent] call Bob", ["[urgent] call Bob"]),
        (STRINGS, "41", ["41"]),
        (STRINGS, '["broken', '["broken'),
        ({"type": "array", "items": {"type": "integer"}}, ["1", 2.0], [1, 2]),
        (POINT, '{"x": "1.5", "tags": "[\\"a\\"]"}', {"x": 1.5, "tags": ["a"]}),
        ({"anyOf": [POINT, {"type": "null"}]}, '{"x": null}', {}),
        ({"$ref": "#/$defs/point"}, '{"x": "2"}', {"x": 2}),
        ({"type": "integer"}, " 5 ", 5),
        ({"type": "integer"}, "five", "five"),
        ({"type": "integer"}, "true", "true"),
        ({"type": "number"}, "NaN", "NaN"),
        ({"type": "boolean"}, "False", False),
        ({"type": "string"}, '["kept"]', '["kept"]'),
        ({"type": "string"}, "null", "null"),
        ({"type": "string"}, 41, "41"),
        ({"type": ["string", "array"]}, "[1]", "[1]"),
        ({}, "[1]", "[1]"),
        ({"type": "string"}, None, LEFT_OUT),
        ({"type": "integer"}, "null", LEFT_OUT),
        ({"type": ["integer", "null"]}, "null", None),
        ({}, None, None),
    ],
)
def test_a_value_is_read_as_its_schema_asks(schema, given, read):
    tool = ToolSpec("t", "", {"properties": {"a": schema}, "$defs": {"point": POINT}})
    arguments = coerce_arguments(ToolCall("1", "t", {"a": given}), tool).arguments
    assert repr(arguments.get("a", LEFT_OUT)) == repr(read)


def test_arguments_that_were_encoded_twice():
    assert tool_call(None, "t", '"{\\"a\\": 1}"').arguments == {"a": 1}


async def test_a_list_given_as_a_string_is_saved_without_its_brackets(alice, model):
    model.script(Call("retain", facts='["I like tea"]', pin="false", topic=None))
    stream = await alice.say("Please remember that I like tea")
    assert stream.of("tool_finish")[0]["outcome"] == "success"
    (receipt,) = stream.of("final")[0]["notices"]
    assert "“I like tea”" in receipt
