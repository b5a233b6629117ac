"""Verifies bearer tokens that an OpenID Connect issuer has signed."""

import asyncio
import logging
from collections.abc import Iterable
from typing import Any, Literal

import aiohttp
import jwt
from yarl import URL

from mercury_bot.auth.claims import (
    Identified,
    TokenRefused,
    account_of,
    groups_of,
    is_multi_tenant,
    matches_issuer,
    may_declare_issuer,
    scopes_for,
)
from mercury_bot.auth.oauth import GrantRefused, OAuth, ServiceDown
from mercury_bot.settings.schema import Issuer
from mercury_bot.util import clock
from mercury_bot.util.rate_limit import RateLimit

log = logging.getLogger(__name__)

# Only public-key algorithms are allowed. With HMAC, anyone could sign with the issuer's published key.
ALGORITHMS = ["RS256", "RS384", "RS512", "PS256", "PS384", "PS512", "ES256", "ES384", "ES512", "EdDSA"]
KEYS_LIFETIME = 10 * clock.MINUTE
CLOCK_SKEW_SECONDS = 60
FETCHES_PER_MINUTE = 10
REFUSALS_LOGGED_PER_MINUTE = 20
TIMEOUT = aiohttp.ClientTimeout(total=5)
DISCOVERY_ERRORS = (aiohttp.ClientError, TimeoutError, ValueError, KeyError, TypeError)


async def discover(issuer: str) -> tuple[dict[str, Any], list[dict[str, Any]]]:
    """Fetches the issuer's discovery document and its signing keys."""
    async with aiohttp.ClientSession(timeout=TIMEOUT, raise_for_status=True) as session:
        async with session.get(f"{issuer}/.well-known/openid-configuration") as response:
            described = await response.json(content_type=None)
        if not may_declare_issuer(issuer, str(described["issuer"]).rstrip("/")):
            raise ValueError(f"it calls itself {described['issuer']}")
        async with session.get(described["jwks_uri"]) as response:
            keys = (await response.json(content_type=None))["keys"]
    return described, [key for key in keys if isinstance(key, dict) and key.get("use", "sig") == "sig"]


class OidcIssuers:
    """Tries a token against every configured issuer, and logs a refusal only if none accepts it."""

    def __init__(self, issuers: Iterable[Issuer]) -> None:
        self.by_name = {issuer.name: OidcTokens(issuer) for issuer in issuers}
        self._logged = RateLimit(REFUSALS_LOGGED_PER_MINUTE, clock.MINUTE)

    async def identify(self, token: str) -> Identified | None:
        if not (unverified := _unverified(token)):
            return None
        claims, reasons = unverified["payload"], []
        for name, issuer in self.by_name.items():
            if matches_issuer(claims, issuer.url):
                try:
                    return await issuer.identify(token)
                except TokenRefused as refused:
                    reasons.append(f"{name}: {refused}")
        # Anyone can send a token, so refusals are rate-limited to keep them from filling the log.
        if not self._logged.seconds_to_wait(""):
            self._logged.count("")
            log.warning("A bearer token was refused: %s.", "; ".join(reasons) or _other_issuer(claims))
        return None


