"""The memory data kept in SQL because it changes often or must outlast a page: usage counts and state."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from typing import Any, Literal

from sqlalchemy import Connection, bindparam, delete, insert, select, update

from mercury_bot.memory.pages.fact import Fact
from mercury_bot.store import Space
from mercury_bot.store.tables import fact_uses, space_memory
from mercury_bot.util import clock

STALE_AFTER = 60 * clock.DAY
ARCHIVED_AFTER = 90 * clock.DAY
_MOST_PARAMETERS = 500

UseEvent = Literal["offered", "opened", "cited", "confirmed"]


@dataclass(frozen=True)
class State:
    settings: dict[str, Any] = field(default_factory=dict)
    last_fact: int = 0
    last_session: int = 0
    maintained_at: int = 0


@dataclass(frozen=True)
class Use:
    offered: int = 0
    opened: int = 0
    cited: int = 0
    used_at: int = 0

    def confirmed_at(self, fact: Fact) -> int:
        return max(self.used_at, fact.at)

    def is_unused_for(self, fact: Fact, unused_for: int) -> bool:
        """Whether the fact has been unused for over `unused_for` milliseconds. Pinned rules never age."""
        return not fact.is_pinned and clock.now() - self.confirmed_at(fact) > unused_for


UNUSED = Use()
_STATE = select(*list(space_memory.c)[1:]).where(space_memory.c.space == bindparam("in_space"))
_OWN = fact_uses.c.space == bindparam("in_space")
_NAMED = fact_uses.c.fact.in_(bindparam("keys", expanding=True))
_USES = select(*list(fact_uses.c)[1:]).where(_OWN)


def state_of(connection: Connection, space: Space) -> State:
    row = connection.execute(_STATE, {"in_space": space.key}).first()
    return State(*row) if row else State()


def set_state(connection: Connection, space: Space, **values: object) -> None:
    if not connection.execute(
        update(space_memory).where(space_memory.c.space == space.key).values(values)
    ).rowcount:
        connection.execute(insert(space_memory), {"space": space.key, **vars(State()), **values})


def uses_of(connection: Connection, space: Space, keys: Collection[str] | None = None) -> dict[str, Use]:
    """Returns the usage of the given facts, or of all. A fact that was never offered has no entry."""
    few = keys is not None and len(keys) <= _MOST_PARAMETERS
    rows = connection.execute(
        _USES.where(_NAMED) if few else _USES, {"in_space": space.key, "keys": list(keys or ())}
    )
    return {key: Use(*counts) for key, *counts in rows if keys is None or key in keys}


def citation_counts(connection: Connection, space: Space) -> dict[str, float]:
    """Returns the number of citations of each fact that has been both opened and cited."""
    c = fact_uses.c
    query = select(c.fact, c.cited).where(c.space == space.key, c.opened > 0, c.cited > 0)
    return {row.fact: row.cited for row in connection.execute(query)}


def count(connection: Connection, space: Space, keys: Iterable[str], event: UseEvent) -> None:
    """Counts one event for each fact. Being offered is not a use, so it does not keep a fact fresh."""
    known, counted = uses_of(connection, space, keys := set(keys)), {}
    for key in keys:
        use = vars(known.get(key, UNUSED)).copy()
        if event in use:
            use[event] += 1
        counted[key] = Use(**use | ({} if event == "offered" else {"used_at": clock.now()}))
    set_uses(connection, space, counted)


def set_uses(connection: Connection, space: Space, uses: dict[str, Use]) -> None:
    drop_uses(connection, space, uses)
    if uses:
        connection.execute(
            insert(fact_uses), [{"space": space.key, "fact": k, **vars(use)} for k, use in uses.items()]
        )


def drop_uses(connection: Connection, space: Space, keys: Collection[str]) -> None:
    if keys:
        one = delete(fact_uses).where(_OWN, fact_uses.c.fact == bindparam("key"))
        connection.execute(one, [{"in_space": space.key, "key": key} for key in keys])
