"""The core's settings. Channels and plugins declare their own."""

import re
from collections import Counter
from collections.abc import Iterable
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, HttpUrl, SecretStr, TypeAdapter, model_validator

from mercury_bot.i18n import find_language, find_zone
from mercury_bot.settings.config import CommaSeparated, Env, Table

SMALL_MODEL_PARAMETERS = 10_000_000_000
STARTER_MODEL = "local:HuggingFaceTB/SmolLM2-360M-Instruct"
DEFAULT_EMBEDDER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
PROVIDERS = ("openai", "anthropic", "ollama", "local")
ADVISOR_INTERVALS = (2, 5, 10, 20, 30, 45, 60)
DEFAULT_OWNER = "owner"
ACCOUNT = re.compile(r"[a-z][a-z0-9_-]*:\S.{0,499}")


def _model_name(value: str) -> str:
    provider, _, name = value.partition(":")
    if provider.lower() not in PROVIDERS or not name.strip():
        raise ValueError("write openai:NAME, anthropic:NAME, ollama:NAME or local:HUB_ID_OR_PATH.")
    return f"{provider.lower()}:{name.strip()}"


def _transcriber(value: str) -> str:
    if not re.fullmatch(r"(local|openai):\S.*", value):
        raise ValueError("write local:HUB_ID_OR_PATH, such as local:openai/whisper-small, or openai:NAME.")
    return value


def _language(value: str) -> str:
    if found := find_language(value):
        return found
    raise ValueError(f'"{value}" is not a language. Write a code such as en or it.')


def _zone(value: str) -> str:
    if found := find_zone(value):
        return found
    raise ValueError(f'"{value}" is not a time zone. Write an IANA name such as Europe/Rome.')


def _interval(minutes: int) -> int:
    if minutes not in ADVISOR_INTERVALS:
        raise ValueError(f"write one of {', '.join(map(str, ADVISOR_INTERVALS))}.")
    return minutes


def _url(value: str) -> str:
    try:
        TypeAdapter(HttpUrl).validate_python(value)
    except ValueError:
        raise ValueError("write a full address that starts with http:// or https://.") from None
    return value


def _postgres(value: object) -> object:
    """Hosts and other programs spell the scheme in several ways."""
    if not isinstance(value, str):
        return value
    if not (found := re.fullmatch(r"postgres(?:ql)?(?:\+\w+)?://(.*)", value.strip(), re.IGNORECASE)):
        raise ValueError("write postgresql://USER:PASSWORD@HOST/DATABASE, or unset it to use SQLite.")
    return f"postgresql://{found[1]}"


def _header_safe(value: object) -> object:
    if isinstance(value, str):
        value = value.strip()
        if not value or not all("!" <= character <= "~" for character in value):
            raise ValueError("a key or token is ASCII with no spaces. Look for curly quotes or a stray word.")
    return value


def _hard_to_guess(secret: SecretStr) -> SecretStr:
    if len(secret) < 16:
        raise ValueError("write 16 or more random characters, as `openssl rand -hex 24` makes.")
    return secret


def is_account(text: str) -> bool:
    return bool(ACCOUNT.fullmatch(text)) and text.isprintable()


def _account(value: str) -> str:
    if not is_account(value):
        raise ValueError(f'"{value}" is not an account. Write PROVIDER:ID, such as static:owner.')
    return value


def claim_text(value: object) -> str | None:
    """Claims are compared as text, since issuers send `true` and `"true"`, or `7` and `"7"`, alike."""
    if isinstance(value, bool):
        return str(value).lower()
    return str(value) if isinstance(value, str | int) else None


def _claim_values(written: object) -> list[str | None]:
    values = [claim_text(each) for each in (written if isinstance(written, list) else [written])]
    if not (values and all(value and value.strip() for value in values)):
        raise ValueError('give each claim a value or a list of values, such as "example.com" or true.')
    return values


