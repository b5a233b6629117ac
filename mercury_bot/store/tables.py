"""The schema as it is today. Every change needs a migration; a test compares the two.

A table that points to a person or a space also needs a line in `linking/owned_data.py`.
"""

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    PrimaryKeyConstraint,
    Table,
    Text,
    UniqueConstraint,
    false,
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
    Column("directory_id", Text, index=True, unique=True),
    Column("disabled", Boolean, nullable=False, server_default=false()),
)

accounts = Table(
    "accounts",
    metadata,
    Column("id", Text, primary_key=True),
    Column("person_id", ForeignKey("people.id"), nullable=False, index=True),
    Column("created_at", BigInteger, nullable=False),
    # It is this person's because the directory said so, and stops being so when the directory does.
    Column("listed", Boolean, nullable=False, server_default=false()),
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
    # The one picked with `/model`.
    Column("model", Text),
    # NULL while its advisor is off. Otherwise when that was turned on, or last wrote.
    Column("advised_at", BigInteger),
    # The advisor's own summary of its notes up to that position.
    Column("advisor_summary", Text),
    Column("advisor_summary_through", Integer),
    # Goes up when stored messages are blanked or removed, which outdates every cache of them.
    Column("revision", Integer, nullable=False, server_default="0"),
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
    # The model is not shown it again: it refused this exchange, or the message holds an erased fact.
    Column("refused", Boolean, nullable=False),
    Column("opening", Boolean, nullable=False),
    Column("model", Text),
    Column("input_tokens", Integer),
    Column("output_tokens", Integer),
    Column("speaker", Text),
    # The chat event that brought it, so that answering it again after a crash does not store it twice.
    Column("delivery", Text),
    UniqueConstraint("conversation_id", "position"),
    sqlite_autoincrement=True,
)

# What the model reads of a file that came with a message: its text, or a scaled copy of an image.
attachments = Table(
    "attachments",
    metadata,
    Column("id", RowId, primary_key=True),
    Column("message_id", ForeignKey("messages.id", ondelete="CASCADE"), nullable=False, index=True),
    Column("name", Text, nullable=False),
    Column("kind", Text, nullable=False),
    Column("text", Text, nullable=False),
    Column("jpeg", LargeBinary),
    Column("image_tokens", Integer),
)

# Digests of the tokens and link codes of the last day, so that they are recognised even when dead.
issued = Table(
    "issued",
    metadata,
    Column("digest", Text, primary_key=True),
    Column("created_at", BigInteger, nullable=False, index=True),
)

link_codes = Table(
    "link_codes",
    metadata,
    Column("person_id", ForeignKey("people.id"), primary_key=True),
    Column("digest", Text, nullable=False, unique=True),
    Column("claimant", Text),
    Column("expires_at", BigInteger, nullable=False),
)

# What each side of a recent link had, so that unlinking can give it back.
link_sides = Table(
    "link_sides",
    metadata,
    Column("id", RowId, primary_key=True),
    Column("person_id", ForeignKey("people.id"), nullable=False, index=True),
    Column("account", Text, nullable=False),
    Column("claimed", Boolean, nullable=False),
    Column("accounts", JSON, nullable=False),
    Column("settings", JSON, nullable=False),
    Column("other_settings", JSON, nullable=False),
    Column("brought", JSON, nullable=False),
    Column("created_at", BigInteger, nullable=False),
)

# `account` has yet to be told that `linked` joined it.
link_notices = Table(
    "link_notices",
    metadata,
    Column("id", RowId, primary_key=True),
    Column("account", ForeignKey("accounts.id"), nullable=False, index=True),
    Column("linked", Text, nullable=False),
)

# Moves in the vault that a committed transaction has promised.
file_moves = Table(
    "file_moves",
    metadata,
    Column("id", RowId, primary_key=True),
    Column("moves", JSON, nullable=False),
)

confirmations = Table(
    "confirmations",
    metadata,
    Column("id", Text, primary_key=True),
    Column("person_id", ForeignKey("people.id"), nullable=False, index=True),
    Column("channel", Text, nullable=False),
    Column("conversation_id", ForeignKey("conversations.id", ondelete="CASCADE"), index=True),
    Column("session_key", Text, nullable=False),
    Column("summary", Text, nullable=False),
    Column("action", JSON, nullable=False),
    Column("choices", JSON, nullable=False),
    # Once the action has run: what waits for the model.
    Column("result", Text),
    Column("expires_at", BigInteger, nullable=False, index=True),
)

curated_pages = Table(
    "curated_pages",
    metadata,
    Column("path", Text, primary_key=True),
    Column("author", ForeignKey("people.id"), nullable=False, index=True),
)

allowed_sites = Table(
    "allowed_sites",
    metadata,
    Column("space", ForeignKey("spaces.key")),
    Column("host", Text),
    PrimaryKeyConstraint("space", "host"),
)

logins = Table(
    "logins",
    metadata,
    Column("person_id", ForeignKey("people.id")),
    Column("service", Text),
    Column("sealed_grant", Text, nullable=False),
    PrimaryKeyConstraint("person_id", "service"),
)

