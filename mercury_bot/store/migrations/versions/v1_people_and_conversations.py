"""People, their accounts and the verbatim archive."""

import sqlalchemy as sa
from alembic import op

revision = "1"
down_revision = None

RowId = sa.BigInteger().with_variant(sa.Integer, "sqlite")


def upgrade() -> None:
    op.create_table("spaces", sa.Column("key", sa.Text), sa.PrimaryKeyConstraint("key", name="pk_spaces"))
    op.create_table(
        "people",
        sa.Column("id", sa.Text),
        sa.Column("name", sa.Text),
        sa.Column("language", sa.Text),
        sa.Column("time_zone", sa.Text),
        sa.Column("created_at", sa.BigInteger, nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_people"),
    )
    op.create_table(
        "accounts",
        sa.Column("id", sa.Text),
        sa.Column("person_id", sa.Text, nullable=False, index=True),
        sa.Column("created_at", sa.BigInteger, nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_accounts"),
        sa.ForeignKeyConstraint(["person_id"], ["people.id"], name="fk_accounts_person_id"),
    )
    op.create_table(
        "conversations",
        sa.Column("id", RowId),
        sa.Column("space", sa.Text, nullable=False),
        sa.Column("channel", sa.Text, nullable=False),
        sa.Column("key", sa.Text, nullable=False),
        sa.Column("title", sa.Text),
        sa.Column("length", sa.Integer, nullable=False),
        sa.Column("last_at", sa.BigInteger, nullable=False),
        sa.Column("fresh_after", sa.Integer, nullable=False),
        sa.Column("summary", sa.Text, nullable=False),
        sa.Column("summary_through", sa.Integer, nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_conversations"),
        sa.ForeignKeyConstraint(["space"], ["spaces.key"], name="fk_conversations_space"),
        sa.UniqueConstraint("space", "channel", "key", name="uq_conversations_space_channel_key"),
        sa.Index("ix_conversations_space_channel_last_at", "space", "channel", "last_at"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "messages",
        sa.Column("id", RowId),
        sa.Column("conversation_id", RowId, nullable=False),
        sa.Column("position", sa.Integer, nullable=False),
        sa.Column("role", sa.Text, nullable=False),
        sa.Column("content", sa.Text, nullable=False),
        sa.Column("created_at", sa.BigInteger, nullable=False),
        sa.Column("account", sa.Text),
        sa.Column("time_zone", sa.Text),
        sa.Column("interrupted", sa.Boolean, nullable=False),
        sa.Column("refused", sa.Boolean, nullable=False),
        sa.Column("opening", sa.Boolean, nullable=False),
        sa.Column("model", sa.Text),
        sa.Column("input_tokens", sa.Integer),
        sa.Column("output_tokens", sa.Integer),
        sa.PrimaryKeyConstraint("id", name="pk_messages"),
        sa.ForeignKeyConstraint(
            ["conversation_id"], ["conversations.id"], name="fk_messages_conversation_id", ondelete="CASCADE"
        ),
        sa.UniqueConstraint("conversation_id", "position", name="uq_messages_conversation_id_position"),
        sqlite_autoincrement=True,
    )
