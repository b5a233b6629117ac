"""Declares the core's settings and their environment variables. Channels and plugins declare their own."""

from collections import Counter
from collections.abc import Iterable
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, SecretStr, model_validator

from mercury_bot.settings import fields
from mercury_bot.settings.config import CommaSeparated, Env, Table
from mercury_bot.settings.fields import Credential, Url

SMALL_MODEL_PARAMETERS = 10_000_000_000
STARTER_MODEL = "local:HuggingFaceTB/SmolLM2-360M-Instruct"
DEFAULT_EMBEDDER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
DEFAULT_RERANKER = "cross-encoder/mmarco-mMiniLMv2-L12-H384-v1"
ADVISOR_INTERVALS = (2, 5, 10, 20, 30, 45, 60)
DEFAULT_CONNECTIONS = 16
DEFAULT_OWNER = "owner"
ALL_MEMBERS = "members"
INVITED = "invited"
"""The provider of the accounts that invitations create."""


def _interval(minutes: int) -> int:
    if minutes not in ADVISOR_INTERVALS:
        raise ValueError(f"write one of {', '.join(map(str, ADVISOR_INTERVALS))}.")
    return minutes


def _refuse_repeats(kind: str, values: Iterable[str]) -> None:
    for value, count in Counter(values).items():
        if count > 1:
            raise ValueError(f'the {kind} "{value}" is listed twice. Keep one.')


class ModelSettings(Table):
    name: Annotated[fields.ModelName | None, Env("MERCURY_MODEL")] = None
    others: Annotated[list[fields.ModelName], CommaSeparated, Env("MERCURY_MODELS")] = []
    console: Annotated[fields.ModelName | None, Env("MERCURY_CONSOLE_MODEL")] = None
    advisor: Annotated[fields.ModelName | None, Env("MERCURY_ADVISOR_MODEL")] = None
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

    def has_vision(self, reported: bool) -> bool:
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
    """The settings that `/config` may change for one person or room."""

    enabled: Annotated[bool, Env("MERCURY_MEMORY")] = True
    start_limit: Annotated[int, Field(ge=0, le=100_000), Env("MERCURY_MEMORY_START_LIMIT")] = 4000
    pinned_limit: Annotated[int, Field(ge=1000, le=1_000_000), Env("MERCURY_MEMORY_PINNED_LIMIT")] = 8000
    offers: Annotated[bool, Env("MERCURY_MEMORY_OFFERS")] = True
    journal: Annotated[bool, Env("MERCURY_MEMORY_JOURNAL")] = False
    journal_on_entry_page: Annotated[bool, Env("MERCURY_MEMORY_JOURNAL_ON_ENTRY_PAGE")] = False
    tell_engine_switch: Annotated[bool, Env("MERCURY_MEMORY_TELL_ENGINE_SWITCH")] = False
    advisor: Annotated[bool, Env("MERCURY_ADVISOR")] = True
    advisor_interval: Annotated[int, AfterValidator(_interval), Env("MERCURY_ADVISOR_INTERVAL")] = 10


class SpaceChoices(SpaceSettings):
    """A space's settings, together with the model choices that `/submodels` saves."""

    console_model: str | None = None
    console_effort: str | None = None
    advisor_model: str | None = None
    advisor_effort: str | None = None


class MemorySettings(SpaceSettings):
    directory: Annotated[str | None, Field(min_length=1), Env("MERCURY_MEMORY_DIRECTORY")] = None
    sovereign: Annotated[bool, Env("MERCURY_MEMORY_SOVEREIGN")] = False
    rerank: Annotated[bool, Env("MERCURY_MEMORY_RERANK")] = False
    embedding_model: Annotated[str, Field(min_length=1), Env("MERCURY_EMBEDDING_MODEL")] = DEFAULT_EMBEDDER
    embedding_url: Annotated[Url | None, Env("MERCURY_EMBEDDING_URL")] = None
    embedding_api_key: Annotated[Credential | None, Env("MERCURY_EMBEDDING_API_KEY")] = None
    embedding_unload_after_ms: Annotated[int, Field(ge=0), Env("MERCURY_EMBEDDING_UNLOAD_AFTER_MS")] = 300_000

    def with_server_of(self, model: ModelSettings) -> Self:
        """Defaults the embedder to the chat model's server. The chat model's key is sent to no other."""
        if self.embedding_url:
            return self
        key = self.embedding_api_key or model.openai_api_key
        return self.model_copy(update={"embedding_url": model.openai_base_url, "embedding_api_key": key})


class StoreSettings(Table):
    database_url: Annotated[SecretStr | None, fields.PostgresUrl, Env("DATABASE_URL")] = None
    connections: Annotated[int, Field(ge=4, le=256), Env("MERCURY_DATABASE_CONNECTIONS")] = (
        DEFAULT_CONNECTIONS
    )
    chroma_url: Annotated[Url | None, Env("CHROMA_URL")] = None


