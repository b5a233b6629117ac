"""Merges two people into one, and splits them again. Each is one transaction, run by `Vault.transact`."""

from collections.abc import Iterable
from typing import Any

from sqlalchemy import Connection, Row, delete, insert, select, update

from mercury_bot.linking.owned_data import (
    Budget,
    Conversations,
    DataKind,
    Dropped,
    Files,
    Items,
    Rows,
    Transfer,
)
from mercury_bot.linking.owned_memory import Facts, FactUses, LedgerEntries, Sessions, SpaceSettings
from mercury_bot.linking.parsed_pages import ParsedPages
from mercury_bot.people import rows
from mercury_bot.people.rows import Person
from mercury_bot.search import EmbeddingService
from mercury_bot.store import Area, Space, Vault, tables
from mercury_bot.store.space import outdate_histories
from mercury_bot.store.tables import link_sides, people, spaces
from mercury_bot.util import clock

UNDO_DAYS = 7

# Every table that refers to a person or a space, and every area of the vault, must be listed here.
# A test fails until it is. The names are stored with each link, so they must never change.
DATA_KINDS: dict[str, DataKind] = {
    "conversations": Conversations(),
    "tool_log": Rows(tables.tool_log.c.space),
    "curated_pages": Rows(tables.curated_pages.c.author),
    "wiki": Files(Area.WIKI),
    "versions": Files(Area.VERSIONS),
    "library": Facts(Area.LIBRARY),
    "fact_uses": FactUses(),
    "journal": Facts(Area.JOURNAL),
    "lineage": LedgerEntries(),
    "sessions": Sessions(),
    "space_settings": SpaceSettings(),
    "usage": Rows(tables.usage.c.space),
    "reminders": Rows(tables.reminders.c.space),
    "declined_offers": Rows(tables.declined_offers.c.space),
    "wiki_submissions": Rows(tables.wiki_submissions.c.author),
    "knowledge_grants": Dropped(tables.knowledge_grants.c.space),
    "confirmations": Dropped(tables.confirmations.c.person_id),
    "allowed_sites": Dropped(tables.allowed_sites.c.space),
    "rooms": Dropped(tables.rooms.c.space),
    "budgets": Budget(),
    "kept_rooms": Dropped(tables.kept_rooms.c.space),
    "logins": Dropped(tables.logins.c.person_id),
    "login_attempts": Dropped(tables.login_attempts.c.person_id),
    "link_codes": Dropped(tables.link_codes.c.person_id),
}


def merge(
    embeddings: EmbeddingService,
    connection: Connection,
    vault: Vault,
    claimant: Person,
    issuer: Person,
    account: str,
    pages: ParsedPages | None = None,
) -> None:
    """Merges `claimant`, who asked through `account`, into `issuer`, whose settings take priority."""
    pages = pages or ParsedPages(vault)
    connection.execute(delete(link_sides).where(link_sides.c.created_at < _undo_cutoff()))
    brought = _record_side(connection, pages, claimant, issuer, account, claimed=True)
    _record_side(connection, pages, issuer, claimant, issuer.accounts[0], claimed=False)
    _move_accounts(
        Transfer(connection, pages, claimant.id, issuer.id),
        claimant.accounts,
        brought,
        _sides(connection, claimant),
    )
    _revoke_grants(connection, claimant.id)
    # A later erasure would look for these vectors only in the new space.
    embeddings.schedule_deletion(connection, claimant.space.key)
    connection.execute(delete(spaces).where(spaces.c.key == claimant.space.key))
    connection.execute(delete(people).where(people.c.id == claimant.id))
    rows.change(
        connection,
        issuer.id,
        **{name: value or claimant.settings[name] for name, value in issuer.settings.items()},
        directory_id=issuer.directory_id or claimant.directory_id,
        disabled=issuer.disabled or claimant.disabled,
        last_seen_at=max(issuer.last_seen_at or 0, claimant.last_seen_at or 0) or None,
    )


