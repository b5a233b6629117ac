"""An OAuth 2 client for the authorization code grant, with PKCE."""

import base64
import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal
from urllib.parse import quote

import aiohttp
from pydantic import BaseModel, Field, ValidationError
from yarl import URL

from mercury_bot.auth.named_addresses import TIMEOUT, Reach
from mercury_bot.settings import Credential, Table, Url
from mercury_bot.util import clock
from mercury_bot.util.http_responses import read_body
from mercury_bot.util.internal_addresses import GuardedSockets

EXPIRY_MARGIN = 30 * clock.SECOND
CLIENT_ERRORS = ("invalid_client", "unauthorized_client")
SERVICE_ERRORS = (*CLIENT_ERRORS, "temporarily_unavailable", "server_error", "slow_down")


class GrantRefused(Exception):
    """The service rejected the code or refresh token, so the person must sign in again."""


class ServiceDown(Exception):
    """The service is unreachable, or failed for a reason that signing in again would not fix."""


class Grant(BaseModel):
    access_token: str = Field(pattern=r"^[ -~]+$")
    refresh_token: str | None = None
    id_token: str | None = Field(None, exclude=True)
    expires_in: float | None = Field(None, allow_inf_nan=False)
    granted_at: int = Field(default_factory=clock.now)
    made_for: str | None = None
    """The `binding` of the client that obtained it."""
    added_scopes: list[str] = []
    """What the service has asked of this person, beyond the scopes that it asks of everyone."""
    lacks_scopes: bool = False
    """True until the person has signed in again, with `added_scopes`."""

    @property
    def is_stale(self) -> bool:
        if not self.expires_in:
            return False
        lifetime = self.expires_in * clock.SECOND
        return clock.now() >= self.granted_at + lifetime - min(EXPIRY_MARGIN, lifetime / 2)


@dataclass(frozen=True)
class Issuer:
    """An authorisation server that a remote server named, and the operator did not."""

    url: str
    always_names_itself: bool
    reach: Reach

    def sent(self, iss: str | None) -> bool:
        """Whether a redirect with this `iss` comes from this issuer (RFC 9207)."""
        return not self.always_names_itself if iss is None else iss == self.url


@dataclass(frozen=True)
class OAuth:
    authorize_url: str
    token_url: str
    client_id: str
    client_secret: str | None = field(default=None, repr=False)
    scopes: Sequence[str] = ()
    client_auth: Literal["basic", "post"] = "basic"
    resource: str | None = None
    """The address of the one server that the tokens are for (RFC 8707)."""
    issuer: Issuer | None = None
    """Mercury sets this when it has discovered the addresses above."""

    @property
    def binding(self) -> str | None:
        """Names the issuer and the resource of this client's grants, if they are for one resource."""
        issuer = self.issuer.url if self.issuer else self.token_url
        return f"{issuer} {self.resource}" if self.resource else None

    def may_use(self, made_for: str | None) -> bool:
        """A grant without a binding came from a configured client, and never goes to a discovered one."""
        return made_for == self.binding or not (made_for or self.issuer)

    def login_url(self, redirect_uri: str, state: str, verifier: str) -> str:
        challenge = base64.urlsafe_b64encode(hashlib.sha256(verifier.encode()).digest()).rstrip(b"=").decode()
        query = {
            "response_type": "code",
            "client_id": self.client_id,
            "redirect_uri": redirect_uri,
            **({"scope": " ".join(self.scopes)} if self.scopes else {}),
            **({"resource": self.resource} if self.resource else {}),
            "code_challenge": challenge,
            "code_challenge_method": "S256",
            "state": state,
        }
        return str(URL(self.authorize_url).update_query(query))

    async def exchange(self, code: str, redirect_uri: str, verifier: str) -> Grant:
        return await self._grant(
            grant_type="authorization_code", code=code, redirect_uri=redirect_uri, code_verifier=verifier
        )

    async def refresh(self, refresh_token: str) -> Grant:
        try:
            grant = await self._grant(grant_type="refresh_token", refresh_token=refresh_token)
        except GrantRefused as refused:
            if str(refused) not in SERVICE_ERRORS:
                raise
            raise ServiceDown(str(refused)) from None
        grant.refresh_token = grant.refresh_token or refresh_token
        return grant

    async def _grant(self, **form: str) -> Grant:
        headers = {"Accept": "application/json"}
        if self.resource:
            form["resource"] = self.resource
        if self.client_secret and self.client_auth == "basic":
            pair = f"{quote(self.client_id, safe='')}:{quote(self.client_secret, safe='')}"
            headers["Authorization"] = f"Basic {base64.b64encode(pair.encode()).decode()}"
        else:
            form |= {"client_id": self.client_id} | (
                {"client_secret": self.client_secret} if self.client_secret else {}
            )
        sockets = GuardedSockets(self.issuer.reach.internal) if self.issuer else None
        connector = aiohttp.TCPConnector(socket_factory=sockets)
        try:
            async with (
                aiohttp.ClientSession(connector=connector, timeout=TIMEOUT) as session,
                session.post(self.token_url, data=form, headers=headers, allow_redirects=False) as response,
            ):
                if response.status not in (200, 400, 401, 403):
                    raise ServiceDown(f"HTTP {response.status}")
                body = json.loads((await read_body(response)).strip() or "null")
        except (aiohttp.ClientError, TimeoutError, ValueError, RecursionError) as error:
            raise ServiceDown(type(error).__name__) from None
        try:
            own: dict[str, object] = {"made_for": self.binding, "added_scopes": [], "lacks_scopes": False}
            return Grant.model_validate(body | own if isinstance(body, dict) else body)
        except ValidationError:  # some services refuse with status 200
            raise GrantRefused(str(body.get("error", "")) if isinstance(body, dict) else "") from None


class LoginSettings(Table):
    """The `oauth` table of a service that is declared in `mercury.toml`."""

    authorize_url: Url
    token_url: Url
    client_id: str
    client_secret: Credential | None = None
    scopes: list[str] = []
    client_auth: Literal["basic", "post"] = "basic"
    resource: str | None = None

    def client(self, resource: str | None = None) -> OAuth:
        """Builds the client. `resource` is the default; the operator's value, even an empty one, wins."""
        return OAuth(
            self.authorize_url,
            self.token_url,
            self.client_id,
            self.client_secret.get_secret_value() if self.client_secret else None,
            self.scopes,
            self.client_auth,
            resource if self.resource is None else self.resource,
        )
