"""The provider for OpenAI and compatible servers. It chooses between Responses and Chat Completions."""

import asyncio
import re
from collections.abc import AsyncGenerator, Iterator, Mapping
from contextlib import AsyncExitStack
from http import HTTPStatus
from typing import Any
from urllib.request import getproxies, proxy_bypass

import aiohttp
import httpx2
from pydantic import AliasPath, BaseModel, Field
from yarl import URL

from mercury_bot.models import openai_chat as chat
from mercury_bot.models import openai_responses as responses
from mercury_bot.models.errors import Fault, ModelError
from mercury_bot.models.http_client import HttpClient
from mercury_bot.models.server_quirks import Flags, Quirks, flags_for_error
from mercury_bot.models.types import USUAL_EFFORTS, Delta, Request, Traits
from mercury_bot.settings.schema import ModelSettings

# The API does not report a model's context size, so these are assumed. An overflow is recovered from.
HOSTED_CONTEXT_TOKENS = 128_000
OTHER_CONTEXT_TOKENS = 32_768
RESERVED_OUTPUT_TOKENS = 8192
LISTING_SECONDS = 10
HEADER_VARIABLES = {"OpenAI-Organization": "OPENAI_ORG_ID", "OpenAI-Project": "OPENAI_PROJECT_ID"}

RESPONSES = "the Responses API"
_RESPONSES_HOST = re.compile(r"(.+\.)?(openai\.com|(openai|services\.ai|cognitiveservices)\.azure\.(com|us))")
_ASKS_FOR_RESPONSES = re.compile(
    r"/responses\b|responses\W{1,2}(api|endpoint)|tools with reasoning_effort|not a chat model"
    r"|chatCompletion operation does not work",
    re.I,
)
_LACKS_RESPONSES = re.compile(
    r"api\.responses\.write|responses\W{1,2}(api|endpoint|operation)|operation is unsupported", re.I
)
_LACKS_A_SIGNATURE = r"missing an? .?thought.signature"
_ERROR_PATTERNS = {
    flag: re.compile(pattern, re.I)
    for flag, pattern in {
        chat.NO_USAGE: r"stream_?options|include_?usage",
        chat.NEW_LIMIT: r"max_completion_tokens",
        chat.ALWAYS_REASONING: (
            r"reasoning_content.{0,60}(passed back|missing|required)|missing .?reasoning_content"
        ),
        chat.SHORT_IDS: r"tool call id.{0,100}length (of )?9",
        chat.SIGNED_DETAILS: rf"details to be preserved|Provider returned error.*{_LACKS_A_SIGNATURE}",
        chat.SIGNED_CALLS: _LACKS_A_SIGNATURE,
        chat.NO_REASONING: r"reasoning_content|reasoning_details|extra_content",
        responses.NO_INCLUDE: r"encrypted.content|\binclude\b",
        responses.NO_SUMMARY: r"summar(y|ies)|must be verified|['\"`]reasoning\b",
        chat.NO_EFFORT: r"reasoning.?effort|['\"`]reasoning\b|thinking",
    }.items()
}


class _ListedModel(BaseModel):
    id: str
    parameters: int | None = Field(None, validation_alias=AliasPath("meta", "n_params"))
    context_tokens: int | None = Field(None, validation_alias=AliasPath("meta", "n_ctx"))


class _ModelList(BaseModel):
    data: list[_ListedModel]


class OpenAI:
    def __init__(self, name: str, settings: ModelSettings, environ: Mapping[str, str]) -> None:
        """This blocks, because it reads the system's certificates."""
        self._name = name
        self._settings = settings
        url = URL(settings.openai_base_url or "https://api.openai.com/v1")
        headers, tls = _headers(url, settings, environ), httpx2.create_ssl_context()
        self._http = HttpClient(url.with_user(None), headers, _proxy_for(url), tls)
        self._hosted = _is_hosted(url)
        self._quirks = Quirks(_fallback_flags, initial_flags(url, name))

    async def prepare(self) -> AsyncGenerator[Traits]:
        assumed = HOSTED_CONTEXT_TOKENS if self._hosted else OTHER_CONTEXT_TOKENS
        output = self._settings.max_output_tokens or RESERVED_OUTPUT_TOKENS
        must_ask = self._settings.small is None and not self._hosted
        listed = await self._as_listed() if must_ask else None
        context = self._settings.context_tokens or (listed and listed.context_tokens) or assumed
        is_small = self._settings.is_small(listed.parameters if listed else None)
        has_vision = self._settings.has_vision(reported=self._hosted)
        yield Traits(
            context, output, calls_tools=True, efforts=USUAL_EFFORTS, has_vision=has_vision, is_small=is_small
        )

    async def _as_listed(self) -> _ListedModel | None:
        """llama.cpp reports a model's size and window in its list of models, which others do not."""
        try:
            async with asyncio.timeout(LISTING_SECONDS), self._http.request("models") as response:
                listed = _ModelList.model_validate_json(await response.read()).data
        except TimeoutError:
            return None
        except ModelError as error:
            # If the server is down or still loading its model, raising makes the caller try again.
            if error.fault is Fault.UNAVAILABLE and error.status in (None, HTTPStatus.SERVICE_UNAVAILABLE):
                raise
            return None
        # With one model loaded, llama.cpp accepts any model name.
        own = listed if len(listed) == 1 else [each for each in listed if each.id == self._name]
        return own[0] if own else None

    async def stream(self, request: Request) -> AsyncGenerator[Delta]:
        def write(flags: Flags) -> tuple[str, dict[str, Any]]:
            route, body = (responses.ROUTE, responses.body) if RESPONSES in flags else (chat.ROUTE, chat.body)
            return route, body(self._name, request, self._settings.max_output_tokens, flags)

        async def post(
            written: tuple[str, dict[str, Any]],
        ) -> tuple[aiohttp.ClientResponse, chat.Reply | responses.Reply]:
            opened = await stack.enter_async_context(self._http.request(*written))
            return opened, responses.Reply() if written[0] == responses.ROUTE else chat.Reply()

        async with AsyncExitStack() as stack:
            response, reply = await self._quirks.send(write, post)
            try:
                unfinished: list[bytes] = []
                while True:
                    received = await response.content.readany()
                    for data in _event_data(unfinished, received or b"\n"):
                        for delta in reply.read(data):
                            yield delta
                    if not received:
                        break
            except (aiohttp.ClientError, ValueError, TypeError, AttributeError, KeyError) as error:
                if not reply.has_ended:
                    raise ModelError(Fault.CUT, f"{type(error).__name__}: {error}") from error
        if done := reply.done():
            if "reasoning_content" in done.replay:
                self._quirks.flags |= {chat.ALWAYS_REASONING}
            yield done

    async def check(self) -> None:
        try:
            async with self._http.request("models"):
                pass
        except ModelError as error:
            # A 404 means that the server is up, but has no list of models.
            if error.fault is not Fault.NO_SUCH_MODEL:
                raise

    async def close(self) -> None:
        await self._http.close()


