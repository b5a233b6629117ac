"""The named tokens that a person makes for other programs.

They are rows of `sign_ins` that have a scope, so linking, erasure and signing out everywhere cover them.
"""

import secrets
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

from sqlalchemy import Connection, func, insert, select, update

from mercury_bot.auth.sign_ins import API_PREFIX, revoke
from mercury_bot.i18n import N_, UserError
from mercury_bot.people import audit
from mercury_bot.store import StoreError, Transactions, locks
from mercury_bot.store.one_time_codes import digest
from mercury_bot.store.tables import sign_ins
from mercury_bot.util import clock

Scope = Literal["read", "write"]

MOST_PER_ACCOUNT = 50
NEVER = 2**62
# Recording every use would make each read a write.
USE_RECORDED_EVERY = clock.MINUTE

_c = sign_ins.c
_NAMED = select(_c.digest, _c.account, _c.device, _c.scope, _c.created_at, _c.used_at, _c.expires_at).where(
    _c.scope.is_not(None)
)


@dataclass(frozen=True)
class ApiToken:
    id: str
    account: str
    name: str
    scope: Scope
    created_at: int
    used_at: int | None
    vouched_until: int
    """For an issuer's account, the end of its latest sign-in. Each new sign-in moves it."""

    def pauses_at(self, grace: int) -> int | None:
        return None if self.vouched_until == NEVER else self.vouched_until + grace


class ApiTokens:
    def __init__(self, database: Transactions) -> None:
        self._database = database.locking(locks.INSTANCE)

    async def add(
        self, account: str, name: str, scope: Scope, vouched_until: int | None
    ) -> tuple[ApiToken, str]:
        """Returns the token and its secret, of which only a digest is stored."""
        secret = API_PREFIX + secrets.token_hex(24)
        new = ApiToken(digest(secret), account, name, scope, clock.now(), None, vouched_until or NEVER)

        def work(connection: Connection) -> None:
            count = select(func.count()).where(_c.account == account, _c.scope.is_not(None))
            if connection.execute(count).scalar_one() >= MOST_PER_ACCOUNT:
                raise UserError(N_("You have {limit} API tokens. Revoke one first."), limit=MOST_PER_ACCOUNT)
            row = {"digest": new.id, "account": account, "device": name, "scope": scope}
            connection.execute(
                insert(sign_ins), row | {"created_at": new.created_at, "expires_at": new.vouched_until}
            )
            audit.record(connection, account, audit.Action.MADE_TOKEN, detail=scope)

        await self._database.write(work)
        return new, secret

    async def find(self, secret: str) -> ApiToken | None:
        if not secret.startswith(API_PREFIX):
            return None
        query = _NAMED.where(_c.digest == digest(secret))
        row = await self._database.read(lambda connection: connection.execute(query).first())
        return ApiToken(*row) if row else None

    async def record_use(self, token: ApiToken) -> None:
        if clock.now() - (token.used_at or 0) >= USE_RECORDED_EVERY:
            with suppress(StoreError):  # A full disk must not stop a read.
                await self._database.change(
                    update(sign_ins).filter_by(digest=token.id).values(used_at=clock.now())
                )

    async def of(self, accounts: Sequence[str]) -> list[ApiToken]:
        query = _NAMED.where(_c.account.in_(accounts)).order_by(_c.created_at.desc())
        return await self._database.read(
            lambda connection: [ApiToken(*row) for row in connection.execute(query)]
        )

    async def revoke(self, actor: str, accounts: Sequence[str], token_id: str) -> bool:
        return await self._database.write(
            revoke, actor, accounts, _c.scope.is_not(None), _c.digest == token_id
        )
