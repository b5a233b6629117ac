"""Moves a person's memory to another person. Facts and sessions get new numbers where theirs are taken."""

import json
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from itertools import count

from sqlalchemy import Connection, select, update

from mercury_bot.linking.owned_data import Items, Transfer
from mercury_bot.linking.parsed_pages import ParsedPages
from mercury_bot.memory.pages import (
    Edit,
    EndReason,
    Fact,
    Ledger,
    LedgerEntry,
    Library,
    counters,
    layout,
    new_key,
)
from mercury_bot.memory.pages.ledger import highest_number
from mercury_bot.store import Area, Space, tables
from mercury_bot.store.atomic_files import DRAFT_PREFIX
from mercury_bot.store.vault_folder import Folder

_FILE = "file:"


def _other_files(folder: Folder, understood: set[str]) -> Items:
    others = (path for path in folder.files() if path not in understood and DRAFT_PREFIX not in path)
    return {_FILE + path: path for path in others}


def _move_other_files(transfer: Transfer, area: Area, items: Items) -> dict[str, str]:
    """Moves files that are not pages into `brought/`, where they cannot clash with a page being written."""
    source, target = (transfer.pages.vault.folder(space, area) for space in transfer.spaces)
    files = {key.removeprefix(_FILE): f"brought/{to}" for key, to in items.items() if key.startswith(_FILE)}
    places = transfer.pages.vault.stage_moves(transfer.connection, source, target, files)
    return {_FILE + old: _FILE + new for old, new in places.items()}


@dataclass(frozen=True)
class Facts:
    """The facts of one vault area. Each item maps a fact's key to the number that it should have."""

    storage: Area

    def items(self, connection: Connection, pages: ParsedPages, person_id: str) -> Items:
        library = pages.library(Space.of_person(person_id), self.storage)
        with_facts = {layout.INDEX, *(fact.page for fact in library.facts.values())}
        numbers = {key: str(fact.number or "") for key, fact in library.facts.items()}
        return numbers | _other_files(library.folder, with_facts)

    def move(self, transfer: Transfer, items: Items) -> Mapping[str, str]:
        connection, vault, (old, new) = transfer.connection, transfer.pages.vault, transfer.spaces
        source, target = (transfer.pages.library(space, self.storage) for space in (old, new))
        accounts = set(connection.scalars(select(tables.accounts.c.id).filter_by(person_id=transfer.target)))
        moving = _with_corrections(
            source, [source.facts[key] for key in items if key in source.facts], accounts
        )
        # Both people may have imported the same file. Both copies are kept, in case they unlink later.
        keys = {key: new_key() if key in target.facts else key for key in moving}
        source_edit, target_edit = Edit(source), Edit(target, counters.state_of(connection, new).last_fact)
        for fact in sorted(moving.values(), key=lambda each: int(items.get(each.key) or 2**48)):
            source_edit.erase(fact.key)
            stays_behind = fact.successor in source.facts and fact.successor not in moving
            arriving = replace(
                fact,
                key=keys[fact.key],
                number=int(items.get(fact.key) or fact.number or 0) or None,
                ruling=keys.get(fact.ruling or ""),
                successor=keys.get(fact.successor or ""),
                end=None if stays_behind else fact.end,
            )
            target_edit.adopt(arriving)
        for fact in source.facts.values():
            if fact.key not in moving and fact.successor in moving:
                source_edit.put(replace(fact, end=None, successor=None))
        source_edit.move_text_of_emptied_pages(target_edit)
        if moving and self.storage is Area.LIBRARY:
            target_edit.update_index()
            source_edit.update_index()
            uses = counters.uses_of(connection, old, moving)
            counters.set_uses(connection, new, {keys[key]: use for key, use in uses.items()})
            counters.drop_uses(connection, old, uses)
        vault.stage_edits(connection, target.folder, target_edit.validated_writes())
        vault.stage_edits(connection, source.folder, source_edit.validated_writes())
        return keys | _move_other_files(transfer, self.storage, items)


