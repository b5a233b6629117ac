"""Gives Mercury a client at an authorisation server that it has discovered, and stores registered ones."""

import asyncio
import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal
from weakref import WeakValueDictionary

from pydantic import BaseModel, Field, TypeAdapter, ValidationError
from sqlalchemy import Connection, delete, insert, select

from mercury_bot.auth.named_addresses import DiscoveryFailed
from mercury_bot.auth.oauth import CLIENT_ERRORS, GrantRefused, Issuer, OAuth, ServiceDown
from mercury_bot.store import Database, Peers
from mercury_bot.store.encryption import Sealer
from mercury_bot.store.tables import oauth_clients
from mercury_bot.util import clock

CALLBACK_PATH = "/login/callback"
CLIENT_DOCUMENT_PATH = "/login/client.json"
MOST_CLIENTS_OF_AN_ISSUER = 20

AuthMethod = Literal["none", "client_secret_basic", "client_secret_post"]


class Client(BaseModel):
    """A client's credentials, under the names that a registration's answer gives them (RFC 7591)."""

    client_id: str = Field(pattern=r"^[ -~]+$", max_length=2000)
    client_secret: str | None = Field(default=None, pattern=r"^[ -~]*$", repr=False)
    client_secret_expires_at: float | None = Field(default=None, allow_inf_nan=False)
    token_endpoint_auth_method: AuthMethod = "client_secret_basic"
    requested_scopes: Sequence[str] = ()

    @property
    def has_expired(self) -> bool:
        expires_at = self.client_secret and self.client_secret_expires_at
        return bool(expires_at and expires_at * clock.SECOND <= clock.now())


_CLIENTS = TypeAdapter(list[Client])


@dataclass(frozen=True)
class AuthorizationServer:
    """What discovery found out about signing in to one resource."""

    issuer: Issuer
    authorize_url: str
    token_url: str
    resource: str
    scopes: Sequence[str]
    client: Client | None
    """The operator's client, or the one that Mercury's document describes. With neither, it registers."""
    registration_url: str
    auth_method: AuthMethod
    """The method to ask for when registering."""

    def oauth(self, client: Client) -> OAuth:
        method = client.token_endpoint_auth_method
        return OAuth(
            self.authorize_url,
            self.token_url,
            client.client_id,
            None if method == "none" else client.client_secret,
            self.scopes,
            "post" if method == "client_secret_post" else "basic",
            self.resource,
            self.issuer,
        )


def client_document_url(public_url: str) -> str | None:
    """Returns the address that serves as Mercury's client id. Only an https address can."""
    return public_url.rstrip("/") + CLIENT_DOCUMENT_PATH if public_url.startswith("https://") else None


class OAuthClients:
    """An issuer may hold a client to the scopes that it registered with, so it can have several."""

    def __init__(self, database: Database, peers: Peers, sealer: Sealer, public_url: str) -> None:
        self.redirect_uri = public_url.rstrip("/") + CALLBACK_PATH
        self._database = database
        self._peers = peers
        self._sealer = sealer
        self._public_url = public_url
        self._registering: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    @property
    def document(self) -> dict[str, Any] | None:
        """Mercury's client id metadata document, if it can have one."""
        url = client_document_url(self._public_url)
        return {"client_id": url, **self._description("none")} if url else None

    async def at(self, server: AuthorizationServer) -> OAuth:
        """Returns Mercury's client, which it registers if need be. May raise `DiscoveryFailed`."""
        if client := server.client or await self._stored_for(server):
            return server.oauth(client)
        issuer = server.issuer.url
        async with self._registering.setdefault(issuer, asyncio.Lock()), self._peers.lock(f"client/{issuer}"):
            if not (client := await self._stored_for(server)):
                client = await self._register(server)
                await self._database.write(self._change, issuer, client, None)
        return server.oauth(client)

    async def drop_if_forgotten(self, oauth: OAuth) -> bool:
        """Tests a registered client with a made-up code. An issuer that has forgotten it would otherwise
        show the person an error page, of which Mercury never learns."""
        if not (oauth.issuer and await self._is_registered(oauth.issuer.url, oauth.client_id)):
            return False
        try:
            await oauth.exchange(secrets.token_urlsafe(24), self.redirect_uri, secrets.token_urlsafe(48))
        except (GrantRefused, ServiceDown) as error:
            return await self.drop_if_refused(oauth, error)
        return False

    async def drop_if_refused(self, oauth: OAuth, error: Exception) -> bool:
        """Drops a registered client that the error says is unknown, so that the next sign-in registers."""
        issuer = oauth.issuer and oauth.issuer.url
        if not (
            issuer and str(error) in CLIENT_ERRORS and await self._is_registered(issuer, oauth.client_id)
        ):
            return False
        await self._database.write(self._change, issuer, None, oauth.client_id)
        return True

    async def _register(self, server: AuthorizationServer) -> Client:
        asked = self._description(server.auth_method)
        if server.scopes:
            asked["scope"] = " ".join(server.scopes)
        status, answer = await server.issuer.reach.request(server.registration_url, asked)
        if status not in (200, 201):
            why = f", {answer['error']!r:.80}" if "error" in answer else ""
            raise DiscoveryFailed(
                f"{server.issuer.url} refused to register Mercury (status {status}{why}). "
                "Register a client there, and set oauth.client_id"
            )
        # A server that gives a secret without naming a method means the standard's default, not "none".
        method = {} if server.auth_method == "none" else {"token_endpoint_auth_method": server.auth_method}
        given = {key: value for key, value in answer.items() if value not in (None, "")}
        try:
            return Client.model_validate(method | given | {"requested_scopes": server.scopes})
        except ValidationError as error:
            field = error.errors()[0]["loc"][0]
            raise DiscoveryFailed(f"{server.issuer.url} registered Mercury with no usable {field}") from None

    def _description(self, auth_method: AuthMethod) -> dict[str, Any]:
        return {
            "client_name": "Mercury",
            "redirect_uris": [self.redirect_uri],
            "grant_types": ["authorization_code", "refresh_token"],
            "response_types": ["code"],
            "token_endpoint_auth_method": auth_method,
            # OpenID providers allow a plain http redirect only to a native client.
            "application_type": "web" if self.redirect_uri.startswith("https://") else "native",
        }

    async def _stored_for(self, server: AuthorizationServer) -> Client | None:
        stored = await self._database.read(self._stored, server.issuer.url)
        return next((each for each in stored if set(server.scopes) <= set(each.requested_scopes)), None)

    async def _is_registered(self, issuer: str, client_id: str) -> bool:
        return any(each.client_id == client_id for each in await self._database.read(self._stored, issuer))

    def _stored(self, connection: Connection, issuer: str) -> list[Client]:
        query = select(oauth_clients.c.sealed_client).filter_by(issuer=issuer, redirect_uri=self.redirect_uri)
        sealed = connection.scalar(query)
        clients = _CLIENTS.validate_json((sealed and self._sealer.unseal(sealed)) or "[]")
        return [each for each in clients if not each.has_expired]

    def _change(self, connection: Connection, issuer: str, added: Client | None, dropped: str | None) -> None:
        clients = [each for each in self._stored(connection, issuer) if each.client_id != dropped]
        clients += [added] if added else []
        key = {"issuer": issuer, "redirect_uri": self.redirect_uri}
        connection.execute(delete(oauth_clients).filter_by(**key))
        if clients:
            sealed = self._sealer.seal(_CLIENTS.dump_json(clients[-MOST_CLIENTS_OF_AN_ISSUER:]).decode())
            connection.execute(insert(oauth_clients), {**key, "sealed_client": sealed})
