"""Resolves a bearer token to an account, through static tokens, OIDC issuers or web sign-ins."""

import hashlib

from mercury_bot.auth.oidc import OidcIssuers
from mercury_bot.auth.sign_ins import SignIns
from mercury_bot.people import Standing
from mercury_bot.settings.schema import AuthSettings


class StaticTokens:
    def __init__(self, settings: AuthSettings) -> None:
        self._accounts = {
            _digest(token.get_secret_value()): f"static:{holder.id}"
            for token, holder in settings.static_tokens.items()
        }

    async def account_for(self, token: str) -> str | None:
        # Only digests are compared, so the lookup's timing reveals nothing about a token.
        return self._accounts.get(_digest(token))


class Authenticator:
    """Finds the account behind a bearer token: a static token, an issuer's, or one that Mercury issued."""

    def __init__(self, settings: AuthSettings, sign_ins: SignIns) -> None:
        self.is_configured = bool(settings.static_tokens or settings.issuers or settings.web_links)
        self.issuers = OidcIssuers(settings.issuers)
        self._static = StaticTokens(settings)
        self._sign_ins = sign_ins

    async def identify(self, token: str) -> tuple[str, Standing | None] | None:
        """A token that Mercury issued has no standing, so the account's own channel is asked for it."""
        if account := await self._static.account_for(token):
            return account, Standing.SIGNED_IN
        if self.issuers.by_name and (account := await self.issuers.account_for(token)):
            return account, Standing.SIGNED_IN
        return (account, None) if (account := await self._sign_ins.account_for(token)) else None


def _digest(token: str) -> bytes:
    return hashlib.sha256(token.encode()).digest()
