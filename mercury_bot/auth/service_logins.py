"""Signs people in to other services with OAuth, and stores and refreshes their encrypted tokens."""

import asyncio
import logging
import re
import secrets
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from contextlib import asynccontextmanager
from typing import Any
from weakref import WeakValueDictionary

from pydantic import BaseModel
from sqlalchemy import Connection, Row, delete, insert, select, update

from mercury_bot.auth.named_addresses import DiscoveryFailed
from mercury_bot.auth.oauth import Grant, GrantRefused, OAuth, ServiceDown
from mercury_bot.auth.oauth_clients import OAuthClients
from mercury_bot.i18n import N_, UserError
from mercury_bot.people import Caller
from mercury_bot.store import Database, Peers
from mercury_bot.store.encryption import Sealer
from mercury_bot.store.one_time_codes import digest
from mercury_bot.store.tables import login_attempts, logins
from mercury_bot.util import clock
from mercury_bot.util.text import BLANK, sanitize

log = logging.getLogger(__name__)

STATE_LIFETIME = 10 * clock.MINUTE
MOST_ADDED_SCOPES = 50
# This prefix lets a login URL be recognized when someone pastes it into a message.
_STATE_PREFIX = "mercury-login-"

Discovery = Callable[[OAuthClients, Sequence[str], bool], Awaitable[OAuth]]
"""Finds a service's client, with these scopes added and, given True, from metadata that it reads anew.
It may raise `DiscoveryFailed`."""


def without_login_urls(text: str) -> str:
    if _STATE_PREFIX not in text:
        return text
    return re.sub(r"\S+", lambda word: BLANK if f"state={_STATE_PREFIX}" in word[0] else word[0], text)


class LoginFailed(UserError):
    language: str | None = None
    """The language of the person who started the login, if that person is known."""


class _Started(BaseModel):
    """What is sealed with a login attempt."""

    verifier: str
    made_for: str | None = None
    added_scopes: list[str] = []


