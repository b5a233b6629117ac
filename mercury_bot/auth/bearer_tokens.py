"""Resolves a bearer token to an account, through static tokens, OIDC issuers, web sign-ins or API tokens."""

import hashlib
from typing import NamedTuple

from mercury_bot.auth.api_tokens import ApiTokens, Scope
from mercury_bot.auth.oidc import OidcIssuers
from mercury_bot.auth.sign_ins import SignIns
from mercury_bot.i18n import N_, UserError
from mercury_bot.people import Standing
from mercury_bot.settings.schema import AuthSettings
from mercury_bot.store import Database
from mercury_bot.util import clock


class Bearer(NamedTuple):
    account: str
    standing: Standing | None
    """A token that Mercury issued has no standing, so the account's own channel is asked for it."""
    scope: Scope | None = None
    """It is None for every token that is not a named API token."""
    groups: frozenset[str] | None = None
    """It is None for every token that is not an issuer's."""


class TokenPaused(UserError):
    def __init__(self) -> None:
        super().__init__(N_("This API token is paused. Sign in to Mercury's web app, and it works again."))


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

    def __init__(self, settings: AuthSettings, database: Database, grace: int = 0) -> None:
        self.issuers = OidcIssuers(settings.issuers)
        self.grace = grace
        """How long the API tokens of an issuer's account go on working after its last sign-in has ended."""
        self._static = StaticTokens(settings)
        self._sign_ins = SignIns(database)
        self._api_tokens = ApiTokens(database)

    async def identify(self, token: str) -> Bearer | None:
        if account := await self._static.account_for(token):
            return Bearer(account, Standing.SIGNED_IN)
        if named := await self._api_tokens.find(token):
            if (pauses_at := named.pauses_at(self.grace)) and pauses_at <= clock.now():
                raise TokenPaused
            await self._api_tokens.record_use(named)
            return Bearer(named.account, None, named.scope)
        if self.issuers.by_name and (found := await self.issuers.identify(token)):
            return Bearer(found.account, Standing.SIGNED_IN, groups=found.groups)
        return Bearer(account, None) if (account := await self._sign_ins.account_for(token)) else None


def has_auth_provider(settings: AuthSettings) -> bool:
    return bool(settings.static_tokens or settings.issuers or settings.web_links)


def _digest(token: str) -> bytes:
    return hashlib.sha256(token.encode()).digest()
