"""Resolves a bearer token to an account, through static tokens, OIDC issuers or web sign-ins."""

import hashlib
from typing import Protocol

from mercury_bot.auth.oidc import OidcIssuers
from mercury_bot.auth.sign_ins import SignIns
from mercury_bot.settings.schema import AuthSettings


class AuthProvider(Protocol):
    async def account_for(self, token: str) -> str | None: ...


class StaticTokens:
    def __init__(self, settings: AuthSettings) -> None:
        self._accounts = {
            _digest(token.get_secret_value()): f"static:{holder.id}"
            for token, holder in settings.static_tokens.items()
        }

    async def account_for(self, token: str) -> str | None:
        # Only digests are compared, so the lookup's timing reveals nothing about a token.
        return self._accounts.get(_digest(token))


def providers_for(settings: AuthSettings, sign_ins: SignIns) -> list[AuthProvider]:
    """Returns the providers to try in order. The list is empty if there is no way to sign in."""
    static: list[AuthProvider] = [StaticTokens(settings)] if settings.static_tokens else []
    configured = [*static, OidcIssuers(settings.issuers)] if settings.issuers else static
    return [*configured, sign_ins] if configured or settings.web_links else []


def _digest(token: str) -> bytes:
    return hashlib.sha256(token.encode()).digest()