class OidcTokens:
    def __init__(self, issuer: Issuer) -> None:
        self.url = issuer.url
        self.host = URL(issuer.issuer).host
        self._settings = issuer
        self._client: OAuth | None = None
        self._described_as = issuer.url
        self._keys: list[dict[str, Any]] = []
        self._keys_expire_at = 0
        self._fetches = RateLimit(FETCHES_PER_MINUTE, clock.MINUTE)
        self._fetching: asyncio.Task[None] | None = None

    async def identify(self, token: str) -> Identified:
        """Returns the account that the token names, or raises `TokenRefused`."""
        return await self._account_in(token, self._settings.audience)

    async def client(self) -> OAuth | None:
        """Returns the OAuth client for signing in to the web app, or None if the issuer is unreachable."""
        if self._keys_expire_at <= clock.now():
            await self._fetch_keys()
        return self._client

    async def identify_by_code(self, code: str, redirect_uri: str, verifier: str) -> Identified | None:
        """Completes a browser's sign-in. Returns None if it is refused, and may raise `ServiceDown`."""
        try:
            if not (client := await self.client()):
                raise ServiceDown
            grant = await client.exchange(code, redirect_uri, verifier)
            return await self._account_in(grant.id_token or "", client.client_id)
        except GrantRefused as refused:
            log.warning("%s refused a sign-in: %.100r", self.host, str(refused))
        except TokenRefused as refused:
            log.warning("The ID token of a sign-in through %s was refused: %s.", self.host, refused)
        return None

    async def _account_in(self, token: str, audience: str) -> Identified:
        if not (unverified := _unverified(token)):
            raise TokenRefused("it is missing, or is not a JWT")
        header = unverified["header"]
        if not matches_issuer(unverified["payload"], self.url):
            raise TokenRefused(_other_issuer(unverified["payload"]))
        if header.get("alg") not in ALGORITHMS:
            raise TokenRefused("it is not signed with RSA, ECDSA or EdDSA")
        try:
            if not (claims := self._verified(token, header, audience)):
                await self._fetch_keys()  # The issuer may have rotated its keys.
                claims = self._verified(token, header, audience)
        except jwt.InvalidAudienceError:
            raise TokenRefused(f'its audience is not "{audience}"') from None
        except jwt.ExpiredSignatureError:
            raise TokenRefused("it has expired") from None
        except jwt.PyJWTError as error:
            raise TokenRefused(f"it is not valid: {error}") from None
        if not claims:
            has_keys = clock.now() < self._keys_expire_at
            raise TokenRefused("no key of the issuer signed it" if has_keys else "the keys are unavailable")
        return Identified(account_of(claims, self._settings), groups_of(claims, self._settings))

    def _verified(self, token: str, header: dict[str, Any], audience: str) -> dict[str, Any] | None:
        """Returns the claims, or None if no known key signed the token. Raises if a claim is wrong."""
        for key in self._keys if clock.now() < self._keys_expire_at else ():
            if header.get("kid") not in (None, key.get("kid")) or key.get("alg") not in (None, header["alg"]):
                continue
            try:
                claims = jwt.decode(
                    token,
                    jwt.PyJWK(key, header["alg"]),
                    algorithms=[header["alg"]],
                    audience=audience,
                    leeway=CLOCK_SKEW_SECONDS,
                    options={"require": ["iss", "aud", "exp", "sub"]},
                )
            except (jwt.InvalidSignatureError, jwt.InvalidKeyError, jwt.PyJWKError, ValueError, TypeError):
                continue
            # The leeway applies only to the token's start time, not to its expiry.
            if float(claims["exp"]) * clock.SECOND <= clock.now():
                raise jwt.ExpiredSignatureError
            # Microsoft's tenants share one list of keys, and each key names the issuer that it may sign for.
            signs_for = (self._described_as, str(key.get("issuer", self._described_as)))
            if is_multi_tenant(self.url) and not all(matches_issuer(claims, each) for each in signs_for):
                raise TokenRefused("its tenant is not one that this endpoint and key sign for")
            return claims
        return None

    async def _fetch_keys(self) -> None:
        """Fetches the keys once for all waiting requests. A rate limit stops forged tokens from making
        Mercury flood the issuer."""
        if self._fetching is None or self._fetching.done():
            if self._fetches.seconds_to_wait(self.url):
                return
            self._fetches.count(self.url)
            self._fetching = asyncio.create_task(self._discover())
        await asyncio.shield(self._fetching)

    async def _discover(self) -> None:
        try:
            described, self._keys = await discover(self.url)
            self._described_as = str(described["issuer"]).rstrip("/")
            self._keys_expire_at = clock.now() + KEYS_LIFETIME
            self._client = self._client_at(described)
        except DISCOVERY_ERRORS as error:
            log.warning("The keys of %s could not be fetched: %s", self.url, repr(error))

    def _client_at(self, described: dict[str, Any]) -> OAuth | None:
        """Returns None if the issuer has no sign-in endpoints, as when it only serves machines."""
        urls = [str(described.get(f"{name}_endpoint")) for name in ("authorization", "token")]
        if not all(url.startswith(("https://", "http://")) for url in urls):
            return None
        settings, methods = self._settings, described.get("token_endpoint_auth_methods_supported")
        secret = settings.client_secret and settings.client_secret.get_secret_value()
        auth: Literal["basic", "post"] = (
            "post" if methods and "client_secret_basic" not in methods else "basic"
        )
        client_id = settings.client_id or settings.audience
        return OAuth(urls[0], urls[1], client_id, secret or None, scopes_for(settings), auth)


def _unverified(token: str) -> dict[str, Any] | None:
    try:
        return jwt.decode_complete(token, options={"verify_signature": False})
    except (jwt.PyJWTError, RecursionError):
        return None


def _other_issuer(claims: dict[str, Any]) -> str:
    name = claims.get("iss")
    return f"its issuer, {name!r:.120}, is not configured" if isinstance(name, str) else "it names no issuer"
