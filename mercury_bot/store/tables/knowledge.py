"""Knowledge sources with their passages and word index, and the curated wiki."""

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    ForeignKey,
    Index,
    LargeBinary,
    PrimaryKeyConstraint,
    Table,
    Text,
)

from mercury_bot.store.tables.base import RowId, metadata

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

# These changes have yet to be made to the word index. `knowledge/pending_words.py` explains them.
knowledge_pending_words = Table(
    "knowledge_pending_words",
    metadata,
    Column("id", RowId, primary_key=True),
    Column("source_id", ForeignKey("knowledge_sources.id", ondelete="CASCADE"), nullable=False),
    Column("term_range", BigInteger, nullable=False),
    Column("terms", BigInteger, nullable=False),
    Column("added", LargeBinary, nullable=False),
    Column("removed", JSON, nullable=False),
    Index(None, "source_id", "term_range", "id"),
    sqlite_autoincrement=True,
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

curated_pages = Table(
    "curated_pages",
    metadata,
    Column("path", Text, primary_key=True),
    Column("author", ForeignKey("people.id"), nullable=False, index=True),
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
