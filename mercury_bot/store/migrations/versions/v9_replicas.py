"""What replicas share besides: the vault's pages, and the order of turns."""

import sqlalchemy as sa
from alembic import op

revision = "9"
down_revision = "8"

RowId = sa.BigInteger().with_variant(sa.Integer, "sqlite")


def upgrade() -> None:
    op.create_table(
        "vault_pages",
        sa.Column("folder", sa.Text),
        sa.Column("path", sa.Text),
        sa.Column("text", sa.Text),
        sa.Column("raw", sa.LargeBinary),
        *(sa.Column(name, sa.BigInteger, nullable=False) for name in ("modified_ns", "size", "stamp")),
        sa.PrimaryKeyConstraint("folder", "path", name="pk_vault_pages"),
    )
    op.create_table(
        "waiting_turns",
        sa.Column("id", RowId),
        sa.Column("line", sa.BigInteger, nullable=False, index=True),
        *(sa.Column(name, sa.BigInteger, nullable=False) for name in ("ticket", "replica")),
        sa.PrimaryKeyConstraint("id", name="pk_waiting_turns"),
    )
