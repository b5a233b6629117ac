"""Links accounts with a one-time code, and unlinks them."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from sqlalchemy import Connection, delete, insert, select, update

from mercury_bot.i18n import N_, UserError
from mercury_bot.linking import stranded_reminders
from mercury_bot.linking.merging import UNDO_DAYS, merge, split
from mercury_bot.linking.parsed_pages import ParsedPages
from mercury_bot.people import audit, rows
from mercury_bot.people.admission import People
from mercury_bot.people.caller import Caller
from mercury_bot.people.rows import Person
from mercury_bot.search import EmbeddingService
from mercury_bot.store import Database, Vault, locks, one_time_codes
from mercury_bot.store.tables import link_codes, link_notices
from mercury_bot.util import clock, long_work
from mercury_bot.util.rate_limit import RateLimit
from mercury_bot.util.text import escape_markdown

CODE_MINUTES = 10
WRONG_GUESSES = 10
_CODE = re.compile(r"[a-z0-9]{4}-[a-z0-9]{4}-[a-z0-9]{4}")

_NOT_VALID = N_(
    "That link code is not valid. It may have expired or been used; ask for a new one with /link."
)
_SOMEONE_ELSE = N_("These accounts belong to different people in the directory, so they cannot be linked.")


class NotYours(UserError):
    def __init__(self) -> None:
        super().__init__(N_("That is not one of your accounts. /accounts lists them."))


@dataclass(frozen=True)
class LinkCode:
    code: str
    expires_at: int


def is_code_or_token(text: str) -> bool:
    return bool(code_in(text)) or one_time_codes.as_typed(text) in one_time_codes.candidates(text)


def code_in(text: str) -> str | None:
    """Returns the link code if `text` is just a code, alone or after /link."""
    typed = one_time_codes.as_typed(one_time_codes.as_typed(text).removeprefix("/link "))
    return typed if _CODE.fullmatch(typed) and one_time_codes.is_mixed(typed) else None


class Linking:
    def __init__(
        self, database: Database, vault: Vault, people: People, embeddings: EmbeddingService
    ) -> None:
        self._database = database
        self._vault = vault
        self._people = people
        self._embeddings = embeddings
        self._wrong_guesses = RateLimit(WRONG_GUESSES, CODE_MINUTES * clock.MINUTE)
        self.deep_links: dict[str, str] = {}
        """Maps a channel to a URL that sends a code there, with `{}` in place of the code."""
        self.listeners: list[Callable[[Sequence[str]], None]] = []
        """Each listener is called with the accounts that have a notice about a new link."""

    async def void(self, codes: Iterable[str]) -> None:
        """Invalidates codes, for example because other people have seen them."""
        voiding = delete(link_codes).where(
            link_codes.c.digest.in_([one_time_codes.digest(code) for code in codes])
        )
        await self._database.change(voiding)

    async def void_codes_in(self, text: str) -> None:
        if codes := one_time_codes.candidates(text):
            await self.void(codes)

    async def issue(self, caller: Caller) -> LinkCode:
        """Issues a new link code, which invalidates the person's previous one."""

        def work(connection: Connection) -> LinkCode:
            person_id = caller.person.id
            new = LinkCode(
                one_time_codes.issue(connection, groups=3), clock.now() + CODE_MINUTES * clock.MINUTE
            )
            _void(connection, person_id)
            row = {
                "person_id": person_id,
                "digest": one_time_codes.digest(new.code),
                "expires_at": new.expires_at,
            }
            connection.execute(insert(link_codes), row)
            return new

        return await caller.database.locking(locks.INSTANCE).write(work)

    async def redeem(self, caller: Caller, code: str, is_a_new_send: bool = True) -> str:
        """Returns the reply to a code. The first send claims the code and warns; the second links.

        A message that is handled again after a crash does not count as a second send.
        """
        if caller.room:
            await self.void([code])
            raise UserError(
                N_("A link code that others can see is void. Ask for a new one, and send it to me directly.")
            )
        if self._wrong_guesses.seconds_to_wait(caller.account):
            raise UserError(N_("Too many wrong codes. Wait a few minutes and try again."))
        issuer = await self._database.read(_issuer_of, code)
        if issuer is None:
            self._wrong_guesses.count(caller.account)
            raise UserError(_NOT_VALID)
        if caller.account in issuer.accounts:
            raise UserError(
                N_("That code is your own. Send it from the other account that you want to link.")
            )
        is_someone_else = await self._are_different_members(caller.person.accounts, issuer)
        pages = await self._pages_of(caller.person, issuer)
        outcome = await self._vault.transact(
            self._database,
            lambda connection: self._claim(
                connection, pages, caller.account, code, is_someone_else, is_a_new_send
            ),
        )
        if isinstance(outcome, UserError):
            raise outcome
        if not outcome:
            return caller.say(
                "This code would link your account to {accounts}. You would be one person and share "
                "everything: conversations, notes and settings. Go on only if you asked for this code "
                "yourself. To link, send it again.",
                accounts=caller.say_list(issuer.accounts),
            )
        await caller.reload()
        for notify in self.listeners:
            notify(issuer.accounts)
        return caller.say(
            "Linked. You are now one person on {accounts}. "
            "You can undo this with /unlink within {days} days.",
            accounts=caller.say_list(caller.person.accounts),
            days=UNDO_DAYS,
        )

    async def link(self, account: str, into: Person) -> None:
        """Links without a code, for the operator. `account` may be one that Mercury has not seen."""
        own = await self._database.read(rows.find, account)
        if await self._are_different_members(own.accounts if own else [account], into):
            raise UserError(_SOMEONE_ELSE)
        pages = await self._pages_of(into, *filter(None, [own]))
        await self._vault.transact(
            self._database,
            lambda connection: self._join(connection, pages, account, into.accounts[0], audit.OPERATOR),
        )

    async def unlink(self, person: Person, account: str, by: Caller | None = None) -> tuple[list[str], bool]:
        """Returns the accounts that left, and whether they took their data. The operator passes no `by`."""
        if account in person.accounts and len(person.accounts) > 1 and await self._people.member([account]):
            raise UserError(
                N_("The directory lists that account, so only a change to the directory can separate it.")
            )

        pages = await self._pages_of(person)

        def work(connection: Connection) -> tuple[list[str], bool]:
            rows.lock(connection, account)
            current = rows.find(connection, account)
            if current is None or current.id != person.id:
                raise NotYours
            if len(current.accounts) == 1:
                raise UserError(N_("That is your only account, so there is nothing to unlink."))
            leaving, took_data = split(connection, pages, current, account)
            if took_data:  # The leaver could not erase vectors that stay here. The rest are made again.
                self._embeddings.schedule_deletion(connection, current.space.key)
            audit.record(connection, by.account if by else audit.OPERATOR, audit.Action.UNLINKED, account)
            for each in (account, next(other for other in current.accounts if other not in leaving)):
                stranded_reminders.settle(connection, self._people, rows.find_or_add(connection, each))
            return leaving, took_data

        return await self._vault.transact(
            (by.database if by else self._database).locking(locks.INSTANCE), work
        )

    async def take_notices(self, caller: Caller) -> list[str]:
        """Returns the notices about accounts that were linked to the caller's. Each is returned once."""
        if caller.room or caller.account not in caller.person.accounts_with_notices:
            return []
        statement = (
            delete(link_notices)
            .where(link_notices.c.account == caller.account)
            .returning(link_notices.c.linked)
        )
        return [
            caller.say(
                "The account {account} was linked to yours. If that was not you, send /unlink {account}",
                account=escape_markdown(account),
            )
            for account in await self._database.write(lambda connection: connection.scalars(statement).all())
        ]

    async def _pages_of(self, *people: Person) -> ParsedPages:
        pages = ParsedPages(self._vault)
        await long_work.on_thread(f"link/{people[0].id}", pages.read, *(each.space for each in people))
        return pages

    async def _are_different_members(self, claimants: Sequence[str], issuer: Person) -> bool:
        known = await self._people.member(claimants)
        other = await self._people.member(issuer.accounts)
        return known is not None and (other is None or other.id != known.id)

    def _claim(
        self,
        connection: Connection,
        pages: ParsedPages,
        account: str,
        code: str,
        is_someone_else: bool,
        may_link: bool,
    ) -> bool | UserError:
        """Returns True if it linked. An error is returned, not raised, so that voiding the code commits."""
        if not (issuer := _issuer_of(connection, code)):
            return UserError(_NOT_VALID)
        own_code = link_codes.c.person_id == issuer.id
        claimant = connection.scalar(select(link_codes.c.claimant).where(own_code))
        if claimant not in (None, account):
            return UserError(N_("Another account has already claimed that code."))
        if is_someone_else:
            _void(connection, issuer.id)
            return UserError(_SOMEONE_ELSE)
        if claimant is None or not may_link:
            connection.execute(update(link_codes).where(own_code).values(claimant=account))
            return False
        _void(connection, issuer.id)
        self._join(connection, pages, account, issuer.accounts[0], account)
        return True

    def _join(
        self, connection: Connection, pages: ParsedPages, account: str, issuers_account: str, actor: str
    ) -> None:
        rows.lock(connection, account, issuers_account)
        claimant = rows.find_or_add(connection, account)
        issuer = rows.find_or_add(connection, issuers_account)
        if claimant.id != issuer.id:
            merge(self._embeddings, connection, self._vault, claimant, issuer, account, pages)
            for subject in (each for each in (account, issuers_account) if each != actor):
                audit.record(connection, actor, audit.Action.LINKED, subject)
            connection.execute(
                insert(link_notices),
                [{"account": each, "linked": new} for each in issuer.accounts for new in claimant.accounts],
            )


def _issuer_of(connection: Connection, code: str) -> Person | None:
    live = link_codes.c.digest == one_time_codes.digest(code), link_codes.c.expires_at > clock.now()
    person_id = connection.scalar(select(link_codes.c.person_id).where(*live))
    issuer = rows.find_by(connection, id=person_id) if person_id else None
    return issuer if issuer and issuer.accounts and not issuer.disabled else None


def _void(connection: Connection, person_id: str) -> None:
    connection.execute(delete(link_codes).where(link_codes.c.person_id == person_id))
