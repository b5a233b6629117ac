"""What the channels have received and sent, and the turns that wait."""

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    ForeignKey,
    Index,
    Integer,
    PrimaryKeyConstraint,
    Table,
    Text,
    UniqueConstraint,
)

from mercury_bot.store.tables.base import RowId, metadata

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

# These are the running and queued turns on PostgreSQL. A replica's rows are removed when it dies.
waiting_turns = Table(
    "waiting_turns",
    metadata,
    Column("id", RowId, primary_key=True),
    Column("line", BigInteger, nullable=False, index=True),
    Column("ticket", BigInteger, nullable=False),
    Column("replica", BigInteger, nullable=False),
)
