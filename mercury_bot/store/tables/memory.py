"""The vault, and what memory keeps beside its pages."""

from sqlalchemy import (
    JSON,
    BigInteger,
    Column,
    ForeignKey,
    Integer,
    LargeBinary,
    PrimaryKeyConstraint,
    Table,
    Text,
)

from mercury_bot.store.tables.base import RowId, metadata

# This is the vault on PostgreSQL. A file that is not text is kept in `raw`. `stamp` changes on every write.
vault_pages = Table(
    "vault_pages",
    metadata,
    Column("folder", Text),
    Column("path", Text),
    Column("text", Text),
    Column("raw", LargeBinary),
    Column("modified_ns", BigInteger, nullable=False),
    Column("size", BigInteger, nullable=False),
    Column("stamp", BigInteger, nullable=False),
    PrimaryKeyConstraint("folder", "path"),
)

# These are file moves in the vault that a transaction has committed, but that are not yet finished.
file_moves = Table(
    "file_moves",
    metadata,
    Column("id", RowId, primary_key=True),
    Column("moves", JSON, nullable=False),
)

# Each row holds a space's `/config` settings and its highest fact and session numbers, which are not reused.
space_memory = Table(
    "space_memory",
    metadata,
    Column("space", ForeignKey("spaces.key", ondelete="CASCADE"), primary_key=True),
    Column("settings", JSON, nullable=False),
    Column("last_fact", Integer, nullable=False),
    Column("last_session", Integer, nullable=False),
    Column("maintained_at", BigInteger, nullable=False),
)

fact_uses = Table(
    "fact_uses",
    metadata,
    Column("space", ForeignKey("spaces.key", ondelete="CASCADE")),
    Column("fact", Text),
    Column("offered", Integer, nullable=False),
    Column("opened", Integer, nullable=False),
    Column("cited", Integer, nullable=False),
    Column("used_at", BigInteger, nullable=False),
    PrimaryKeyConstraint("space", "fact"),
)

declined_offers = Table(
    "declined_offers",
    metadata,
    Column("id", RowId, primary_key=True),
    Column("space", ForeignKey("spaces.key", ondelete="CASCADE"), nullable=False, index=True),
    Column("digest", Text, nullable=False),
    Column("created_at", BigInteger, nullable=False),
    sqlite_autoincrement=True,
)

# A session has a row from its first turn until its ledger entry is complete.
sessions = Table(
    "sessions",
    metadata,
    Column("id", Text, primary_key=True),
    Column("space", ForeignKey("spaces.key", ondelete="CASCADE"), nullable=False, index=True),
    Column("conversation_id", ForeignKey("conversations.id", ondelete="CASCADE"), index=True),
    Column("number", Integer, nullable=False),
    Column("session_key", Text, nullable=False),
    Column("started_at", BigInteger, nullable=False),
    # The session's messages are those after this position and, once it has ended, up to `through`.
    Column("after", Integer, nullable=False),
    Column("through", Integer),
    Column("model", Text, nullable=False),
    # This identifies the process that runs the session. It is NULL after that process stops cleanly.
    Column("process", Text),
    # These are the keys of the records that the model reads at the start. Their text is not stored here.
    Column("opening", JSON(none_as_null=True)),
)

session_events = Table(
    "session_events",
    metadata,
    Column("id", RowId, primary_key=True),
    Column("session_id", ForeignKey("sessions.id", ondelete="CASCADE"), nullable=False, index=True),
    Column("kind", Text, nullable=False),
    Column("value", Text, nullable=False),
    Column("created_at", BigInteger, nullable=False),
)

# Each row is an erasure whose messages are still being deleted. See `memory/erase/erased_messages.py`.
erasures = Table("erasures", metadata, Column("id", Text, primary_key=True), Column("embedded_in", Text))

# See `search/deletions.py`. These rows outlive their space. NULL `documents` means the whole space.
vector_erasures = Table(
    "vector_erasures",
    metadata,
    Column("id", Text, primary_key=True),
    Column("space_digest", Text, nullable=False, index=True),
    Column("documents", JSON(none_as_null=True)),
    Column("ordered_at", BigInteger, nullable=False),
    Column("due_at", BigInteger, nullable=False, index=True),
)
