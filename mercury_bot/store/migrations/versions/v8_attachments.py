"""What the model reads of the files that came with a message."""

import sqlalchemy as sa
from alembic import op

revision = "8"
down_revision = "7"

RowId = sa.BigInteger().with_variant(sa.Integer, "sqlite")


def upgrade() -> None:
    op.create_table(
        "attachments",
        sa.Column("id", RowId),
        sa.Column("message_id", RowId, nullable=False, index=True),
        *(sa.Column(name, sa.Text, nullable=False) for name in ("name", "kind", "text")),
        sa.Column("jpeg", sa.LargeBinary),
        sa.Column("image_tokens", sa.Integer),
        sa.PrimaryKeyConstraint("id", name="pk_attachments"),
        sa.ForeignKeyConstraint(
            ["message_id"], ["messages.id"], name="fk_attachments_message_id", ondelete="CASCADE"
        ),
    )
