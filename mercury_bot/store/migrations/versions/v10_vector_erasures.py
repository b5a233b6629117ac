"""Orders to erase vectors from a Chroma server."""

import sqlalchemy as sa
from alembic import op

revision = "10"
down_revision = "9"


def upgrade() -> None:
    op.create_table(
        "vector_erasures",
        sa.Column("id", sa.Text),
        sa.Column("space_digest", sa.Text, nullable=False, index=True),
        sa.Column("documents", sa.JSON(none_as_null=True)),
        sa.Column("ordered_at", sa.BigInteger, nullable=False),
        sa.Column("due_at", sa.BigInteger, nullable=False, index=True),
        sa.PrimaryKeyConstraint("id", name="pk_vector_erasures"),
    )
