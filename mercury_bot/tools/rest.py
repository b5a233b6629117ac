"""Makes tools for any REST service from configuration. Reads run at once, and writes need a confirmation."""

import re
from dataclasses import replace
from typing import Annotated, Any, Literal, Self
from urllib.parse import unquote

import aiohttp
from pydantic import Field, JsonValue, model_validator
from yarl import URL

from mercury_bot.plugins import (
    N_,
    ConfigError,
    Consent,
    Credential,
    LoginRejected,
    LoginSettings,
    Plugin,
    Section,
    Table,
    Tool,
    ToolContext,
    ToolError,
    Url,
    tool,
)
from mercury_bot.util.http_responses import USER_AGENT, is_text, read_text
from mercury_bot.util.text import BLANK, excerpt, indented_json

TIMEOUT = aiohttp.ClientTimeout(total=30)
LONGEST_BODY_CHARS = 10_000
EXCERPT_CHARS = 300

Path = Annotated[
    str, Field(max_length=2000, description="Below the service's base URL, with any query string")
]
Method = Literal["POST", "PUT", "PATCH", "DELETE"]


class ServiceSettings(Table):
    base_url: Url
    description: str = ""
    writes: bool = True
    role: str | None = None
    token: Credential | None = None
    oauth: LoginSettings | None = None

    @model_validator(mode="after")
    def _acts_as_one(self) -> Self:
        if self.token and self.oauth:
            raise ValueError("set token to act as Mercury, or oauth to act as the person, but not both.")
        if self.token and not self.role:
            raise ValueError("a token acts as Mercury, so set the role whose holders may use it.")
        return self


class Service:
    def __init__(self, name: str, settings: ServiceSettings) -> None:
        self._name = name
        self._settings = settings
        self._base = URL(settings.base_url).with_query(None).with_fragment(None)

    def tools(self) -> list[Tool]:
        @tool(label=N_("Asking a service"), read_only=True, detail="path")
        async def get(context: ToolContext, path: Path) -> str:
            """Read with an HTTP GET from"""
            return (await self._call(context, "GET", path))[1]

        @tool(label=N_("Changing something in a service"), detail="path", consent=self._ask)
        async def send(context: ToolContext, method: Method, path: Path, body: Any = None) -> str:
            """Change something, with an optional JSON body, once the person confirms, in"""
            status, text = await self._call(context, method, path, body)
            done = context.caller.say(
                "Done: {service} answered with status {status}.", service=self._name, status=status
            )
            return f"{done} {excerpt(text, EXCERPT_CHARS)}".strip()

        about = f"the REST API of {self._name} at {self._base.with_user(None)}. {self._settings.description}"
        return [
            replace(each, name=f"{self._name}_{each.name}", description=f"{each.description} {about}".strip())
            for each in ([get, send] if self._settings.writes else [get])
        ]

    async def _ask(self, context: ToolContext, method: str, path: str, body: JsonValue) -> Consent:
        shown = "" if body is None else indented_json(body, LONGEST_BODY_CHARS)
        if shown is None:  # The person must be able to read all that they agree to.
            raise ToolError(f"A body holds at most {LONGEST_BODY_CHARS} characters.")
        request = f"{method} {self._url(path).raw_path_qs}"
        question = context.caller.say("Send {request} to {service}", request=request, service=self._name)
        return Consent(f"{question}\n{shown}".strip())

    def _url(self, path: str) -> URL:
        route, _, query = path.partition("#")[0].partition("?")
        decoded = unquote(unquote(route))
        # Servers differ in what they decode, and some read `..;` as `..`.
        goes_up = ".." in re.split("[/;]", decoded)
        if goes_up or "://" in route or "\\" in decoded or not decoded.isprintable():
            raise ToolError("The path must stay below the service's base URL.")
        return URL(f"{str(self._base).rstrip('/')}/{route.lstrip('/')}?{query}")

    async def _call(
        self, context: ToolContext, method: str, path: str, body: JsonValue = None
    ) -> tuple[int, str]:
        token = self._settings.token.get_secret_value() if self._settings.token else context.access_token
        headers = USER_AGENT | {"Accept": "application/json"}
        if token:
            headers["Authorization"] = f"Bearer {token}"
        try:
            async with (
                aiohttp.ClientSession(timeout=TIMEOUT, headers=headers) as session,
                # A redirect could carry the call outside the base URL.
                session.request(method, self._url(path), json=body, allow_redirects=False) as response,
            ):
                is_readable = is_text(response) or "Content-Type" not in response.headers
                text = await read_text(response) if is_readable else f"({response.content_type})"
        except aiohttp.ClientConnectorError:
            raise ToolError(N_("{service} cannot be reached right now."), service=self._name) from None
        except (aiohttp.ClientError, TimeoutError):
            raise ToolError(
                N_("{service} gave no answer. The request may have taken effect."), service=self._name
            ) from None
        if response.status == 401 and self._settings.oauth:
            raise LoginRejected
        text = text.replace(token, BLANK) if token else text
        if response.status >= 300:
            raise ToolError(
                N_("{service} answered with status {status}. {excerpt}"),
                service=self._name,
                status=response.status,
                excerpt=excerpt(text, EXCERPT_CHARS),
            )
        return response.status, text


def plugins(section: Section) -> list[Plugin]:
    """Returns one plugin for each `[plugins.rest.NAME]` table."""
    return [_plugin(name, section.child(name)) for name in section.values]


def _plugin(name: str, section: Section) -> Plugin:
    if not re.fullmatch(r"[a-z][a-z0-9_]{0,39}", name):
        raise ConfigError(f"plugins.rest.{name}: name a service with lower-case letters, digits and _.")
    values = dict(section.values)
    if token := section.environ.get(f"REST_{name.upper()}_TOKEN"):
        values["token"] = token
    if (secret := section.environ.get(f"REST_{name.upper()}_CLIENT_SECRET")) and "oauth" in values:
        values["oauth"] = {**section.child("oauth").values, "client_secret": secret}
    settings = replace(section, values=values).read(ServiceSettings)
    login = settings.oauth.client() if settings.oauth else None
    return Plugin(name, Service(name, settings).tools(), role=settings.role, login=login)
