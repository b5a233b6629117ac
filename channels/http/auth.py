"""From a bearer token to an account."""

import hashlib
import hmac
from collections.abc import Sequence
from typing import Protocol

from mercury_bot.settings import AuthSettings

from .oidc import OidcTokens


class AuthProvider(Protocol):
    async def account_for(self, token: str) -> str | None: ...


class StaticTokens:
    def __init__(self, settings: AuthSettings) -> None:
        self._accounts = [
            (_digest(token.get_secret_value()), f"static:{holder.id}")
            for token, holder in settings.static_tokens.items()
        ]

    async def account_for(self, token: str) -> str | None:
        # Digests have one length and all are compared, so the time taken tells nothing.
        offered = _digest(token)
        matches = [account for digest, account in self._accounts if hmac.compare_digest(digest, offered)]
        return matches[0] if matches else None


def providers_for(settings: AuthSettings) -> list[AuthProvider]:
    static: list[AuthProvider] = [StaticTokens(settings)] if settings.static_tokens else []
    return [*static, *map(OidcTokens, settings.issuers)]


async def authenticate(providers: Sequence[AuthProvider], authorization: str) -> str | None:
    scheme, _, token = authorization.strip().partition(" ")
    if scheme.lower() == "bearer" and token.isascii():
        for provider in providers:
            if account := await provider.account_for(token.strip()):
                return account
    return None


def _digest(token: str) -> bytes:
    return hashlib.sha256(token.encode()).digest()