def _with_corrections(library: Library, facts: list[Fact], accounts: set[str]) -> dict[str, Fact]:
    """Adds to `facts` their corrections, where one of the moving `accounts` made the correction."""
    found = {fact.key: fact for fact in facts}
    for fact in facts:
        successor = library.facts.get(fact.successor or "")
        is_correction = fact.end is not EndReason.MERGED
        if is_correction and successor and successor.key not in found and successor.by in accounts:
            found[successor.key] = successor
            facts.append(successor)
    return found


class FactUses:
    storage = tables.fact_uses

    def items(self, connection: Connection, pages: ParsedPages, person_id: str) -> Items:
        return {}

    def move(self, transfer: Transfer, items: Items) -> Mapping[str, str]:
        return {}


class LedgerEntries:
    storage = Area.LINEAGE

    def items(self, connection: Connection, pages: ParsedPages, person_id: str) -> Items:
        lineage = pages.ledger(Space.of_person(person_id))
        numbers = {key: str(entry.number) for key, entry in lineage.entries.items()}
        return numbers | _other_files(lineage.folder, set(lineage.paths.values()))

    def move(self, transfer: Transfer, items: Items) -> Mapping[str, str]:
        connection, vault = transfer.connection, transfer.pages.vault
        source, target = (transfer.pages.ledger(space) for space in transfer.spaces)
        keys = {key: new_key() if key in target.entries else key for key in source.entries if key in items}
        moving = {
            source.paths[key]: entry.model_copy(
                update={"key": keys[key], "number": int(items[key] or entry.number)}
            )
            for key, entry in source.entries.items()
            if key in keys
        }
        # Renaming a page costs far less than writing it, so only those that change are written.
        numbers, paths = {entry.number for entry in target.entries.values()}, set(target.folder.files())
        changing = {
            path: entry
            for path, entry in moving.items()
            if entry != source.entries.get(entry.key)
            or entry.number in numbers
            or path in paths
            or path != f"{entry.number:04}.md"
        }
        kept = [entry for path, entry in moving.items() if path not in changing]
        vault.stage_moves(
            connection, source.folder, target.folder, {p: p for p in moving if p not in changing}
        )
        vault.stage_edits(
            connection, target.folder, target.edits(_renumbered(changing.values(), kept, target))
        )
        vault.stage_edits(connection, source.folder, dict.fromkeys(changing))
        return keys | _move_other_files(transfer, self.storage, items)


def _renumbered(
    entries: Collection[LedgerEntry], kept: list[LedgerEntry], target: Ledger
) -> list[LedgerEntry]:
    """Gives a new number to each entry whose own is used in `target`, or by one that is `kept` as it is."""
    taken = {each.number for each in (*kept, *target.entries.values())}
    numbers = count(1 + max(target.last_number, highest_number((*entries, *kept))))
    renumbered = []
    for entry in entries:
        taken.add(number := next(numbers) if entry.number in taken else entry.number)
        renumbered.append(entry.model_copy(update={"number": number}))
    return renumbered


class Sessions:
    """Open sessions. Each follows its conversation, and then reads its new memory again."""

    storage = tables.sessions

    def items(self, connection: Connection, pages: ParsedPages, person_id: str) -> Items:
        return {}

    def move(self, transfer: Transfer, items: Items) -> Mapping[str, str]:
        (old, new), c = transfer.spaces, self.storage.c
        moved = select(tables.conversations.c.id).where(tables.conversations.c.space == new.key)
        following = update(self.storage).where(c.space == old.key, c.conversation_id.in_(moved))
        transfer.connection.execute(following.values(space=new.key, opening=None))
        return {}


class SpaceSettings:
    """A space's memory settings. Where both people have set one, the target's value is kept."""

    storage = tables.space_memory

    def items(self, connection: Connection, pages: ParsedPages, person_id: str) -> Items:
        settings = counters.state_of(connection, Space.of_person(person_id)).settings
        return {name: json.dumps(value) for name, value in settings.items()}

    def move(self, transfer: Transfer, items: Items) -> Mapping[str, str]:
        connection, (_, new) = transfer.connection, transfer.spaces
        if items:
            brought = {name: json.loads(value) for name, value in items.items()}
            counters.set_state(
                connection, new, settings=brought | counters.state_of(connection, new).settings
            )
        return {}
