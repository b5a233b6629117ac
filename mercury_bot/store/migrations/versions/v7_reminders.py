"""Reminders and scheduled prompts."""

import sqlalchemy as sa
from alembic import op

revision = "7"
down_revision = "6"


def upgrade() -> None:
    row_id = sa.BigInteger().with_variant(sa.Integer, "sqlite")
    op.create_table(
        "reminders",
        sa.Column("id", row_id),
        sa.Column("space", sa.Text, nullable=False, index=True),
        *(sa.Column(name, sa.Text, nullable=False) for name in ("set_by", "account", "channel")),
        sa.Column("conversation_id", row_id, index=True),
        *(sa.Column(name, sa.Text, nullable=False) for name in ("address", "text", "language", "time_zone")),
        sa.Column("is_prompt", sa.Boolean, nullable=False),
        sa.Column("due_at", sa.BigInteger, nullable=False, index=True),
        sa.Column("cron", sa.Text),
        sa.PrimaryKeyConstraint("id", name="pk_reminders"),
        sa.ForeignKeyConstraint(["space"], ["spaces.key"], name="fk_reminders_space"),
        sa.ForeignKeyConstraint(["set_by"], ["accounts.id"], name="fk_reminders_set_by"),
        sa.ForeignKeyConstraint(["account"], ["accounts.id"], name="fk_reminders_account"),
        sa.ForeignKeyConstraint(
            ["conversation_id"],
            ["conversations.id"],
            name="fk_reminders_conversation_id",
            ondelete="SET NULL",
        ),
        sqlite_autoincrement=True,
    )