def _scopes(written: object) -> object:
    """OAuth separates scopes with spaces, and Mercury's other lists use commas."""
    items = written if isinstance(written, list) else [written]
    if not all(isinstance(item, str) for item in items):
        return written
    return " ".join(map(str, items)).replace(",", " ").split()


def _scope(value: str) -> str:
    if not re.fullmatch(r"[\w.:/@+*-]+", value, re.ASCII):
        raise ValueError("write scopes with spaces or commas between them, such as: openid profile")
    return value


def _refuse_repeats(kind: str, values: Iterable[str]) -> None:
    for value, count in Counter(values).items():
        if count > 1:
            raise ValueError(f'the {kind} "{value}" is listed twice. Keep one.')


Account = Annotated[str, AfterValidator(_account)]
ModelName = Annotated[str, AfterValidator(_model_name)]
Url = Annotated[str, AfterValidator(_url)]
Credential = Annotated[SecretStr, BeforeValidator(_header_safe)]
ClaimName = Annotated[str, Field(min_length=1)]
RequiredClaims = dict[ClaimName, Annotated[list[str], BeforeValidator(_claim_values)]]
Scopes = Annotated[list[Annotated[str, AfterValidator(_scope)]], BeforeValidator(_scopes)]
_Long = AfterValidator(_hard_to_guess)
_AnyCase = BeforeValidator(lambda value: str(value).lower())


class ModelSettings(Table):
    name: Annotated[ModelName | None, Env("MERCURY_MODEL")] = None
    others: Annotated[list[ModelName], CommaSeparated, Env("MERCURY_MODELS")] = []
    console: Annotated[ModelName | None, Env("MERCURY_CONSOLE_MODEL")] = None
    advisor: Annotated[ModelName | None, Env("MERCURY_ADVISOR_MODEL")] = None
    context_tokens: Annotated[int | None, Field(ge=1024), Env("MERCURY_CONTEXT_TOKENS")] = None
    max_output_tokens: Annotated[int | None, Field(ge=1), Env("MERCURY_MAX_OUTPUT_TOKENS")] = None
    tools: Annotated[bool, Env("MERCURY_MODEL_TOOLS")] = True
    small: Annotated[bool | None, Env("MERCURY_MODEL_SMALL")] = None
    vision: Annotated[bool | None, Env("MERCURY_MODEL_VISION")] = None
    retries: Annotated[int, Field(ge=0, le=10), Env("MERCURY_MODEL_RETRIES")] = 2
    retry_delay_ms: Annotated[int, Field(ge=0), Env("MERCURY_MODEL_RETRY_DELAY_MS")] = 500
    unload_after_ms: Annotated[int, Field(ge=0), Env("MERCURY_MODEL_UNLOAD_AFTER_MS")] = 1_800_000
    openai_base_url: Annotated[Url | None, Env("OPENAI_BASE_URL")] = None
    openai_api_key: Annotated[Credential | None, Env("OPENAI_API_KEY")] = None
    anthropic_base_url: Annotated[Url | None, Env("ANTHROPIC_BASE_URL")] = None
    anthropic_api_key: Annotated[Credential | None, Env("ANTHROPIC_API_KEY")] = None
    ollama_host: Annotated[str, Env("OLLAMA_HOST")] = "127.0.0.1"
    ollama_api_key: Annotated[Credential | None, Env("OLLAMA_API_KEY")] = None
    ollama_model: Annotated[str | None, Env("OLLAMA_MODEL")] = None

    @property
    def chosen(self) -> str:
        return self.name or (f"ollama:{self.ollama_model}" if self.ollama_model else STARTER_MODEL)

    @property
    def is_starter(self) -> bool:
        return not (self.name or self.ollama_model)

    def is_small(self, parameters: int | None) -> bool:
        """`parameters` is the model's size, if its server reports one."""
        return 0 < (parameters or 0) < SMALL_MODEL_PARAMETERS if self.small is None else self.small

    def missing_key(self, name: str) -> str | None:
        if name.startswith("openai:") and not (self.openai_api_key or self.openai_base_url):
            return "an openai: model needs OPENAI_API_KEY, or OPENAI_BASE_URL for your own server."
        if name.startswith("anthropic:") and not self.anthropic_api_key:
            return "an anthropic: model needs ANTHROPIC_API_KEY."
        return None

    def sees(self, reported: bool) -> bool:
        return reported if self.vision is None else self.vision

    @model_validator(mode="after")
    def _has_its_key(self) -> Self:
        for name in filter(None, (self.chosen, self.console, self.advisor)):
            if problem := self.missing_key(name):
                raise ValueError(problem)
        return self


