"""Chat profiles, quiet threads, rooms whose history is kept, and reminders for others."""

import sqlalchemy as sa
from alembic import op

revision = "13"
down_revision = "12"


def upgrade() -> None:
    op.add_column("chat_threads", sa.Column("is_quiet", sa.Boolean))
    op.add_column("chat_threads", sa.Column("erased_at", sa.BigInteger))
    op.add_column("chat_threads", sa.Column("only_speaker", sa.Text))
    op.create_table(
        "chat_profiles",
        sa.Column("account", sa.Text),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("handle", sa.Text, nullable=False),
        sa.Column("is_welcomed", sa.Boolean, nullable=False),
        sa.PrimaryKeyConstraint("account", name="pk_chat_profiles"),
        sa.ForeignKeyConstraint(
            ["account"], ["accounts.id"], name="fk_chat_profiles_account", ondelete="CASCADE"
        ),
    )
    # Whoever has talked to Mercury needs no welcome.
    op.execute("INSERT INTO chat_profiles SELECT id, '', '', TRUE FROM accounts")
    op.create_table(
        "kept_rooms",
        sa.Column("space", sa.Text),
        sa.PrimaryKeyConstraint("space", name="pk_kept_rooms"),
        sa.ForeignKeyConstraint(["space"], ["spaces.key"], name="fk_kept_rooms_space", ondelete="CASCADE"),
    )
    op.create_table(
        "reminder_authors",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer, "sqlite"), autoincrement=False),
        sa.Column("author", sa.Text, nullable=False),
        sa.Column("author_name", sa.Text, nullable=False),
        sa.Column("recipient", sa.Text, nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_reminder_authors"),
        sa.ForeignKeyConstraint(["id"], ["reminders.id"], name="fk_reminder_authors_id", ondelete="CASCADE"),
    )
    op.create_index("ix_reminder_authors_author", "reminder_authors", ["author"])
