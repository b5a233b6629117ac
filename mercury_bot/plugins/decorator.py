"""The `@tool` decorator, which makes a tool from a typed async function."""

import inspect
import json
from collections.abc import Awaitable, Callable, Mapping
from typing import Any, get_type_hints

from pydantic import BaseModel, ValidationError, create_model
from pydantic.json_schema import GenerateJsonSchema

from mercury_bot.confirmations import Consent
from mercury_bot.plugins.contract import Tool, ToolContext, ToolError

ToolFunction = Callable[..., Awaitable[object]]
ConsentFunction = Callable[..., Awaitable[Consent | None]]


def tool(
    *,
    label: str,
    detail: str | None = None,
    consent: ConsentFunction | bool = False,
    read_only: bool = False,
    private: bool = False,
    attended: bool = False,
) -> Callable[[ToolFunction], Tool]:
    """The function takes a `ToolContext`, then the model's arguments. The model reads its docstring.

    `consent` is True to ask before every call, or a function of the same arguments that says what to ask.
    """

    def make(function: ToolFunction) -> Tool:
        if not inspect.iscoroutinefunction(function) or not function.__doc__:
            raise TypeError(f"{function.__name__} must be an async function with a docstring")
        model = _arguments_model(function)

        async def run(context: ToolContext, arguments: Mapping[str, Any]) -> str:
            result = await function(context, **dict(_validated(model, arguments)))
            return result if isinstance(result, str) else json.dumps(result, ensure_ascii=False, default=str)

        async def ask(context: ToolContext, arguments: Mapping[str, Any]) -> Consent | None:
            validated = _validated(model, arguments)
            if callable(consent):
                return await consent(context, **dict(validated))
            return Consent(f"{context.caller.say(label)}: {validated.model_dump_json(by_alias=True)}")

        schema = model.model_json_schema(schema_generator=_Untitled)
        del schema["title"]
        return Tool(
            function.__name__,
            inspect.cleandoc(function.__doc__),
            schema,
            run,
            label,
            detail,
            ask if consent else None,
            read_only,
            private,
            attended or consent is True,
        )

    return make


class _Untitled(GenerateJsonSchema):
    """Leaves out the fields' titles, which repeat their names and cost tokens on every request."""

    def field_title_should_be_set(self, schema: object) -> bool:
        return False


def _arguments_model(function: ToolFunction) -> type[BaseModel]:
    hints = get_type_hints(function, include_extras=True)
    _context, *parameters = inspect.signature(function).parameters.values()
    fields: dict[str, Any] = {
        each.name: (hints.get(each.name, Any), ... if each.default is each.empty else each.default)
        for each in parameters
    }
    return create_model(function.__name__, **fields)


def _validated(model: type[BaseModel], arguments: Mapping[str, Any]) -> BaseModel:
    try:
        return model.model_validate(arguments)
    except ValidationError as invalid:
        # Unless told that it may stop, a small model tries one wrong value after another.
        optional = {(f.alias or name,) for name, f in model.model_fields.items() if not f.is_required()}
        reasons = (
            f"{'.'.join(map(str, error['loc']))}: {error['msg']}"
            + (", or leave it out" if error["loc"] in optional else "")
            for error in invalid.errors()
        )
        raise ToolError(f"Invalid arguments. {'; '.join(reasons)}") from None
