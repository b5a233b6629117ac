"""Knowledge sources with their passages and word index, citations, and notes that wait for review."""

from typing import Any

import sqlalchemy as sa
from alembic import op
from sqlalchemy.schema import SchemaItem

revision = "15"
down_revision = "14"

ROW_ID = sa.BigInteger().with_variant(sa.Integer, "sqlite")


def upgrade() -> None:
    op.add_column("messages", sa.Column("citations", sa.JSON(none_as_null=True)))
    counters = "documents passages words next_number revision embedded_number embedded_revision"
    _create(
        "knowledge_sources",
        ["id"],
        sa.Column("id", ROW_ID),
        *_required(sa.Text(), "name kind address index_key"),
        *_required(sa.JSON(), "languages"),
        *_required(sa.BigInteger(), counters),
        *(sa.Column(name, sa.Text) for name in ("sealed_address", "role", "syncing_in")),
        *(sa.Column(name, sa.BigInteger) for name in ("tried_at", "synced_at")),
        sa.Column("problem", sa.JSON),
        sa.UniqueConstraint("name", name="uq_knowledge_sources_name"),
    )
    _create(
        "knowledge_grants",
        ["space", "source_id"],
        *_required(sa.Text(), "space"),
        sa.ForeignKeyConstraint(["space"], ["spaces.key"], name="fk_knowledge_grants_space"),
        *_owned_by("knowledge_sources", "knowledge_grants", "source_id"),
    )
    _create(
        "knowledge_documents",
        ["id"],
        sa.Column("id", ROW_ID),
        *_owned_by("knowledge_sources", "knowledge_documents", "source_id"),
        *_required(sa.Text(), "path title language url version digest"),
        sa.Column("problem", sa.JSON),
        *_required(sa.BigInteger(), "first_number passages words"),
        *_required(sa.LargeBinary(), "terms"),
    )
    op.create_index(
        "ix_knowledge_documents_source_id_path", "knowledge_documents", ["source_id", "path"], unique=True
    )
    _create(
        "knowledge_passages",
        ["source_id", "number"],
        *_required(sa.BigInteger(), "source_id number start"),
        *_owned_by("knowledge_documents", "knowledge_passages", "document_id"),
        *_required(sa.Text(), "public_id location headings text"),
    )
    for column in ("document_id", "public_id"):
        op.create_index(f"ix_knowledge_passages_{column}", "knowledge_passages", [column])
    _create(
        "knowledge_postings",
        ["source_id", "term", "block"],
        *_owned_by("knowledge_sources", "knowledge_postings", "source_id"),
        *_required(sa.BigInteger(), "term block"),
        *_required(sa.LargeBinary(), "entries"),
    )
    _create(
        "knowledge_deletions",
        ["source_id", "revision"],
        *_owned_by("knowledge_sources", "knowledge_deletions", "source_id"),
        *_required(sa.BigInteger(), "revision"),
        *_required(sa.JSON(), "ranges"),
    )
    _create(
        "wiki_submissions",
        ["id"],
        sa.Column("id", ROW_ID),
        *_required(sa.Text(), "author account path content"),
        sa.ForeignKeyConstraint(["author"], ["people.id"], name="fk_wiki_submissions_author"),
        *_required(sa.Boolean(), "replaces"),
        *_required(sa.BigInteger(), "created_at"),
    )


def _create(table: str, key: list[str], *parts: SchemaItem) -> None:
    primary_key = sa.PrimaryKeyConstraint(*key, name=f"pk_{table}")
    op.create_table(table, *parts, primary_key, sqlite_autoincrement=key == ["id"])


def _required(kind: sa.types.TypeEngine[Any], names: str) -> list[SchemaItem]:
    return [sa.Column(name, kind, nullable=False) for name in names.split()]


def _owned_by(owner: str, table: str, column: str) -> list[SchemaItem]:
    key = sa.ForeignKeyConstraint([column], [f"{owner}.id"], name=f"fk_{table}_{column}", ondelete="CASCADE")
    return [sa.Column(column, ROW_ID, nullable=False), key]