login_attempts = Table(
    "login_attempts",
    metadata,
    Column("state_digest", Text, primary_key=True),
    Column("person_id", ForeignKey("people.id"), nullable=False, index=True),
    Column("service", Text, nullable=False),
    Column("sealed_verifier", Text, nullable=False),
    Column("language", Text, nullable=False),
    Column("expires_at", BigInteger, nullable=False),
)

tool_log = Table(
    "tool_log",
    metadata,
    Column("id", RowId, primary_key=True),
    Column("space", ForeignKey("spaces.key"), nullable=False, index=True),
    Column("conversation_id", ForeignKey("conversations.id", ondelete="CASCADE"), index=True),
    Column("created_at", BigInteger, nullable=False),
    Column("channel", Text, nullable=False),
    Column("session_key", Text, nullable=False),
    Column("account", Text, nullable=False),
    Column("tool", Text, nullable=False),
    Column("input", Text, nullable=False),
    Column("output", Text, nullable=False),
    sqlite_autoincrement=True,
)

# The chat channels' inbox and outbox. `job` is emptied when the reply is delivered; `key` then stops repeats.
chat_events = Table(
    "chat_events",
    metadata,
    Column("id", RowId, primary_key=True),
    Column("channel", Text, nullable=False),
    Column("key", Text, nullable=False),
    Column("lane", Text, nullable=False),
    Column("job", Text),
    Column("created_at", BigInteger, nullable=False, index=True),
    UniqueConstraint("channel", "key"),
    Index(None, "channel", "lane"),
    sqlite_autoincrement=True,
)

# How far each chat has been read, and whether Mercury is part of it.
chat_threads = Table(
    "chat_threads",
    metadata,
    Column("channel", Text),
    Column("conversation", Text),
    Column("cursor", Text),
    Column("joined", Boolean),
    PrimaryKeyConstraint("channel", "conversation"),
)

# Where a confirmation's card is, so that it can show the outcome.
chat_cards = Table(
    "chat_cards",
    metadata,
    Column("id", Text, primary_key=True),
    Column("card", Text, nullable=False),
    Column("created_at", BigInteger, nullable=False),
)

# What `/config` changed, and the highest numbers given out, which are never used again.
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

# A session is here from its first turn until its ledger entry is complete.
sessions = Table(
    "sessions",
    metadata,
    Column("id", Text, primary_key=True),
    Column("space", ForeignKey("spaces.key", ondelete="CASCADE"), nullable=False, index=True),
    Column("conversation_id", ForeignKey("conversations.id", ondelete="CASCADE"), index=True),
    Column("number", Integer, nullable=False),
    Column("session_key", Text, nullable=False),
    Column("started_at", BigInteger, nullable=False),
    # Its messages are those past this position, and once it has ended, up to `through`.
    Column("after", Integer, nullable=False),
    Column("through", Integer),
    Column("model", Text, nullable=False),
    # The process that runs it. NULL once that has stopped in good order.
    Column("process", Text),
    # Which records the model reads at the start: keys, never text.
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

# `search/orders.py` explains these. They outlive their space. With no `documents`, all of it is meant.
vector_erasures = Table(
    "vector_erasures",
    metadata,
    Column("id", Text, primary_key=True),
    Column("space_digest", Text, nullable=False, index=True),
    Column("documents", JSON(none_as_null=True)),
    Column("ordered_at", BigInteger, nullable=False),
    Column("due_at", BigInteger, nullable=False, index=True),
)

# The web app's tokens, and with no `device`, the one-time links that lead to them.
sign_ins = Table(
    "sign_ins",
    metadata,
    Column("digest", Text, primary_key=True),
    Column("account", ForeignKey("accounts.id"), nullable=False, index=True),
    Column("device", Text),
    Column("created_at", BigInteger, nullable=False),
    Column("expires_at", BigInteger, nullable=False),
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
    Index(None, "space", "day"),
    sqlite_autoincrement=True,
)

# `reminders/rows.py` explains the columns.
reminders = Table(
    "reminders",
    metadata,
    Column("id", RowId, primary_key=True),
    Column("space", ForeignKey("spaces.key"), nullable=False, index=True),
    Column("set_by", ForeignKey("accounts.id"), nullable=False),
    Column("account", ForeignKey("accounts.id"), nullable=False),
    Column("channel", Text, nullable=False),
    Column("conversation_id", ForeignKey("conversations.id", ondelete="SET NULL"), index=True),
    Column("address", Text, nullable=False),
    Column("text", Text, nullable=False),
    Column("language", Text, nullable=False),
    Column("time_zone", Text, nullable=False),
    Column("is_prompt", Boolean, nullable=False),
    Column("due_at", BigInteger, nullable=False, index=True),
    Column("cron", Text),
    sqlite_autoincrement=True,
)

# The vault, on PostgreSQL. A file that is not text is kept in `raw`. `stamp` is new with every write.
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

# Each conversation's running turn and those behind it, on PostgreSQL. They last no longer than their replica.
waiting_turns = Table(
    "waiting_turns",
    metadata,
    Column("id", RowId, primary_key=True),
    Column("line", BigInteger, nullable=False, index=True),
    Column("ticket", BigInteger, nullable=False),
    Column("replica", BigInteger, nullable=False),
)