class RecordSettings(Table):
    retention_days: Annotated[int | None, Field(ge=0, le=36_500), Env("MERCURY_RETENTION_DAYS")] = None
    audit_days: Annotated[int | None, Field(ge=1, le=36_500), Env("MERCURY_AUDIT_DAYS")] = None

    @property
    def are_kept(self) -> bool:
        return self.retention_days != 0


class TeamSettings(Table):
    name: Annotated[str, Field(max_length=200), Env("MERCURY_TEAM_NAME")] = ""
    persona: Annotated[str, Field(max_length=4000), Env("MERCURY_TEAM_PERSONA")] = ""
    memory_writers: Annotated[str, Field(min_length=1), Env("MERCURY_TEAM_MEMORY_WRITERS")] = ALL_MEMBERS


class KnowledgeSettings(Table):
    sync_interval_ms: Annotated[int, Field(ge=1000), Env("MERCURY_KNOWLEDGE_SYNC_INTERVAL_MS")] = 3_600_000
    max_megabytes: Annotated[int, Field(ge=1, le=200), Env("MERCURY_KNOWLEDGE_MAX_MEGABYTES")] = 50
    reranker: Annotated[str | None, Field(min_length=1), Env("MERCURY_RERANKER")] = None

    def reranker_beside(self, embedder: str) -> str | None:
        """By default, only an operator who runs the embedder locally gets a second local model."""
        runs_locally = embedder.strip().lower() != "none" and not embedder.strip().lower().startswith(
            "openai:"
        )
        name = (self.reranker or (DEFAULT_RERANKER if runs_locally else "none")).strip()
        return None if name.lower() == "none" else name


class WikiSettings(Table):
    publish: Annotated[Literal["direct", "review"], fields.AnyCase, Env("MERCURY_WIKI_PUBLISH")] = "direct"


class Price(Table):
    """What a million tokens cost."""

    input: Annotated[float, Field(ge=0, le=1_000_000)]
    output: Annotated[float, Field(ge=0, le=1_000_000)]


class UsageSettings(Table):
    daily_tokens: Annotated[int | None, Field(ge=0), Env("MERCURY_DAILY_TOKENS")] = None
    prices: Annotated[dict[fields.ModelName, Price], Env("MERCURY_PRICES", is_json=True)] = {}
    currency: Annotated[fields.Currency, Env("MERCURY_CURRENCY")] = "USD"


class AttachmentSettings(Table):
    max_megabytes: Annotated[int, Field(ge=1, le=100), Env("MERCURY_ATTACHMENT_MAX_MEGABYTES")] = 20
    transcriber: Annotated[fields.Transcriber | None, Env("MERCURY_TRANSCRIBER")] = None
    transcriber_url: Annotated[Url | None, Env("MERCURY_TRANSCRIBER_URL")] = None
    transcriber_api_key: Annotated[Credential | None, Env("MERCURY_TRANSCRIBER_API_KEY")] = None


class TurnSettings(Table):
    stall_timeout_ms: Annotated[int, Field(ge=1), Env("TURN_STALL_TIMEOUT_MS")] = 120_000
    per_minute: Annotated[int, Field(ge=1), Env("TURN_PER_MINUTE")] = 300
    max_queued: Annotated[int, Field(ge=0), Env("TURN_MAX_QUEUED")] = 32
    max_steps: Annotated[int, Field(ge=1), Env("TURN_MAX_STEPS")] = 20

    def model_timeout_ms(self, is_small: bool) -> int:
        """Small models get a longer default, because on a CPU they take minutes to read their tools."""
        is_default = "stall_timeout_ms" not in self.model_fields_set
        return 600_000 if is_small and is_default else self.stall_timeout_ms


class ServerSettings(Table):
    host: Annotated[str, Field(min_length=1), Env("HTTP_SURFACE_HOST")] = "127.0.0.1"
    port: Annotated[int, Field(ge=0, le=65535), Env("HTTP_SURFACE_PORT")] = 4100
    public_url: Annotated[Url | None, Env("HTTP_SURFACE_PUBLIC_URL")] = None
    stop_grace_ms: Annotated[int, Field(ge=0, le=3_600_000), Env("MERCURY_STOP_GRACE_MS")] = 20_000
    metrics_token: Annotated[
        Annotated[Credential, fields.HardToGuess] | None, Env("MERCURY_METRICS_TOKEN")
    ] = None

    def address_for_browsers(self, port: int) -> str:
        host = "127.0.0.1" if self.host in ("0.0.0.0", "::") else self.host
        return self.public_url or f"http://{f'[{host}]' if ':' in host else host}:{port}"


