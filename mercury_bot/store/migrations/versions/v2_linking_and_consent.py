"""The directory, linking, confirmations, page authors, allowed sites, logins and the tool log."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "2"
down_revision = "1"

RowId = sa.BigInteger().with_variant(sa.Integer, "sqlite")


def _required(name: str, kind: Any = sa.Text, **options: Any) -> sa.Column[Any]:
    return sa.Column(name, kind, nullable=False, **options)


def _create(
    table: str, key: list[str], *parts: Any, references: dict[str, str] | None = None, **options: Any
) -> None:
    foreign_keys = (
        sa.ForeignKeyConstraint(
            [column],
            [target],
            name=f"fk_{table}_{column}",
            ondelete="CASCADE" if column == "conversation_id" else None,
        )
        for column, target in (references or {}).items()
    )
    op.create_table(
        table, *parts, sa.PrimaryKeyConstraint(*key, name=f"pk_{table}"), *foreign_keys, **options
    )


def upgrade() -> None:
    op.add_column("people", sa.Column("directory_id", sa.Text))
    op.add_column("people", _required("disabled", sa.Boolean, server_default=sa.false()))
    op.add_column("accounts", _required("listed", sa.Boolean, server_default=sa.false()))
    op.create_index("ix_people_directory_id", "people", ["directory_id"], unique=True)
    person, space = {"person_id": "people.id"}, {"space": "spaces.key"}
    conversation = {"conversation_id": "conversations.id"}

    _create("issued", ["digest"], _required("digest"), _required("created_at", sa.BigInteger, index=True))
    _create(
        "link_codes",
        ["person_id"],
        *map(_required, ("person_id", "digest")),
        sa.Column("claimant", sa.Text),
        _required("expires_at", sa.BigInteger),
        sa.UniqueConstraint("digest", name="uq_link_codes_digest"),
        references=person,
    )
    _create(
        "link_sides",
        ["id"],
        _required("id", RowId),
        _required("person_id", index=True),
        _required("account"),
        _required("claimed", sa.Boolean),
        *(_required(name, sa.JSON) for name in ("accounts", "settings", "other_settings", "brought")),
        _required("created_at", sa.BigInteger),
        references=person,
    )
    _create(
        "link_notices",
        ["id"],
        _required("id", RowId),
        _required("account", index=True),
        _required("linked"),
        references={"account": "accounts.id"},
    )
    _create("file_moves", ["id"], _required("id", RowId), _required("moves", sa.JSON))
    _create(
        "confirmations",
        ["id"],
        _required("id"),
        _required("person_id", index=True),
        _required("channel"),
        sa.Column("conversation_id", RowId, index=True),
        *map(_required, ("session_key", "summary")),
        *(_required(name, sa.JSON) for name in ("action", "choices")),
        sa.Column("result", sa.Text),
        _required("expires_at", sa.BigInteger, index=True),
        references=person | conversation,
    )
    _create(
        "curated_pages",
        ["path"],
        _required("path"),
        _required("author", index=True),
        references={"author": "people.id"},
    )
    _create("allowed_sites", ["space", "host"], *map(_required, ("space", "host")), references=space)
    _create(
        "logins",
        ["person_id", "service"],
        *map(_required, ("person_id", "service", "sealed_grant")),
        references=person,
    )
    _create(
        "login_attempts",
        ["state_digest"],
        _required("state_digest"),
        _required("person_id", index=True),
        *map(_required, ("service", "sealed_verifier", "language")),
        _required("expires_at", sa.BigInteger),
        references=person,
    )
    _create(
        "tool_log",
        ["id"],
        _required("id", RowId),
        _required("space", index=True),
        sa.Column("conversation_id", RowId, index=True),
        _required("created_at", sa.BigInteger),
        *map(_required, ("channel", "session_key", "account", "tool", "input", "output")),
        references=space | conversation,
        sqlite_autoincrement=True,
    )