class SessionSettings(Table):
    idle_timeout_ms: Annotated[int, Field(ge=0), Env("SESSION_IDLE_TIMEOUT_MS")] = 1_800_000
    resume_max_chars: Annotated[int, Field(ge=0), Env("SESSION_RESUME_MAX_CHARS")] = 30_000


class SpaceSettings(Table):
    """What `/config` may change for one person or room."""

    enabled: Annotated[bool, Env("MERCURY_MEMORY")] = True
    start_limit: Annotated[int, Field(ge=0, le=100_000), Env("MERCURY_MEMORY_START_LIMIT")] = 4000
    pinned_limit: Annotated[int, Field(ge=1000, le=1_000_000), Env("MERCURY_MEMORY_PINNED_LIMIT")] = 8000
    journal: Annotated[bool, Env("MERCURY_MEMORY_JOURNAL")] = False
    journal_on_entry_page: Annotated[bool, Env("MERCURY_MEMORY_JOURNAL_ON_ENTRY_PAGE")] = False
    tell_engine_switch: Annotated[bool, Env("MERCURY_MEMORY_TELL_ENGINE_SWITCH")] = False
    advisor: Annotated[bool, Env("MERCURY_ADVISOR")] = True
    advisor_interval: Annotated[int, AfterValidator(_interval), Env("MERCURY_ADVISOR_INTERVAL")] = 10


class SpaceChoices(SpaceSettings):
    """With what `/submodels` saves."""

    console_model: str | None = None
    console_effort: str | None = None
    advisor_model: str | None = None
    advisor_effort: str | None = None


class MemorySettings(SpaceSettings):
    directory: Annotated[str | None, Field(min_length=1), Env("MERCURY_MEMORY_DIRECTORY")] = None
    sovereign: Annotated[bool, Env("MERCURY_MEMORY_SOVEREIGN")] = False
    embedding_model: Annotated[str, Field(min_length=1), Env("MERCURY_EMBEDDING_MODEL")] = DEFAULT_EMBEDDER
    embedding_url: Annotated[Url | None, Env("MERCURY_EMBEDDING_URL")] = None
    embedding_api_key: Annotated[Credential | None, Env("MERCURY_EMBEDDING_API_KEY")] = None
    embedding_unload_after_ms: Annotated[int, Field(ge=0), Env("MERCURY_EMBEDDING_UNLOAD_AFTER_MS")] = 300_000

    def with_server_of(self, model: ModelSettings) -> Self:
        """The chat model's key goes only to the chat model's server."""
        if self.embedding_url:
            return self
        key = self.embedding_api_key or model.openai_api_key
        return self.model_copy(update={"embedding_url": model.openai_base_url, "embedding_api_key": key})


class StoreSettings(Table):
    database_url: Annotated[SecretStr | None, BeforeValidator(_postgres), Env("DATABASE_URL")] = None
    chroma_url: Annotated[Url | None, Env("CHROMA_URL")] = None


class RecordSettings(Table):
    retention_days: Annotated[int | None, Field(ge=0, le=36_500), Env("MERCURY_RETENTION_DAYS")] = None

    @property
    def are_kept(self) -> bool:
        return self.retention_days != 0


class UsageSettings(Table):
    daily_tokens: Annotated[int | None, Field(ge=0), Env("MERCURY_DAILY_TOKENS")] = None


