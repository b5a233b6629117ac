"""Validated field types for settings, such as URLs, credentials, accounts and model names."""

import re
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, Field, HttpUrl, SecretStr, TypeAdapter

from mercury_bot.i18n import find_language, find_zone

PROVIDERS = ("openai", "anthropic", "ollama", "local")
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


def _currency(value: str) -> str:
    if not re.fullmatch("[A-Za-z]{3}", value):
        raise ValueError("write a currency's code, such as USD or EUR.")
    return value.upper()


def _url(value: str) -> str:
    try:
        TypeAdapter(HttpUrl).validate_python(value)
    except ValueError:
        raise ValueError("write a full address that starts with http:// or https://.") from None
    return value


def _postgres(value: object) -> object:
    """Normalizes a PostgreSQL URL, because hosting providers spell the scheme in several ways."""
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
    """Splits scopes at spaces, as OAuth does, and at commas, as Mercury's other lists do."""
    items = written if isinstance(written, list) else [written]
    if not all(isinstance(item, str) for item in items):
        return written
    return " ".join(map(str, items)).replace(",", " ").split()


def _scope(value: str) -> str:
    if not re.fullmatch(r"[\w.:/@+*-]+", value, re.ASCII):
        raise ValueError("write scopes with spaces or commas between them, such as: openid profile")
    return value


Account = Annotated[str, AfterValidator(_account)]
ModelName = Annotated[str, AfterValidator(_model_name)]
Transcriber = Annotated[str, AfterValidator(_transcriber)]
Language = Annotated[str, AfterValidator(_language)]
TimeZone = Annotated[str, AfterValidator(_zone)]
Currency = Annotated[str, AfterValidator(_currency)]
Url = Annotated[str, AfterValidator(_url)]
Credential = Annotated[SecretStr, BeforeValidator(_header_safe)]
ClaimName = Annotated[str, Field(min_length=1)]
RequiredClaims = dict[ClaimName, Annotated[list[str], BeforeValidator(_claim_values)]]
Scopes = Annotated[list[Annotated[str, AfterValidator(_scope)]], BeforeValidator(_scopes)]
HardToGuess = AfterValidator(_hard_to_guess)
PostgresUrl = BeforeValidator(_postgres)
AnyCase = BeforeValidator(lambda value: str(value).lower())
