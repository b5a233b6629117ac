"""Reads and validates the `[plugins.mcp.NAME]` tables of the settings."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, NonNegativeInt, PositiveInt, model_validator
from yarl import URL

from mercury_bot.auth.oauth import LoginSettings, OAuth
from mercury_bot.settings import ConfigError, Credential, Section, Table, Url
from mercury_bot.util.text import BLANK

# With no doubled underscore in a server's name, NAME__TOOL can mean only one thing.
_NAME = re.compile(r"(?=.{1,24}\Z)[a-z][a-z0-9]*([_-][a-z0-9]+)*")
_VARIABLE = re.compile(r"\$\{(\w+)\}")
_HEADER = re.compile(r"[A-Za-z0-9_-]+: [ -~]*")
# Hiding a shorter value would garble results.
SHORTEST_SECRET = 8


class ServerLogin(Table):
    """The `oauth` table. Without the two addresses, Mercury discovers whatever it leaves out."""

    authorize_url: Url | None = None
    token_url: Url | None = None
    client_id: str | None = None
    client_secret: Credential | None = None
    scopes: list[str] = []
    client_auth: Literal["basic", "post"] = "basic"
    resource: str | None = None
    issuer: Url | None = None
    client_document: bool = True

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if self.authorize_url or self.token_url:
            if not (self.authorize_url and self.token_url) or self.client_id is None:
                raise ValueError("set authorize_url, token_url and client_id, or leave out both addresses.")
            if self.model_fields_set & {"issuer", "client_document"}:
                raise ValueError(
                    "issuer and client_document are for discovery. Remove them or the addresses."
                )
        elif self.resource is not None:
            raise ValueError("resource goes with authorize_url and token_url. Otherwise the server names it.")
        elif self.client_secret and not (self.client_id and self.issuer):
            raise ValueError("with client_secret, set client_id, and the issuer that alone may be sent it.")
        elif self.client_id is not None and not re.fullmatch(r"[ -~]{1,2000}", self.client_id):
            raise ValueError("client_id is empty, or is not ASCII on one line.")
        return self


class ServerSettings(Table):
    command: str | None = None
    args: list[str] = []
    env: dict[str, str] = Field({}, repr=False)
    cwd: str | None = None
    url: Url | None = None
    headers: dict[str, str] = Field({}, repr=False)
    oauth: ServerLogin | None = None
    enabled: bool = True
    role: str | None = None
    tools: list[str] = ["*"]
    read_only: list[str] = []
    trust_hints: bool = False
    timeout_ms: PositiveInt = 60_000
    connect_timeout_ms: PositiveInt = 30_000
    wait_ms: NonNegativeInt = 5000

    @model_validator(mode="after")
    def _is_of_one_kind(self) -> Self:
        if bool(self.command) == bool(self.url):
            raise ValueError("set command to start a server, or url to reach one, but not both.")
        if self.command and (self.headers or self.oauth):
            raise ValueError("headers and oauth go with url. Give a command its keys in env.")
        if self.url and (self.args or self.env or self.cwd):
            raise ValueError("args, env and cwd go with command. Give a url its keys in headers.")
        if not all(_HEADER.fullmatch(f"{name}: {value}") for name, value in self.headers.items()):
            raise ValueError("a header is ASCII on one line. Look for curly quotes or a stray space.")
        if self.oauth and "authorization" in map(str.lower, self.headers):
            raise ValueError("with oauth, each person's login fills the Authorization header. Remove it.")
        return self

    def allows(self, tool: str) -> bool:
        return _matches(tool, self.tools)

    def is_read_only(self, tool: str, hint: bool) -> bool:
        return _matches(tool, self.read_only) or (self.trust_hints and hint)


@dataclass(frozen=True)
class ServerConfig:
    """One configured server: its settings, and the values derived from them."""

    name: str
    settings: ServerSettings
    folder: Path
    """The command's working folder. It is not the home folder, whose `.env` many servers would load."""
    secrets: tuple[str, ...] = field(repr=False)

    @property
    def login(self) -> OAuth | None:
        """The client, if the operator has written all of it."""
        if not ((oauth := self.settings.oauth) and oauth.token_url):
            return None
        return LoginSettings.model_construct(**dict(oauth)).client(resource=self.settings.url)

    @property
    def discovers_login(self) -> bool:
        """A server that is sent headers or a password may answer 401 because those are wrong."""
        settings = self.settings
        if settings.oauth:
            return not settings.oauth.token_url
        return bool(settings.url and not settings.headers and "@" not in URL(settings.url).raw_authority)

    @property
    def discovers_scopes(self) -> bool:
        return self.discovers_login and not (self.settings.oauth and self.settings.oauth.scopes)

    def hide_secrets(self, text: str, token: str | None = None) -> str:
        for secret in filter(None, (*self.secrets, token)):
            text = text.replace(secret, BLANK)
        return text


def read_server_configs(section: Section) -> list[ServerConfig]:
    tables = {name: section.child(name) for name in sorted(section.values)}
    return [_read(name, own) for name, own in tables.items() if own.values.get("enabled") is not False]


def _read(name: str, section: Section) -> ServerConfig:
    where = ".".join(section.path)
    if not _NAME.fullmatch(name):
        raise ConfigError(
            f"{where}: name a server with up to 24 lower-case letters, digits and single _ or -."
        )
    if name == "memory":
        raise ConfigError(f"{where}: that is the name of Mercury's own memory. Choose another.")

    def value_of(variable: str) -> str:
        if not (value := section.environ.get(variable, "").strip()):
            raise ConfigError(f"{where} needs the variable {variable}. Set it, or add it to .env.")
        return value

    def expanded(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: expanded(each) for key, each in value.items()}
        if isinstance(value, list):
            return [expanded(each) for each in value]
        return _VARIABLE.sub(lambda found: value_of(found[1]), value) if isinstance(value, str) else value

    settings = replace(section, values=expanded(dict(section.values))).read(ServerSettings)
    written = (text for key in ("env", "headers") for text in section.values.get(key, {}).values())
    secrets = [value_of(variable) for text in written for variable in _VARIABLE.findall(text)]
    has_key = secrets or "authorization" in map(str.lower, settings.headers)
    if has_key and not (settings.role or settings.oauth):
        raise ConfigError(f"{where}: a key acts as Mercury, so set the role whose holders may use it.")
    folder = section.home / Path(settings.cwd or f"mcp/{name}").expanduser()
    return ServerConfig(
        name, settings, folder, tuple(each for each in secrets if len(each) >= SHORTEST_SECRET)
    )


def _matches(name: str, patterns: Iterable[str]) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in patterns)