def split(connection: Connection, pages: ParsedPages, person: Person, account: str) -> tuple[list[str], bool]:
    """Makes `account` a person of its own. Returns the accounts that left, and whether they took data.

    Within `UNDO_DAYS` this undoes its link: it takes back the data and the accounts that it brought.
    """
    sides = _sides(connection, person)
    undone = next((side for side in reversed(sides) if _is_undone_by(account, side, person)), None)
    leaving = [each for each in person.accounts if each in undone.accounts] if undone else [account]
    theirs = [side for side in sides if set(side.accounts) & set(person.accounts) <= set(leaving)]
    taken_along = [side for side in theirs if undone and side.id < undone.id]
    obsolete = [side.id for side in theirs if side not in taken_along]
    # A record with nobody left to split from would only retain the leaving person's settings.
    obsolete += [side.id for side in sides if set(side.accounts) >= set(person.accounts) - set(leaving)]
    connection.execute(delete(link_sides).where(link_sides.c.id.in_(obsolete)))
    kept = {"disabled": person.disabled, "last_seen_at": person.last_seen_at}
    leaver = rows.add_person(connection, **kept, **(undone.settings if undone else {}))
    brought = _with_derived_data(connection, pages, person.id, undone.brought) if undone else {}
    # This comes before the move, because the conversations that leave may quote the data that stays.
    outdate_histories(connection, person.space)
    _move_accounts(Transfer(connection, pages, person.id, leaver), leaving, brought, taken_along)
    _revoke_grants(connection, person.id)  # the leaving account may have granted any of them
    if undone:
        inherited = (name for name, value in undone.settings.items() if value == person.settings[name])
        rows.change(connection, person.id, **{name: undone.other_settings[name] for name in inherited})
        # The two sides of a link are recorded one after the other, the claimant's first.
        other: dict[str, Items] = next(
            (side.brought for side in sides if side.id == undone.id + (1 if undone.claimed else -1)), {}
        )
        Budget().restore(connection, person.space, brought.get("budgets", {}), other.get("budgets", {}))
    return leaving, undone is not None


def _is_undone_by(account: str, side: Row[Any], person: Person) -> bool:
    """Whether unlinking `account` undoes a link: it is the account that claimed, or the issuer's last one."""
    present = set(side.accounts) & set(person.accounts)
    leads = side.account == account if side.claimed else present == {account}
    return leads and side.created_at >= _undo_cutoff() and present != set(person.accounts)


def _undo_cutoff() -> int:
    return clock.now() - UNDO_DAYS * clock.DAY


def _sides(connection: Connection, person: Person) -> list[Row[Any]]:
    query = select(link_sides).where(link_sides.c.person_id == person.id).order_by(link_sides.c.id)
    return list(connection.execute(query))


def _record_side(
    connection: Connection, pages: ParsedPages, person: Person, other: Person, account: str, claimed: bool
) -> dict[str, Items]:
    brought = {name: kind.items(connection, pages, person.id) for name, kind in DATA_KINDS.items()}
    side = {
        "accounts": person.accounts,
        "settings": person.settings,
        "other_settings": other.settings,
        "brought": brought,
    }
    connection.execute(
        insert(link_sides),
        {"person_id": person.id, "account": account, "claimed": claimed, "created_at": clock.now(), **side},
    )
    return brought


def _move_accounts(
    transfer: Transfer, accounts: Iterable[str], items: dict[str, Items], sides: list[Row[Any]]
) -> None:
    """Moves accounts, their data and their link records. The records are updated for any renamed item."""
    connection = transfer.connection
    for account in accounts:
        rows.attach(connection, account, transfer.target)
    renamed = {name: kind.move(transfer, items.get(name, {})) for name, kind in DATA_KINDS.items()}
    for side in sides:
        brought = {
            name: {
                renamed[name].get(each, each): wanted
                for each, wanted in held.items()
                if each in items.get(name, {})
            }
            for name, held in side.brought.items()
        }
        connection.execute(
            update(link_sides)
            .where(link_sides.c.id == side.id)
            .values(person_id=transfer.target, brought=brought)
        )


def _revoke_grants(connection: Connection, person_id: str) -> None:
    for kind in DATA_KINDS.values():
        if isinstance(kind, Dropped):
            kind.drop(connection, person_id)


def _with_derived_data(
    connection: Connection, pages: ParsedPages, person_id: str, brought: dict[str, Items]
) -> dict[str, Items]:
    """Adds to the brought data the versions of its notes, and its conversations' tool calls and sessions."""
    versions = {}
    for path in pages.vault.folder(Space.of_person(person_id), Area.VERSIONS).files():
        note, _, number = path.rpartition(".")
        if note in brought["wiki"]:
            versions[path] = f"{brought['wiki'][note]}.{number}"
    log = tables.tool_log.c
    calls = connection.execute(
        select(log.id, log.conversation_id).where(log.space == Space.of_person(person_id).key)
    )
    logged = {str(call.id): "" for call in calls if str(call.conversation_id) in brought["conversations"]}
    entries = pages.ledger(Space.of_person(person_id)).entries
    ended = {
        key: "" for key, each in entries.items() if str(each.conversation_id) in brought["conversations"]
    }
    later = {"versions": versions, "tool_log": logged, "lineage": ended}
    return brought | {name: items | brought.get(name, {}) for name, items in later.items()}
