"""Signs people in to other services with OAuth, and stores and refreshes their encrypted tokens."""

import asyncio
import logging
import re
import secrets
from collections.abc import Mapping
from typing import Any
from weakref import WeakValueDictionary

from sqlalchemy import Connection, Row, delete, insert, select, update

from mercury_bot.auth.oauth import Grant, GrantRefused, OAuth, ServiceDown
from mercury_bot.i18n import N_, UserError
from mercury_bot.people import Caller
from mercury_bot.store import Database, Peers
from mercury_bot.store.encryption import Sealer
from mercury_bot.store.one_time_codes import digest
from mercury_bot.store.tables import login_attempts, logins
from mercury_bot.util import clock
from mercury_bot.util.text import BLANK, sanitize

log = logging.getLogger(__name__)

CALLBACK_PATH = "/login/callback"
STATE_LIFETIME = 10 * clock.MINUTE
# This prefix lets a login URL be recognized when someone pastes it into a message.
_STATE_PREFIX = "mercury-login-"


def without_login_urls(text: str) -> str:
    if _STATE_PREFIX not in text:
        return text
    return re.sub(r"\S+", lambda word: BLANK if f"state={_STATE_PREFIX}" in word[0] else word[0], text)


class LoginFailed(UserError):
    language: str | None = None
    """The language of the person who started the login, if that person is known."""


class Logins:
    def __init__(
        self, database: Database, peers: Peers, sealer: Sealer, services: Mapping[str, OAuth], public_url: str
    ) -> None:
        self._database = database
        self._peers = peers
        self._sealer = sealer
        self._services = services
        self._redirect_uri = public_url.rstrip("/") + CALLBACK_PATH
        self._refreshing: WeakValueDictionary[tuple[str, str], asyncio.Lock] = WeakValueDictionary()

    async def begin(self, caller: Caller, service: str) -> str:
        """Returns the URL at which the person signs in. Anyone who has it can sign in as that person."""
        state, verifier = _STATE_PREFIX + secrets.token_urlsafe(32), secrets.token_urlsafe(48)
        attempt = {
            "state_digest": digest(state),
            "person_id": caller.person.id,
            "service": service,
            "sealed_verifier": self._sealer.seal(verifier),
            "language": caller.catalog.language,
            "expires_at": clock.now() + STATE_LIFETIME,
        }

        def work(connection: Connection) -> None:
            connection.execute(delete(login_attempts).where(login_attempts.c.expires_at <= clock.now()))
            connection.execute(insert(login_attempts), attempt)

        await caller.database.write(work)
        return self._services[service].login_url(self._redirect_uri, state, verifier)

    async def complete(self, state: str, code: str, error: str) -> str:
        """Finishes a login and returns the service's name, or raises `LoginFailed`. `state` works once."""
        live = login_attempts.c.state_digest == digest(state), login_attempts.c.expires_at > clock.now()
        consume = delete(login_attempts).where(*live).returning(login_attempts)
        attempt = await self._database.write(lambda connection: connection.execute(consume).first())
        verifier = self._sealer.unseal(attempt.sealed_verifier) if attempt else None
        if not (attempt and verifier and attempt.service in self._services):
            raise LoginFailed(
                N_("This sign-in link has expired or was already used. Ask Mercury for a new one.")
            )
        try:
            if error or not code:
                raise GrantRefused(error or "no_code")
            grant = await self._services[attempt.service].exchange(
                sanitize(code), self._redirect_uri, verifier
            )
        except (GrantRefused, ServiceDown) as cause:
            is_down = isinstance(cause, ServiceDown)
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
        token = await asyncio.shield(self._access_token(caller.person.id, service, rejected))
        await caller.verify()
        return token

    async def services_of(self, caller: Caller) -> list[str]:
        query = (
            select(logins.c.service).where(logins.c.person_id == caller.person.id).order_by(logins.c.service)
        )
        return await caller.database.read(lambda connection: list(connection.scalars(query)))

    async def forget(self, caller: Caller, service: str) -> bool:
        return await caller.database.change(delete(logins).where(_of(caller.person.id, service)))

    async def _access_token(self, person_id: str, service: str, rejected: str | None) -> str | None:
        async with (
            self._refreshing.setdefault((person_id, service), asyncio.Lock()),
            self._peers.lock(f"login/{person_id}/{service}"),
        ):
            query = select(logins.c.sealed_grant).where(_of(person_id, service))
            sealed = await self._database.read(lambda connection: connection.scalar(query))
            if not (stored := sealed and self._sealer.unseal(sealed)):
                return None
            grant = Grant.model_validate_json(stored)
            if not grant.is_stale and grant.access_token != rejected:
                return grant.access_token
            unchanged = _of(person_id, service) & (logins.c.sealed_grant == sealed)
            try:
                if not grant.refresh_token:
                    raise GrantRefused
                grant = await self._services[service].refresh(grant.refresh_token)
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

    def _store(self, connection: Connection, attempt: Row[Any], grant: Grant) -> None:
        connection.execute(delete(logins).where(_of(attempt.person_id, attempt.service)))
        row = {"person_id": attempt.person_id, "service": attempt.service, "sealed_grant": self._seal(grant)}
        connection.execute(insert(logins), row)

    def _seal(self, grant: Grant) -> str:
        return self._sealer.seal(grant.model_dump_json())


def _of(person_id: str, service: str) -> Any:
    return (logins.c.person_id == person_id) & (logins.c.service == service)
