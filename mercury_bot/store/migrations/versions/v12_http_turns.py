"""HTTP turns that outlive their connection, and the unread mark of reminders."""

import sqlalchemy as sa
from alembic import op

revision = "12"
down_revision = "11"


def upgrade() -> None:
    row_id = sa.BigInteger().with_variant(sa.Integer, "sqlite")
    op.add_column("conversations", sa.Column("unread_position", sa.Integer))
    op.create_table(
        "http_turns",
        sa.Column("id", row_id, autoincrement=False),
        sa.Column("conversation_id", row_id, nullable=False),
        sa.Column("message_id", sa.Text, nullable=False),
        sa.Column("attempt", sa.Integer, nullable=False),
        sa.Column("is_done", sa.Boolean, nullable=False),
        sa.Column("content", sa.Text),
        sa.PrimaryKeyConstraint("id", name="pk_http_turns"),
        sa.ForeignKeyConstraint(["id"], ["chat_events.id"], name="fk_http_turns_id", ondelete="CASCADE"),
        sa.ForeignKeyConstraint(
            ["conversation_id"],
            ["conversations.id"],
            name="fk_http_turns_conversation_id",
            ondelete="CASCADE",
        ),
        sa.UniqueConstraint("conversation_id", "message_id", name="uq_http_turns_conversation_id_message_id"),
    )
    op.create_table(
        "http_turn_parts",
        sa.Column("turn_id", row_id),
        sa.Column("kind", sa.Text),
        sa.Column("start", sa.Integer),
        sa.Column("content", sa.Text, nullable=False),
        sa.PrimaryKeyConstraint("turn_id", "kind", "start", name="pk_http_turn_parts"),
        sa.ForeignKeyConstraint(
            ["turn_id"], ["http_turns.id"], name="fk_http_turn_parts_turn_id", ondelete="CASCADE"
        ),
    )
