"""Offers to change memory, and the digests of those that were declined."""

import sqlalchemy as sa
from alembic import op

revision = "11"
down_revision = "10"


def upgrade() -> None:
    op.add_column(
        "confirmations", sa.Column("accepts_yes", sa.Boolean, nullable=False, server_default=sa.false())
    )
    op.create_table(
        "declined_offers",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer, "sqlite")),
        sa.Column("space", sa.Text, nullable=False, index=True),
        sa.Column("digest", sa.Text, nullable=False),
        sa.Column("created_at", sa.BigInteger, nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_declined_offers"),
        sa.ForeignKeyConstraint(
            ["space"], ["spaces.key"], name="fk_declined_offers_space", ondelete="CASCADE"
        ),
        sqlite_autoincrement=True,
    )
    _convert_waiting_replacements()


def _convert_waiting_replacements() -> None:
    connection, waiting = (
        op.get_bind(),
        sa.table("confirmations", sa.column("id"), sa.column("action", sa.JSON)),
    )
    for row_id, action in connection.execute(sa.select(waiting)).all():
        if action["tool"] == "memory.replace":
            old = action["staged"]
            change = {name: old[name] for name in ("text", "grade", "pin")}
            change |= {"replaces": [], "contradicts": [old["key"]], "topic": "", "end": "superseded"}
            action |= {"tool": "memory.change", "staged": {"changes": [change], "sources": old["sources"]}}
            connection.execute(sa.update(waiting).where(waiting.c.id == row_id).values(action=action))
