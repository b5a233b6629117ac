"""What an admin sees and sets: rooms, usage, budgets and the audit log."""

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    ForeignKey,
    Index,
    Table,
    Text,
)

from mercury_bot.store.tables.base import RowId, metadata

# Each row is a room as it was when Mercury was last called there.
rooms = Table(
    "rooms",
    metadata,
    Column("space", ForeignKey("spaces.key"), primary_key=True),
    Column("name", Text, nullable=False),
    Column("is_ours", Boolean, nullable=False),
    Column("last_seen_at", BigInteger, nullable=False),
)

usage = Table(
    "usage",
    metadata,
    Column("id", RowId, primary_key=True),
    Column("space", ForeignKey("spaces.key"), nullable=False),
    Column("day", Text, nullable=False),
    Column("model", Text, nullable=False),
    Column("purpose", Text, nullable=False),
    Column("calls", BigInteger, nullable=False),
    Column("input_tokens", BigInteger, nullable=False),
    Column("output_tokens", BigInteger, nullable=False),
    # This is the space of the room in which the person spent the tokens, or empty.
    Column("room", Text, nullable=False, server_default=""),
    Column("turns", BigInteger, nullable=False, server_default="0"),
    Index(None, "space", "day"),
    Index(None, "day", "room"),
    sqlite_autoincrement=True,
)

# This is what erased people had used, so that the totals and the monthly budget stay true.
erased_usage = Table(
    "erased_usage",
    metadata,
    Column("id", RowId, primary_key=True),
    Column("day", Text, nullable=False, index=True),
    Column("model", Text, nullable=False),
    Column("room", Text, nullable=False),
    Column("turns", BigInteger, nullable=False),
    Column("input_tokens", BigInteger, nullable=False),
    Column("output_tokens", BigInteger, nullable=False),
    sqlite_autoincrement=True,
)

# A row is the daily budget of a person or a room. The one with no space is the instance's monthly budget.
budgets = Table(
    "budgets",
    metadata,
    Column("id", RowId, primary_key=True),
    Column("space", ForeignKey("spaces.key", ondelete="CASCADE"), unique=True),
    Column("tokens", BigInteger, nullable=False),
    # This is the day or month for which the admins have been told that the budget is nearly spent.
    Column("warned_for", Text),
    sqlite_autoincrement=True,
)

# `people/audit.py` explains the columns.
audit_log = Table(
    "audit_log",
    metadata,
    Column("id", RowId, primary_key=True),
    Column("created_at", BigInteger, nullable=False, index=True),
    Column("actor", Text, nullable=False, index=True),
    Column("action", Text, nullable=False),
    Column("subject", Text, nullable=False, index=True),
    Column("detail", Text, nullable=False),
    sqlite_autoincrement=True,
)