class AttachmentSettings(Table):
    max_megabytes: Annotated[int, Field(ge=1, le=100), Env("MERCURY_ATTACHMENT_MAX_MEGABYTES")] = 20
    transcriber: Annotated[
        Annotated[str, AfterValidator(_transcriber)] | None, Env("MERCURY_TRANSCRIBER")
    ] = None
    transcriber_url: Annotated[Url | None, Env("MERCURY_TRANSCRIBER_URL")] = None
    transcriber_api_key: Annotated[Credential | None, Env("MERCURY_TRANSCRIBER_API_KEY")] = None


class TurnSettings(Table):
    stall_timeout_ms: Annotated[int, Field(ge=1), Env("TURN_STALL_TIMEOUT_MS")] = 120_000
    per_minute: Annotated[int, Field(ge=1), Env("TURN_PER_MINUTE")] = 300
    max_queued: Annotated[int, Field(ge=0), Env("TURN_MAX_QUEUED")] = 32
    max_steps: Annotated[int, Field(ge=1), Env("TURN_MAX_STEPS")] = 20

    def model_timeout_ms(self, is_small: bool) -> int:
        """On a CPU, a small model reads its tools for minutes before it writes a word."""
        is_default = "stall_timeout_ms" not in self.model_fields_set
        return 600_000 if is_small and is_default else self.stall_timeout_ms


class ServerSettings(Table):
    host: Annotated[str, Field(min_length=1), Env("HTTP_SURFACE_HOST")] = "127.0.0.1"
    port: Annotated[int, Field(ge=0, le=65535), Env("HTTP_SURFACE_PORT")] = 4100
    public_url: Annotated[Url | None, Env("HTTP_SURFACE_PUBLIC_URL")] = None
    stop_grace_ms: Annotated[int, Field(ge=0, le=3_600_000), Env("MERCURY_STOP_GRACE_MS")] = 20_000
    metrics_token: Annotated[Annotated[Credential, _Long] | None, Env("MERCURY_METRICS_TOKEN")] = None

    def address_for_browsers(self, port: int) -> str:
        host = "127.0.0.1" if self.host in ("0.0.0.0", "::") else self.host
        return self.public_url or f"http://{f'[{host}]' if ':' in host else host}:{port}"


class LogSettings(Table):
    format: Annotated[Literal["text", "json"], _AnyCase, Env("MERCURY_LOG_FORMAT")] = "text"
    level: Annotated[Literal["debug", "info", "warning", "error"], _AnyCase, Env("MERCURY_LOG_LEVEL")] = (
        "info"
    )
    sensitive: Annotated[bool, Env("MERCURY_LOG_SENSITIVE")] = False


class TokenHolder(Table):
    id: Annotated[str, Field(min_length=1, max_length=200)]
    display_name: Annotated[str | None, Field(alias="displayName")] = None


class Issuer(Table):
    name: Annotated[str, Field(pattern=r"^oidc[a-z0-9_-]*$")]
    issuer: Url
    audience: Annotated[str, Field(min_length=1)]
    client_id: str | None = None
    client_secret: SecretStr | None = None
    required_claims: RequiredClaims = {}
    account_claim: ClaimName = "sub"
    scopes: Scopes = []
    private: bool = False

    @property
    def url(self) -> str:
        return self.issuer.rstrip("/")