class Logins:
    def __init__(
        self,
        database: Database,
        peers: Peers,
        sealer: Sealer,
        services: Mapping[str, OAuth | Discovery],
        public_url: str,
    ) -> None:
        self.clients = OAuthClients(database, peers, sealer, public_url)
        self._database = database
        self._peers = peers
        self._sealer = sealer
        self._services = services
        self._refreshing: WeakValueDictionary[tuple[str, str], asyncio.Lock] = WeakValueDictionary()

    async def begin(self, caller: Caller, service: str) -> str:
        """Returns the URL at which the person signs in. Anyone who has it can sign in as that person."""
        held, _ = await self._stored(caller.person.id, service)
        added_scopes = held.added_scopes if held else []
        try:
            oauth = await self._client(service, added_scopes, is_fresh=True)
            if await self.clients.drop_if_forgotten(oauth):
                oauth = await self._client(service, added_scopes)
        except DiscoveryFailed:
            raise _cannot_sign_in(service) from None
        state, verifier = _STATE_PREFIX + secrets.token_urlsafe(32), secrets.token_urlsafe(48)
        started = _Started(verifier=verifier, made_for=oauth.binding, added_scopes=added_scopes)
        attempt = {
            "state_digest": digest(state),
            "person_id": caller.person.id,
            "service": service,
            "sealed_verifier": self._sealer.seal(started.model_dump_json()),
            "language": caller.catalog.language,
            "expires_at": clock.now() + STATE_LIFETIME,
        }

        def work(connection: Connection) -> None:
            connection.execute(delete(login_attempts).where(login_attempts.c.expires_at <= clock.now()))
            connection.execute(insert(login_attempts), attempt)

        await caller.database.write(work)
        return oauth.login_url(self.clients.redirect_uri, state, verifier)

    async def complete(self, state: str, code: str, error: str, iss: str | None = None) -> str:
        """Finishes a login and returns the service's name, or raises `LoginFailed`. `state` works once."""
        live = login_attempts.c.state_digest == digest(state), login_attempts.c.expires_at > clock.now()
        consume = delete(login_attempts).where(*live).returning(login_attempts)
        attempt = await self._database.write(lambda connection: connection.execute(consume).first())
        unsealed = self._sealer.unseal(attempt.sealed_verifier) if attempt else None
        if not (attempt and unsealed and attempt.service in self._services):
            raise LoginFailed(
                N_("This sign-in link has expired or was already used. Ask Mercury for a new one.")
            )
        # Earlier releases sealed the verifier alone.
        started = (
            _Started.model_validate_json(unsealed) if unsealed[0] == "{" else _Started(verifier=unsealed)
        )
        try:
            oauth = await self._client_for(attempt.service, started)
            if not oauth or (oauth.issuer and not oauth.issuer.sent(iss)):
                raise GrantRefused("wrong_issuer")
            if error or not code:
                raise GrantRefused(error or "no_code")
            grant = await self._exchange(oauth, sanitize(code), started)
        except (GrantRefused, ServiceDown, DiscoveryFailed) as cause:
            is_down = not isinstance(cause, GrantRefused)
            reason = "unreachable" if is_down else re.sub(r"[^A-Za-z0-9_.-]", "", str(cause))[:64]
            log.warning("A sign-in to %s failed: %s", attempt.service, reason)
            failed = LoginFailed(
                N_("Signing in to {service} failed ({reason}). Ask Mercury for a new link."),
                service=attempt.service,
                reason=reason or "error",
            )
            failed.language = attempt.language
            raise failed from None
        await self._database.write(self._store, attempt, grant)
        return str(attempt.service)

    async def access_token(self, caller: Caller, service: str, rejected: str | None = None) -> str | None:
        """Returns a token, refreshed if it is stale or was `rejected`, or None if the person must sign in."""
        # A refresh token may work only once, so a cancelled turn must not lose the new one.
        try:
            token = await asyncio.shield(self._access_token(caller.person.id, service, rejected))
        except DiscoveryFailed:
            raise _cannot_sign_in(service) from None
        await caller.verify()
        return token

    async def require_scopes(self, caller: Caller, service: str, scopes: Sequence[str]) -> bool:
        """Has the person sign in again, with these scopes too. Returns False if that would not help."""
        async with self._locked(caller.person.id, service):
            grant, unchanged = await self._stored(caller.person.id, service)
            if not grant or grant.lacks_scopes:
                return True
            added = list(dict.fromkeys([*grant.added_scopes, *scopes]))
            if not len(grant.added_scopes) < len(added) <= MOST_ADDED_SCOPES:
                return False
            marked = grant.model_copy(update={"added_scopes": added, "lacks_scopes": True})
            await caller.database.change(
                update(logins).where(unchanged).values(sealed_grant=self._seal(marked))
            )
            return True

    async def services_of(self, caller: Caller) -> list[str]:
        query = (
            select(logins.c.service).where(logins.c.person_id == caller.person.id).order_by(logins.c.service)
        )
        return await caller.database.read(lambda connection: list(connection.scalars(query)))

    async def forget(self, caller: Caller, service: str) -> bool:
        return await caller.database.change(delete(logins).where(_of(caller.person.id, service)))

    async def _client(self, service: str, added_scopes: Sequence[str], is_fresh: bool = False) -> OAuth:
        login = self._services[service]
        return login if isinstance(login, OAuth) else await login(self.clients, added_scopes, is_fresh)

    async def _client_for(self, service: str, held: Grant | _Started, is_fresh: bool = False) -> OAuth | None:
        """Returns None if the service now has another issuer or resource than `held` was made for."""
        if (oauth := await self._client(service, held.added_scopes, is_fresh)).may_use(held.made_for):
            return oauth
        # Another replica may have read newer metadata.
        return None if is_fresh else await self._client_for(service, held, is_fresh=True)

    async def _exchange(self, oauth: OAuth, code: str, started: _Started) -> Grant:
        try:
            grant = await oauth.exchange(code, self.clients.redirect_uri, started.verifier)
        except GrantRefused as refused:
            await self.clients.drop_if_refused(oauth, refused)
            raise
        return grant.model_copy(update={"added_scopes": started.added_scopes})

    async def _refresh(self, oauth: OAuth | None, grant: Grant) -> Grant:
        if not (oauth and grant.refresh_token):
            raise GrantRefused
        try:
            renewed = await oauth.refresh(grant.refresh_token)
        except ServiceDown as cause:
            if await self.clients.drop_if_refused(oauth, cause):
                raise GrantRefused from None
            raise
        return renewed.model_copy(update={"added_scopes": grant.added_scopes})

    async def _access_token(self, person_id: str, service: str, rejected: str | None) -> str | None:
        async with self._locked(person_id, service):
            grant, unchanged = await self._stored(person_id, service)
            if not grant or grant.lacks_scopes:
                return None
            is_spent = grant.is_stale or grant.access_token == rejected
            oauth = await self._client_for(service, grant, is_fresh=is_spent)
            if oauth and not is_spent:
                return grant.access_token
            try:
                grant = await self._refresh(oauth, grant)
            except GrantRefused:
                await self._database.change(delete(logins).where(unchanged))
                return None
            except ServiceDown as cause:
                log.warning("%s could not refresh a login: %s", service, cause)
                raise UserError(N_("{service} cannot be reached right now."), service=service) from None
            await self._database.change(
                update(logins).where(unchanged).values(sealed_grant=self._seal(grant))
            )
            return grant.access_token

    @asynccontextmanager
    async def _locked(self, person_id: str, service: str) -> AsyncIterator[None]:
        async with (
            self._refreshing.setdefault((person_id, service), asyncio.Lock()),
            self._peers.lock(f"login/{person_id}/{service}"),
        ):
            yield

    async def _stored(self, person_id: str, service: str) -> tuple[Grant | None, Any]:
        """Returns the grant, and a condition that its row meets for as long as it is unchanged."""
        query = select(logins.c.sealed_grant).where(_of(person_id, service))
        sealed = await self._database.read(lambda connection: connection.scalar(query))
        stored = sealed and self._sealer.unseal(sealed)
        unchanged = _of(person_id, service) & (logins.c.sealed_grant == sealed)
        return Grant.model_validate_json(stored) if stored else None, unchanged

    def _store(self, connection: Connection, attempt: Row[Any], grant: Grant) -> None:
        connection.execute(delete(logins).where(_of(attempt.person_id, attempt.service)))
        row = {"person_id": attempt.person_id, "service": attempt.service, "sealed_grant": self._seal(grant)}
        connection.execute(insert(logins), row)

    def _seal(self, grant: Grant) -> str:
        return self._sealer.seal(grant.model_dump_json())


def _cannot_sign_in(service: str) -> UserError:
    return UserError(
        N_("Nobody can sign in to {service} right now. The operator's log has the cause."), service=service
    )


def _of(person_id: str, service: str) -> Any:
    return (logins.c.person_id == person_id) & (logins.c.service == service)