def initial_flags(url: URL, model: str) -> Iterator[str]:
    """Yields the quirks known from the URL and the model's name. Others are learned from errors."""
    host, model = url.host or "", model.lower()
    # Azure's older URL form, which names the deployment, has no Responses route.
    if _RESPONSES_HOST.fullmatch(host) and "deployments" not in url.parts:
        yield RESPONSES
    if _is_hosted(url):
        yield chat.NEW_LIMIT
    if host.endswith("deepseek.com") or model.startswith("deepseek-"):
        yield chat.ALWAYS_REASONING
    if host.endswith("mistral.ai") or "stral" in model:
        yield chat.SHORT_IDS
    if "gemini" in model:
        is_direct = host.endswith("googleapis.com") or not model.startswith("google/")
        yield chat.SIGNED_CALLS if is_direct else chat.SIGNED_DETAILS


def _fallback_flags(error: ModelError, flags: Flags) -> Iterator[Flags]:
    is_about_the_request = error.fault in (Fault.REJECTED, Fault.NO_SUCH_MODEL, Fault.NO_TOOLS)
    if RESPONSES not in flags and is_about_the_request and _ASKS_FOR_RESPONSES.search(error.reason):
        yield flags | {RESPONSES}
        yield flags | {chat.EFFORT_NONE}
        return
    yield from flags_for_error(_ERROR_PATTERNS, error, flags)
    if RESPONSES in flags and (
        error.fault is Fault.NO_SUCH_MODEL
        or error.status in (405, 501)
        or (error.fault in (Fault.REJECTED, Fault.CREDENTIALS) and _LACKS_RESPONSES.search(error.reason))
    ):
        yield flags - {RESPONSES}
        yield flags - {RESPONSES} | {chat.EFFORT_NONE}
    if error.fault is Fault.REJECTED and "max_completion_tokens" in error.reason:
        yield flags - {chat.NEW_LIMIT}
    # A 422 may not say which field is unknown, so each optional field is tried.
    if error.fault is Fault.REJECTED and error.status == 422:
        yield from (flags | {each} for each in (chat.NO_USAGE, responses.NO_SUMMARY, chat.NO_EFFORT))


def _event_data(unfinished: list[bytes], received: bytes) -> list[bytes]:
    """Returns the data of each complete server-sent event line. A partial line is kept in `unfinished`."""
    *lines, rest = received.split(b"\n")
    if lines and unfinished:
        lines[0] = b"".join((*unfinished, lines[0]))
        unfinished.clear()
    if rest:
        unfinished.append(rest)
    return [data for line in lines if line.startswith(b"data:") and (data := line[5:].strip())]


def _is_hosted(url: URL) -> bool:
    return f".{url.host}".endswith((".openai.com", ".azure.com", ".azure.us"))


def _headers(url: URL, settings: ModelSettings, environ: Mapping[str, str]) -> dict[str, str]:
    """Builds the request headers from the variables that OpenAI's own SDK reads."""
    key = settings.openai_api_key
    headers = {"Authorization": f"Bearer {key.get_secret_value() if key else 'unused'}"}
    headers |= {name: environ[each] for name, each in HEADER_VARIABLES.items() if environ.get(each)}
    custom = (line.partition(":") for line in environ.get("OPENAI_CUSTOM_HEADERS", "").splitlines())
    headers |= {name.strip().title(): value.strip() for name, colon, value in custom if colon}
    if url.user:
        headers["Authorization"] = aiohttp.encode_basic_auth(url.user, url.password or "")
    return headers


def _proxy_for(url: URL) -> str | None:
    """Looks up the proxy once. aiohttp would look it up on a thread for every request."""
    proxies = {} if proxy_bypass(url.host_port_subcomponent or "") else getproxies()
    proxy = proxies.get(url.scheme) or proxies.get("all")
    return proxy and (proxy if "://" in proxy else f"http://{proxy}")
