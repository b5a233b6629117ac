"""The schema as it is today. Every change needs a migration; a test compares the two."""

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    ForeignKey,
    Index,
    Integer,
    MetaData,
    Table,
    Text,
    UniqueConstraint,
)

metadata = MetaData(
    naming_convention={
        "ix": "ix_%(table_name)s_%(column_0_N_name)s",
        "uq": "uq_%(table_name)s_%(column_0_N_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
        "pk": "pk_%(table_name)s",
    }
)

# SQLite numbers rows by itself only in a column of type INTEGER.
RowId = BigInteger().with_variant(Integer, "sqlite")

spaces = Table("spaces", metadata, Column("key", Text, primary_key=True))

people = Table(
    "people",
    metadata,
    Column("id", Text, primary_key=True),
    Column("name", Text),
    Column("language", Text),
    Column("time_zone", Text),
    Column("created_at", BigInteger, nullable=False),
)

accounts = Table(
    "accounts",
    metadata,
    Column("id", Text, primary_key=True),
    Column("person_id", ForeignKey("people.id"), nullable=False, index=True),
    Column("created_at", BigInteger, nullable=False),
)

conversations = Table(
    "conversations",
    metadata,
    Column("id", RowId, primary_key=True),
    Column("space", ForeignKey("spaces.key"), nullable=False),
    Column("channel", Text, nullable=False),
    Column("key", Text, nullable=False),
    Column("title", Text),
    # The position of the newest message; positions count from 1.
    Column("length", Integer, nullable=False),
    Column("last_at", BigInteger, nullable=False),
    # `/new` hides everything up to this position from the model.
    Column("fresh_after", Integer, nullable=False),
    Column("summary", Text, nullable=False),
    Column("summary_through", Integer, nullable=False),
    UniqueConstraint("space", "channel", "key"),
    Index(None, "space", "channel", "last_at"),
    # An id is never reused, so a cached history cannot pass for a later conversation's.
    sqlite_autoincrement=True,
)

messages = Table(
    "messages",
    metadata,
    Column("id", RowId, primary_key=True),
    Column("conversation_id", ForeignKey("conversations.id", ondelete="CASCADE"), nullable=False),
    Column("position", Integer, nullable=False),
    Column("role", Text, nullable=False),
    Column("content", Text, nullable=False),
    Column("created_at", BigInteger, nullable=False),
    Column("account", Text),
    Column("time_zone", Text),
    Column("interrupted", Boolean, nullable=False),
    Column("opening", Boolean, nullable=False),
    Column("model", Text),
    Column("input_tokens", Integer),
    Column("output_tokens", Integer),
    UniqueConstraint("conversation_id", "position"),
    sqlite_autoincrement=True,
)
