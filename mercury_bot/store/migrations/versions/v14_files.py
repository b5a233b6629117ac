"""The whole text and the tables of attached files, and the files that Mercury makes."""

import sqlalchemy as sa
from alembic import op

revision = "14"
down_revision = "13"


def upgrade() -> None:
    row_id = sa.BigInteger().with_variant(sa.Integer, "sqlite")
    op.add_column("attachments", sa.Column("length", sa.Integer))
    op.add_column("attachments", sa.Column("tables", sa.Text))
    op.add_column("attachments", sa.Column("public_id", sa.Text))
    op.add_column("attachments", sa.Column("media_type", sa.Text))
    op.add_column("attachments", sa.Column("content", sa.LargeBinary))
    op.create_index("ix_attachments_public_id", "attachments", ["public_id"])
    op.create_table(
        "attachment_parts",
        sa.Column("id", row_id),
        sa.Column("attachment_id", row_id, nullable=False),
        sa.Column("section", sa.Integer, nullable=False),
        sa.Column("text", sa.Text, nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_attachment_parts"),
        sa.ForeignKeyConstraint(
            ["attachment_id"],
            ["attachments.id"],
            name="fk_attachment_parts_attachment_id",
            ondelete="CASCADE",
        ),
    )
    op.create_index("ix_attachment_parts_attachment_id", "attachment_parts", ["attachment_id"])
