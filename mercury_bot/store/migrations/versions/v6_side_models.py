"""Each conversation's model and advisor, and the tokens used."""

import sqlalchemy as sa
from alembic import op

revision = "6"
down_revision = "5"


def upgrade() -> None:
    op.add_column("conversations", sa.Column("model", sa.Text))
    op.add_column("conversations", sa.Column("advised_at", sa.BigInteger))
    op.add_column("conversations", sa.Column("advisor_summary", sa.Text))
    op.add_column("conversations", sa.Column("advisor_summary_through", sa.Integer))
    op.create_table(
        "usage",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer, "sqlite")),
        *(sa.Column(name, sa.Text, nullable=False) for name in ("space", "day", "model", "purpose")),
        *(
            sa.Column(name, sa.BigInteger, nullable=False)
            for name in ("calls", "input_tokens", "output_tokens")
        ),
        sa.PrimaryKeyConstraint("id", name="pk_usage"),
        sa.ForeignKeyConstraint(["space"], ["spaces.key"], name="fk_usage_space"),
        sa.Index("ix_usage_space_day", "space", "day"),
        sqlite_autoincrement=True,
    )
