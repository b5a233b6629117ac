"""SQL for token usage. A row adds up one payer's calls of one model on one day, for one purpose and room."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

from sqlalchemy import (
    ColumnElement,
    Connection,
    Row,
    Subquery,
    bindparam,
    func,
    insert,
    literal,
    select,
    update,
)

from mercury_bot.store import Space
from mercury_bot.store.tables import erased_usage, usage


class Key(NamedTuple):
    space: str
    day: str
    model: str
    purpose: str
    room: str


@dataclass
class Counts:
    calls: int = 0
    turns: int = 0
    input_tokens: int = 0
    output_tokens: int = 0


_COUNTS = tuple(asdict(Counts()))
_KEPT_AFTER_ERASURE = ("day", "model", "room", "turns", "input_tokens", "output_tokens")
_NEWEST = select(func.max(usage.c.id)).where(*(usage.c[key] == bindparam(f"of_{key}") for key in Key._fields))
_ADD = (
    update(usage)
    .where(usage.c.id == _NEWEST.scalar_subquery())
    .values({name: usage.c[name] + bindparam(f"of_{name}") for name in _COUNTS})
)
EVERYONES: Subquery = (
    select(usage.c.space, *(usage.c[name] for name in _KEPT_AFTER_ERASURE))
    .union_all(select(literal(""), *(erased_usage.c[name] for name in _KEPT_AFTER_ERASURE)))
    .subquery()
)
"""All usage. That of erased people has an empty `space`."""


def add(connection: Connection, counted: Mapping[Key, Counts]) -> None:
    for key, counts in counted.items():
        row = key._asdict() | asdict(counts)
        if connection.execute(_ADD, {f"of_{name}": value for name, value in row.items()}).rowcount:
            continue
        # The payer may have been erased, or linked into another person, since the call began.
        connection.execute(insert(usage if Space(key.space).exists(connection) else erased_usage), row)


def by_model_and_purpose(connection: Connection, payer: Space, first_day: str) -> list[Row[Any]]:
    c = usage.c
    query = select(c.model, c.purpose, func.sum(c.calls), func.sum(c.input_tokens), func.sum(c.output_tokens))
    query = query.where(c.space == payer.key, c.day >= first_day).group_by(c.model, c.purpose)
    return list(connection.execute(query.order_by(c.model, c.purpose)))


def tokens(connection: Connection, *conditions: ColumnElement[bool]) -> int:
    """Adds up the tokens of the rows of `EVERYONES` that meet the conditions."""
    total = func.sum(EVERYONES.c.input_tokens + EVERYONES.c.output_tokens)
    return int(connection.scalar(select(total).where(*conditions)) or 0)


def anonymize(connection: Connection, payer: Space) -> None:
    """Keeps the counts of a payer who is being erased, with nothing that names them."""
    own = select(*(usage.c[name] for name in _KEPT_AFTER_ERASURE)).where(usage.c.space == payer.key)
    connection.execute(insert(erased_usage).from_select(_KEPT_AFTER_ERASURE, own))