class AuthSettings(Table):
    oidc_issuer: Annotated[Url | None, Env("OIDC_ISSUER")] = None
    oidc_audience: Annotated[str | None, Env("OIDC_AUDIENCE")] = None
    oidc_client_id: Annotated[str | None, Env("OIDC_CLIENT_ID")] = None
    oidc_client_secret: Annotated[SecretStr | None, Env("OIDC_CLIENT_SECRET")] = None
    oidc_required_claims: Annotated[RequiredClaims, Env("OIDC_REQUIRED_CLAIMS", is_json=True)] = {}
    oidc_account_claim: Annotated[ClaimName, Env("OIDC_ACCOUNT_CLAIM")] = "sub"
    oidc_scopes: Annotated[Scopes, Env("OIDC_SCOPES")] = []
    oidc_private: Annotated[bool, Env("OIDC_PRIVATE")] = False
    web_links: Annotated[bool | None, Env("AUTH_WEB_LINKS")] = None
    more_issuers: list[Issuer] = []
    static_tokens: Annotated[dict[Credential, TokenHolder], Env("AUTH_STATIC_TOKENS", is_json=True)] = {}

    @property
    def issuers(self) -> list[Issuer]:
        """Each names its accounts `NAME:SUBJECT`, since two issuers may use the same subject."""
        if not (self.oidc_issuer and self.oidc_audience):
            return self.more_issuers
        first = Issuer(
            name="oidc",
            issuer=self.oidc_issuer,
            audience=self.oidc_audience,
            client_id=self.oidc_client_id,
            client_secret=self.oidc_client_secret,
            required_claims=self.oidc_required_claims,
            account_claim=self.oidc_account_claim,
            scopes=self.oidc_scopes,
            private=self.oidc_private,
        )
        return [first, *self.more_issuers]

    @model_validator(mode="after")
    def _issuers_are_whole(self) -> Self:
        if bool(self.oidc_issuer) != bool(self.oidc_audience):
            raise ValueError("set both OIDC_ISSUER and OIDC_AUDIENCE, or neither.")
        if self.oidc_required_claims and not self.oidc_issuer:
            raise ValueError(
                "OIDC_REQUIRED_CLAIMS applies to OIDC_ISSUER, which is not set. "
                "Give each of more_issuers its own required_claims."
            )
        _refuse_repeats("issuer name", (issuer.name for issuer in self.issuers))
        return self

    def can_sign_in(self, account: str) -> bool:
        """An issuer cannot be asked about someone who is not there, so its accounts all count."""
        provider, _, name = account.partition(":")
        has_token = provider == "static" and any(holder.id == name for holder in self.static_tokens.values())
        return has_token or account == self.owner or any(issuer.name == provider for issuer in self.issuers)

    @property
    def owner(self) -> str:
        """The account that the terminal speaks as: the first token's."""
        return "static:" + next((holder.id for holder in self.static_tokens.values()), DEFAULT_OWNER)


class ListedPerson(Table):
    id: Annotated[str, Field(min_length=1)]
    display_name: Annotated[str | None, Field(alias="displayName")] = None
    roles: list[str] = []
    identities: list[Account]


def _unambiguous(people: list[ListedPerson]) -> list[ListedPerson]:
    _refuse_repeats("id", (person.id for person in people))
    _refuse_repeats("account", (account for person in people for account in set(person.identities)))
    return people


class DirectorySettings(Table):
    people: Annotated[
        Annotated[list[ListedPerson], AfterValidator(_unambiguous)] | None,
        Env("DIRECTORY_STATIC_PEOPLE", is_json=True),
    ] = None


class AccessSettings(Table):
    unknown: Annotated[Literal["deny", "allow"], Env("MERCURY_ACCESS_UNKNOWN")] = "deny"
    admins: Annotated[list[Account], CommaSeparated, Env("MERCURY_ADMINS")] = []


class Settings(Table):
    language: Annotated[str, AfterValidator(_language), Env("MERCURY_LANGUAGE")] = "en"
    time_zone: Annotated[str, AfterValidator(_zone), Env("MERCURY_TIME_ZONE")] = "UTC"
    secret_key: Annotated[Annotated[SecretStr, _Long] | None, Env("MERCURY_SECRET_KEY")] = None
    model: ModelSettings
    session: SessionSettings
    memory: MemorySettings
    store: StoreSettings
    records: RecordSettings
    usage: UsageSettings
    attachments: AttachmentSettings
    turn: TurnSettings
    server: ServerSettings
    log: LogSettings
    auth: AuthSettings
    directory: DirectorySettings
    access: AccessSettings
    channels: dict[str, Any] = Field(default_factory=dict)
    plugins: dict[str, Any] = Field(default_factory=dict)
