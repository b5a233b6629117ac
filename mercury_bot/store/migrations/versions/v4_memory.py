"""Memory's counters and settings, and the sessions that are under way."""

import sqlalchemy as sa
from alembic import op

revision = "4"
down_revision = "3"


def _space(table: str) -> sa.ForeignKeyConstraint:
    return sa.ForeignKeyConstraint(["space"], ["spaces.key"], name=f"fk_{table}_space", ondelete="CASCADE")


def upgrade() -> None:
    row_id = sa.BigInteger().with_variant(sa.Integer, "sqlite")
    op.add_column("conversations", sa.Column("revision", sa.Integer, nullable=False, server_default="0"))
    op.create_table(
        "space_memory",
        sa.Column("space", sa.Text),
        sa.Column("settings", sa.JSON, nullable=False),
        *(sa.Column(name, sa.Integer, nullable=False) for name in ("last_fact", "last_session")),
        sa.Column("maintained_at", sa.BigInteger, nullable=False),
        sa.PrimaryKeyConstraint("space", name="pk_space_memory"),
        _space("space_memory"),
    )
    op.create_table(
        "fact_uses",
        *(sa.Column(name, sa.Text) for name in ("space", "fact")),
        *(sa.Column(name, sa.Integer, nullable=False) for name in ("offered", "opened", "cited")),
        sa.Column("used_at", sa.BigInteger, nullable=False),
        sa.PrimaryKeyConstraint("space", "fact", name="pk_fact_uses"),
        _space("fact_uses"),
    )
    op.create_table(
        "sessions",
        sa.Column("id", sa.Text),
        sa.Column("space", sa.Text, nullable=False, index=True),
        sa.Column("conversation_id", row_id, index=True),
        sa.Column("number", sa.Integer, nullable=False),
        sa.Column("session_key", sa.Text, nullable=False),
        sa.Column("started_at", sa.BigInteger, nullable=False),
        sa.Column("after", sa.Integer, nullable=False),
        sa.Column("through", sa.Integer),
        sa.Column("model", sa.Text, nullable=False),
        sa.Column("process", sa.Text),
        sa.Column("opening", sa.JSON),
        sa.PrimaryKeyConstraint("id", name="pk_sessions"),
        _space("sessions"),
        sa.ForeignKeyConstraint(
            ["conversation_id"], ["conversations.id"], name="fk_sessions_conversation_id", ondelete="CASCADE"
        ),
    )
    op.create_table(
        "session_events",
        sa.Column("id", row_id),
        sa.Column("session_id", sa.Text, nullable=False, index=True),
        *(sa.Column(name, sa.Text, nullable=False) for name in ("kind", "value")),
        sa.Column("created_at", sa.BigInteger, nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_session_events"),
        sa.ForeignKeyConstraint(
            ["session_id"], ["sessions.id"], name="fk_session_events_session_id", ondelete="CASCADE"
        ),
    )
