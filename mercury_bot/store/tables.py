"""The current SQL schema. Every change needs a migration, and a test compares the two.

A table that refers to a person or a space also needs an entry in `linking/owned_data.py`.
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

# SQLite auto-increments only a column of type INTEGER.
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
    # True if the directory linked this account to the person. The link ends when the directory drops it.
    Column("listed", Boolean, nullable=False, server_default=false()),
)

chat_profiles = Table(
    "chat_profiles",
    metadata,
    Column("account", ForeignKey("accounts.id", ondelete="CASCADE"), primary_key=True),
    Column("name", Text, nullable=False),
    # This is the user name, in an app whose mentions carry nothing else.
    Column("handle", Text, nullable=False),
    Column("is_welcomed", Boolean, nullable=False),
)

conversations = Table(
    "conversations",
    metadata,
    Column("id", RowId, primary_key=True),
    Column("space", ForeignKey("spaces.key"), nullable=False),
    Column("channel", Text, nullable=False),
    Column("key", Text, nullable=False),
    Column("title", Text),
    # This is the position of the newest message. Positions start at 1.
    Column("length", Integer, nullable=False),
    Column("last_at", BigInteger, nullable=False),
    # This is the model chosen with `/model`.
    Column("model", Text),
    # This is when the advisor was turned on or last wrote, or NULL while it is off.
    Column("advised_at", BigInteger),
    # This is the advisor's summary of its own notes, up to the position in the next column.
    Column("advisor_summary", Text),
    Column("advisor_summary_through", Integer),
    # This increases when stored messages are blanked or removed, which invalidates every cache of them.
    Column("revision", Integer, nullable=False, server_default="0"),
    # `/new` hides everything up to this position from the model.
    Column("fresh_after", Integer, nullable=False),
    Column("summary", Text, nullable=False),
    Column("summary_through", Integer, nullable=False),
    # This is the position of the newest reminder that the person has not seen in the web app.
    Column("unread_position", Integer),
    UniqueConstraint("space", "channel", "key"),
    Index(None, "space", "channel", "last_at"),
    # Ids are never reused, so a cached history cannot be mistaken for that of a later conversation.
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
    # True if the model is no longer shown the message, because it refused it or it has an erased fact.
    Column("refused", Boolean, nullable=False),
    Column("opening", Boolean, nullable=False),
    Column("model", Text),
    Column("input_tokens", Integer),
    Column("output_tokens", Integer),
    Column("speaker", Text),
    # This identifies the chat event, so that answering it again after a crash does not store it twice.
    Column("delivery", Text),
    Column("citations", JSON(none_as_null=True)),
    UniqueConstraint("conversation_id", "position"),
    sqlite_autoincrement=True,
)

# Each row holds what the model is given of an attached file: its text, or a scaled copy of an image.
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
    Column("length", Integer),
    Column("tables", Text),
    # These three are set for a file that Mercury made.
    Column("public_id", Text, index=True),
    Column("media_type", Text),
    Column("content", LargeBinary),
)

attachment_parts = Table(
    "attachment_parts",
    metadata,
    Column("id", RowId, primary_key=True),
    Column("attachment_id", ForeignKey("attachments.id", ondelete="CASCADE"), nullable=False, index=True),
    Column("section", Integer, nullable=False),
    Column("text", Text, nullable=False),
)

# These are digests of the last day's tokens and link codes, so that even expired ones are recognised.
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

# Each row records what one side owned before a recent link, so that unlinking can give it back.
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

# Each row means that `account` has not yet been told that the account `linked` was linked to it.
link_notices = Table(
    "link_notices",
    metadata,
    Column("id", RowId, primary_key=True),
    Column("account", ForeignKey("accounts.id"), nullable=False, index=True),
    Column("linked", Text, nullable=False),
)

# These are file moves in the vault that a transaction has committed, but that are not yet finished.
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
    # After the action has run, this holds its result until the model reads it.
    Column("result", Text),
    Column("expires_at", BigInteger, nullable=False, index=True),
    # This is true for an offer, until the person's next message.
    Column("accepts_yes", Boolean, nullable=False, server_default=false()),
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

# This is the chats' inbox and outbox. `job` is cleared on delivery, and `key` remains to stop duplicates.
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

# Each row is an HTTP turn with a `messageId`. It goes with its event in the inbox, or with its conversation.
http_turns = Table(
    "http_turns",
    metadata,
    Column("id", ForeignKey("chat_events.id", ondelete="CASCADE"), primary_key=True, autoincrement=False),
    Column("conversation_id", ForeignKey("conversations.id", ondelete="CASCADE"), nullable=False),
    Column("message_id", Text, nullable=False),
    # This counts the times that the turn was started. It is 0 while the turn waits.
    Column("attempt", Integer, nullable=False),
    Column("is_done", Boolean, nullable=False),
    # What was asked and how it ended, encrypted. It is emptied when something is erased.
    Column("content", Text),
    UniqueConstraint("conversation_id", "message_id"),
)

# Each row is a file that a turn has yet to read, or a piece of its event stream. Both are encrypted.
http_turn_parts = Table(
    "http_turn_parts",
    metadata,
    Column("turn_id", ForeignKey("http_turns.id", ondelete="CASCADE")),
    Column("kind", Text),
    # The number of a file's piece, or the number of characters of the stream before this piece.
    Column("start", Integer),
    Column("content", Text, nullable=False),
    PrimaryKeyConstraint("turn_id", "kind", "start"),
)

# Each row records how far a chat has been read, and whether Mercury takes part in it.
chat_threads = Table(
    "chat_threads",
    metadata,
    Column("channel", Text),
    Column("conversation", Text),
    Column("cursor", Text),
    Column("joined", Boolean),
    Column("is_quiet", Boolean),
    # Messages from before this time are not read as context.
    Column("erased_at", BigInteger),
    # This is the one account that has written in the thread, or an empty string once several have.
    Column("only_speaker", Text),
    PrimaryKeyConstraint("channel", "conversation"),
)

# These are the rooms whose messages Mercury keeps. See `rooms/kept_history.py`.
kept_rooms = Table(
    "kept_rooms", metadata, Column("space", ForeignKey("spaces.key", ondelete="CASCADE"), primary_key=True)
)

# Each row locates a confirmation's card in a chat, so that the card can be updated with the outcome.
chat_cards = Table(
    "chat_cards",
    metadata,
    Column("id", Text, primary_key=True),
    Column("card", Text, nullable=False),
    Column("created_at", BigInteger, nullable=False),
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

# These are the web app's tokens. A row without a `device` is a one-time sign-in link.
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

# A reminder has a row here if it was set for a colleague or for another room.
reminder_authors = Table(
    "reminder_authors",
    metadata,
    Column("id", ForeignKey("reminders.id", ondelete="CASCADE"), primary_key=True, autoincrement=False),
    Column("author", Text, nullable=False, index=True),
    Column("author_name", Text, nullable=False),
    Column("recipient", Text, nullable=False),
)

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

# These are the running and queued turns on PostgreSQL. A replica's rows are removed when it dies.
waiting_turns = Table(
    "waiting_turns",
    metadata,
    Column("id", RowId, primary_key=True),
    Column("line", BigInteger, nullable=False, index=True),
    Column("ticket", BigInteger, nullable=False),
    Column("replica", BigInteger, nullable=False),
)

# `knowledge/sources.py` explains the columns.
knowledge_sources = Table(
    "knowledge_sources",
    metadata,
    Column("id", RowId, primary_key=True),
    Column("name", Text, nullable=False, unique=True),
    Column("kind", Text, nullable=False),
    Column("address", Text, nullable=False),
    Column("sealed_address", Text),
    Column("role", Text),
    Column("index_key", Text, nullable=False),
    Column("languages", JSON, nullable=False),
    Column("documents", BigInteger, nullable=False),
    Column("passages", BigInteger, nullable=False),
    Column("words", BigInteger, nullable=False),
    Column("next_number", BigInteger, nullable=False),
    Column("revision", BigInteger, nullable=False),
    Column("embedded_number", BigInteger, nullable=False),
    Column("embedded_revision", BigInteger, nullable=False),
    Column("syncing_in", Text),
    Column("tried_at", BigInteger),
    Column("synced_at", BigInteger),
    Column("problem", JSON(none_as_null=True)),
    sqlite_autoincrement=True,
)

# A row lets a room read a source.
knowledge_grants = Table(
    "knowledge_grants",
    metadata,
    Column("space", ForeignKey("spaces.key"), nullable=False),
    Column("source_id", ForeignKey("knowledge_sources.id", ondelete="CASCADE"), nullable=False),
    PrimaryKeyConstraint("space", "source_id"),
)

# A document's passages have consecutive numbers. `terms` lists its entries in the word index.
knowledge_documents = Table(
    "knowledge_documents",
    metadata,
    Column("id", RowId, primary_key=True),
    Column("source_id", ForeignKey("knowledge_sources.id", ondelete="CASCADE"), nullable=False),
    Column("path", Text, nullable=False),
    Column("title", Text, nullable=False),
    Column("language", Text, nullable=False),
    Column("url", Text, nullable=False),
    Column("version", Text, nullable=False),
    Column("digest", Text, nullable=False),
    Column("problem", JSON(none_as_null=True)),
    Column("first_number", BigInteger, nullable=False),
    Column("passages", BigInteger, nullable=False),
    Column("words", BigInteger, nullable=False),
    Column("terms", LargeBinary, nullable=False),
    Index(None, "source_id", "path", unique=True),
    sqlite_autoincrement=True,
)

# A number is never used twice in a source. `start` counts the characters of the passages before it.
knowledge_passages = Table(
    "knowledge_passages",
    metadata,
    Column("source_id", BigInteger),
    Column("number", BigInteger),
    Column(
        "document_id", ForeignKey("knowledge_documents.id", ondelete="CASCADE"), nullable=False, index=True
    ),
    Column("public_id", Text, nullable=False, index=True),
    Column("start", BigInteger, nullable=False),
    Column("location", Text, nullable=False),
    Column("headings", Text, nullable=False),
    Column("text", Text, nullable=False),
    PrimaryKeyConstraint("source_id", "number"),
)

# This is the word index. `search/postings.py` explains it.
knowledge_postings = Table(
    "knowledge_postings",
    metadata,
    Column("source_id", ForeignKey("knowledge_sources.id", ondelete="CASCADE")),
    Column("term", BigInteger),
    Column("block", BigInteger),
    Column("entries", LargeBinary, nullable=False),
    PrimaryKeyConstraint("source_id", "term", "block"),
)

# These are the numbers of deleted passages, from which each store of vectors learns what to delete.
knowledge_deletions = Table(
    "knowledge_deletions",
    metadata,
    Column("source_id", ForeignKey("knowledge_sources.id", ondelete="CASCADE")),
    Column("revision", BigInteger),
    Column("ranges", JSON, nullable=False),
    PrimaryKeyConstraint("source_id", "revision"),
)

# These notes wait for an admin before they are published in the curated wiki.
wiki_submissions = Table(
    "wiki_submissions",
    metadata,
    Column("id", RowId, primary_key=True),
    Column("author", ForeignKey("people.id"), nullable=False),
    Column("account", Text, nullable=False),
    Column("path", Text, nullable=False),
    Column("content", Text, nullable=False),
    Column("replaces", Boolean, nullable=False),
    Column("created_at", BigInteger, nullable=False),
    sqlite_autoincrement=True,
)