class LogSettings(Table):
    format: Annotated[Literal["text", "json"], fields.AnyCase, Env("MERCURY_LOG_FORMAT")] = "text"
    level: Annotated[
        Literal["debug", "info", "warning", "error"], fields.AnyCase, Env("MERCURY_LOG_LEVEL")
    ] = "info"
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
    required_claims: fields.RequiredClaims = {}
    account_claim: fields.ClaimName = "sub"
    scopes: fields.Scopes = []
    private: bool = False
    groups_claim: fields.ClaimName = "groups"
    roles: fields.RequiredClaims = {}
    """Maps a role to the groups whose members hold it."""

    @property
    def url(self) -> str:
        return self.issuer.rstrip("/")


class AuthSettings(Table):
    oidc_issuer: Annotated[Url | None, Env("OIDC_ISSUER")] = None
    oidc_audience: Annotated[str | None, Env("OIDC_AUDIENCE")] = None
    oidc_client_id: Annotated[str | None, Env("OIDC_CLIENT_ID")] = None
    oidc_client_secret: Annotated[SecretStr | None, Env("OIDC_CLIENT_SECRET")] = None
    oidc_required_claims: Annotated[fields.RequiredClaims, Env("OIDC_REQUIRED_CLAIMS", is_json=True)] = {}
    oidc_account_claim: Annotated[fields.ClaimName, Env("OIDC_ACCOUNT_CLAIM")] = "sub"
    oidc_scopes: Annotated[fields.Scopes, Env("OIDC_SCOPES")] = []
    oidc_private: Annotated[bool, Env("OIDC_PRIVATE")] = False
    oidc_groups_claim: Annotated[fields.ClaimName, Env("OIDC_GROUPS_CLAIM")] = "groups"
    oidc_roles: Annotated[fields.RequiredClaims, Env("OIDC_ROLES", is_json=True)] = {}
    web_links: Annotated[bool | None, Env("AUTH_WEB_LINKS")] = None
    more_issuers: list[Issuer] = []
    static_tokens: Annotated[dict[Credential, TokenHolder], Env("AUTH_STATIC_TOKENS", is_json=True)] = {}

    @property
    def issuers(self) -> list[Issuer]:
        """Lists all issuers. Accounts are named `NAME:SUBJECT`, since two issuers may share a subject."""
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
            groups_claim=self.oidc_groups_claim,
            roles=self.oidc_roles,
        )
        return [first, *self.more_issuers]

    @model_validator(mode="after")
    def _issuers_are_whole(self) -> Self:
        if bool(self.oidc_issuer) != bool(self.oidc_audience):
            raise ValueError("set both OIDC_ISSUER and OIDC_AUDIENCE, or neither.")
        for key, value in (("required_claims", self.oidc_required_claims), ("roles", self.oidc_roles)):
            if value and not self.oidc_issuer:
                raise ValueError(
                    f"OIDC_{key.upper()} applies to OIDC_ISSUER, which is not set. "
                    f"Give each of more_issuers its own {key}."
                )
        _refuse_repeats("issuer name", (issuer.name for issuer in self.issuers))
        return self

    def can_sign_in(self, account: str) -> bool:
        """Whether the account has a way to sign in. An issuer cannot be asked, so all its accounts count."""
        provider, _, name = account.partition(":")
        has_token = provider == "static" and any(holder.id == name for holder in self.static_tokens.values())
        return has_token or account == self.owner or provider == INVITED or bool(self.issuer_of(account))

    def decides_on(self, account: str) -> bool:
        """Whether the account is of a kind that these settings give, and not a chat app's."""
        return account.startswith(("static:", "oidc", f"{INVITED}:"))

    def issuer_of(self, account: str) -> Issuer | None:
        return next((each for each in self.issuers if account.startswith(f"{each.name}:")), None)

    @property
    def owner(self) -> str:
        """Returns the account of the first static token, which the terminal uses."""
        return "static:" + next((holder.id for holder in self.static_tokens.values()), DEFAULT_OWNER)


class ListedPerson(Table):
    id: Annotated[str, Field(min_length=1)]
    display_name: Annotated[str | None, Field(alias="displayName")] = None
    roles: list[str] = []
    identities: list[fields.Account]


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
    admins: Annotated[list[fields.Account], CommaSeparated, Env("MERCURY_ADMINS")] = []


class Settings(Table):
    language: Annotated[fields.Language, Env("MERCURY_LANGUAGE")] = "en"
    time_zone: Annotated[fields.TimeZone, Env("MERCURY_TIME_ZONE")] = "UTC"
    secret_key: Annotated[Annotated[SecretStr, fields.HardToGuess] | None, Env("MERCURY_SECRET_KEY")] = None
    team: TeamSettings
    knowledge: KnowledgeSettings
    wiki: WikiSettings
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
