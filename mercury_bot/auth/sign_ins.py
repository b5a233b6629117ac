"""Issues the web app's sign-in tokens, and the one-time links that are exchanged for them.

Only digests are stored. A link carries its code in the fragment, which a browser sends to no server.
"""

import re
import secrets
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from sqlalchemy import ColumnElement, Connection, delete, insert, select, update

from mercury_bot.people import audit, rows
from mercury_bot.settings.schema import INVITED
from mercury_bot.store import StoreError, Transactions, locks, tables
from mercury_bot.store.one_time_codes import digest
from mercury_bot.store.tables import sign_ins
from mercury_bot.util import clock
from mercury_bot.util.text import BLANK

LINK_MINUTES = 10
TOKEN_DAYS = 30
MOST_PER_ACCOUNT = 50
TOKEN_PREFIX, API_PREFIX, _CODE_PREFIX = "mercury-web-", "mercury-api-", "mercury-once-"
_SECRET = re.compile(rf"(?:{TOKEN_PREFIX}|{API_PREFIX}|{_CODE_PREFIX})[0-9a-f]{{8,}}")
_IS_NO_API_TOKEN = sign_ins.c.scope.is_(None)


def without_sign_ins(text: str) -> str:
    return _SECRET.sub(BLANK, text)


@dataclass(frozen=True)
class Token:
    secret: str
    account: str
    expires_at: int


@dataclass(frozen=True)
class SignIn:
    id: str
    account: str
    device: str
    created_at: int
    expires_at: int

    def is_for(self, token: str) -> bool:
        return self.id == digest(token)


class SignIns:
    def __init__(self, database: Transactions) -> None:
        self.address: str | None = None
        """The web app's URL. It is None unless the app is being served and sign-in links are allowed."""
        self._database = database.locking(locks.INSTANCE)

    async def link(self, address: str, account: str, minutes: int = LINK_MINUTES) -> str:
        return await self._database.write(new_link, address, account, minutes * clock.MINUTE)

    async def redeem(self, code: str, device: str) -> Token | None:
        def work(connection: Connection) -> Token | None:
            consume = delete(sign_ins).where(*_is_valid(code), sign_ins.c.device.is_(None))
            account = connection.scalar(consume.returning(sign_ins.c.account))
            return (
                _add(connection, account, TOKEN_PREFIX, TOKEN_DAYS * clock.DAY, device) if account else None
            )

        return await self._database.write(work)

    async def issue(self, account: str, lifetime: int, device: str) -> Token:
        """Signs a browser in. The account's API tokens then work for at least as long."""

        def work(connection: Connection) -> Token:
            token, c = _add(connection, account, TOKEN_PREFIX, lifetime, device), sign_ins.c
            ending_sooner = c.account == account, ~_IS_NO_API_TOKEN, c.expires_at < token.expires_at
            connection.execute(update(sign_ins).where(*ending_sooner).values(expires_at=token.expires_at))
            return token

        return await self._database.write(work)

    async def account_for(self, token: str) -> str | None:
        if not token.startswith(TOKEN_PREFIX):
            return None
        query = select(sign_ins.c.account, sign_ins.c.expires_at).where(*_is_valid(token))
        found = await self._database.read(lambda connection: connection.execute(query).first())
        # An invited person may have no other way to sign in, so their browser stays signed in while in use.
        renewed = clock.now() + TOKEN_DAYS * clock.DAY
        if found and found.account.startswith(f"{INVITED}:") and found.expires_at < renewed - clock.DAY:
            with suppress(StoreError):
                await self._database.change(
                    update(sign_ins).where(*_is_valid(token)).values(expires_at=renewed)
                )
        return found.account if found else None

    async def of(self, accounts: Sequence[str]) -> list[SignIn]:
        c = sign_ins.c
        query = select(c.digest, c.account, c.device, c.created_at, c.expires_at).order_by(
            c.created_at.desc()
        )
        query = query.where(c.account.in_(accounts), c.device.is_not(None), c.expires_at > clock.now())
        query = query.where(_IS_NO_API_TOKEN)
        return await self._database.read(
            lambda connection: [SignIn(*row) for row in connection.execute(query)]
        )

    async def revoke(self, actor: str, accounts: Sequence[str], sign_in_id: str | None = None) -> bool:
        """Revokes one token or, with no id, all tokens, API tokens and sign-in links of these accounts.
        Their link codes go too, since the browser that is signed out may have made one."""
        await self.revoke_link_codes(accounts)
        only = [sign_ins.c.digest == sign_in_id] if sign_in_id else []
        return await self._database.write(revoke, actor, accounts, *only)

    async def revoke_link_codes(self, accounts: Sequence[str]) -> None:
        people = select(tables.accounts.c.person_id).where(tables.accounts.c.id.in_(accounts))
        await self._database.change(
            delete(tables.link_codes).where(tables.link_codes.c.person_id.in_(people))
        )


def new_link(connection: Connection, address: str, account: str, lifetime: int) -> str:
    return f"{address.rstrip('/')}/#code={_add(connection, account, _CODE_PREFIX, lifetime, None).secret}"


def revoke(connection: Connection, actor: str, accounts: Sequence[str], *only: ColumnElement[bool]) -> bool:
    theirs = delete(sign_ins).where(sign_ins.c.account.in_(accounts), *only).returning(sign_ins.c.account)
    for account in (affected := set(connection.scalars(theirs))):
        audit.record(connection, actor, audit.Action.SIGNED_OUT, "" if account == actor else account)
    return bool(affected)


def _is_valid(secret: str) -> tuple[ColumnElement[bool], ...]:
    return sign_ins.c.digest == digest(secret), sign_ins.c.expires_at > clock.now()


def _add(connection: Connection, account: str, prefix: str, lifetime: int, device: str | None) -> Token:
    c, now = sign_ins.c, clock.now()
    token = Token(prefix + secrets.token_hex(24), account, now + lifetime)
    same_kind = (c.account == account) & (c.device.is_(None) if device is None else c.device.is_not(None))
    newest_first = select(c.digest).where(same_kind, _IS_NO_API_TOKEN).order_by(c.created_at.desc())
    is_surplus = c.digest.in_(newest_first.offset(MOST_PER_ACCOUNT - 1))
    connection.execute(delete(sign_ins).where(_IS_NO_API_TOKEN, (c.expires_at <= now) | is_surplus))
    row = {"digest": digest(token.secret), "account": account, "device": device}
    connection.execute(insert(sign_ins), {**row, "created_at": now, "expires_at": token.expires_at})
    if device is not None:
        audit.record(connection, account, audit.Action.SIGNED_IN)
        rows.change(connection, rows.find_or_add(connection, account).id, last_seen_at=now)
    return token
