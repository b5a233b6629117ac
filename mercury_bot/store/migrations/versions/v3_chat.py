"""The chat channels' inbox, threads and cards, and who said what in a room."""

import sqlalchemy as sa
from alembic import op

revision = "3"
down_revision = "2"


def upgrade() -> None:
    op.add_column("messages", sa.Column("speaker", sa.Text))
    op.add_column("messages", sa.Column("delivery", sa.Text))
    op.create_table(
        "chat_events",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer, "sqlite")),
        *(sa.Column(name, sa.Text, nullable=False) for name in ("channel", "key", "lane")),
        sa.Column("job", sa.Text),
        sa.Column("created_at", sa.BigInteger, nullable=False, index=True),
        sa.PrimaryKeyConstraint("id", name="pk_chat_events"),
        sa.UniqueConstraint("channel", "key", name="uq_chat_events_channel_key"),
        sa.Index("ix_chat_events_channel_lane", "channel", "lane"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "chat_threads",
        *(sa.Column(name, sa.Text) for name in ("channel", "conversation", "cursor")),
        sa.Column("joined", sa.Boolean),
        sa.PrimaryKeyConstraint("channel", "conversation", name="pk_chat_threads"),
    )
    op.create_table(
        "chat_cards",
        sa.Column("id", sa.Text),
        sa.Column("card", sa.Text, nullable=False),
        sa.Column("created_at", sa.BigInteger, nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_chat_cards"),
    )
