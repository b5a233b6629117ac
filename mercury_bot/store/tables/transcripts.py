"""Conversations, their messages and files, and what was done or is due in them."""

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    PrimaryKeyConstraint,
    Table,
    Text,
    UniqueConstraint,
    false,
)

from mercury_bot.store.tables.base import RowId, metadata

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
    # This increases when anything in the space is erased, which invalidates every cached history.
    Column("revision", Integer, nullable=False, server_default="0"),
    # This increases only when this conversation's own messages are changed or removed.
    Column("text_revision", Integer, nullable=False, server_default="0"),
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

allowed_sites = Table(
    "allowed_sites",
    metadata,
    Column("space", ForeignKey("spaces.key")),
    Column("host", Text),
    PrimaryKeyConstraint("space", "host"),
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
    Column("is_notice", Boolean, nullable=False, server_default=false()),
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
