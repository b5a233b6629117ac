"""Roles, invitations, named tokens, rooms, budgets, the audit log, OAuth clients and work in steps."""

import sqlalchemy as sa
from alembic import op

revision = "16"
down_revision = "15"

ROW_ID = sa.BigInteger().with_variant(sa.Integer, "sqlite")


def upgrade() -> None:
    _add_columns()
    _add_work_in_steps()
    op.create_table(
        "oauth_clients",
        sa.Column("issuer", sa.Text),
        sa.Column("redirect_uri", sa.Text),
        sa.Column("sealed_client", sa.Text, nullable=False),
        sa.PrimaryKeyConstraint("issuer", "redirect_uri", name="pk_oauth_clients"),
    )
    op.create_table(
        "rooms",
        sa.Column("space", sa.Text),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("is_ours", sa.Boolean, nullable=False),
        sa.Column("last_seen_at", sa.BigInteger, nullable=False),
        sa.PrimaryKeyConstraint("space", name="pk_rooms"),
        sa.ForeignKeyConstraint(["space"], ["spaces.key"], name="fk_rooms_space"),
    )
    op.create_table(
        "budgets",
        sa.Column("id", ROW_ID),
        sa.Column("space", sa.Text),
        sa.Column("tokens", sa.BigInteger, nullable=False),
        sa.Column("warned_for", sa.Text),
        sa.PrimaryKeyConstraint("id", name="pk_budgets"),
        sa.UniqueConstraint("space", name="uq_budgets_space"),
        sa.ForeignKeyConstraint(["space"], ["spaces.key"], name="fk_budgets_space", ondelete="CASCADE"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "erased_usage",
        sa.Column("id", ROW_ID),
        *(sa.Column(name, sa.Text, nullable=False) for name in ("day", "model", "room")),
        *(
            sa.Column(name, sa.BigInteger, nullable=False)
            for name in ("turns", "input_tokens", "output_tokens")
        ),
        sa.PrimaryKeyConstraint("id", name="pk_erased_usage"),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_erased_usage_day", "erased_usage", ["day"])
    op.create_table(
        "audit_log",
        sa.Column("id", ROW_ID),
        sa.Column("created_at", sa.BigInteger, nullable=False),
        *(sa.Column(name, sa.Text, nullable=False) for name in ("actor", "action", "subject", "detail")),
        sa.PrimaryKeyConstraint("id", name="pk_audit_log"),
        sqlite_autoincrement=True,
    )
    for name in ("created_at", "actor", "subject"):
        op.create_index(f"ix_audit_log_{name}", "audit_log", [name])


def _add_work_in_steps() -> None:
    op.add_column("conversations", sa.Column("text_revision", sa.Integer, nullable=False, server_default="0"))
    op.create_table(
        "erasures",
        sa.Column("id", sa.Text),
        sa.Column("embedded_in", sa.Text),
        sa.PrimaryKeyConstraint("id", name="pk_erasures"),
    )
    name = "knowledge_pending_words"
    op.create_table(
        name,
        sa.Column("id", ROW_ID),
        sa.Column("source_id", ROW_ID, nullable=False),
        *(sa.Column(each, sa.BigInteger, nullable=False) for each in ("term_range", "terms")),
        sa.Column("added", sa.LargeBinary, nullable=False),
        sa.Column("removed", sa.JSON, nullable=False),
        sa.PrimaryKeyConstraint("id", name=f"pk_{name}"),
        sa.ForeignKeyConstraint(
            ["source_id"], ["knowledge_sources.id"], name=f"fk_{name}_source_id", ondelete="CASCADE"
        ),
        sqlite_autoincrement=True,
    )
    op.create_index(f"ix_{name}_source_id_term_range_id", name, ["source_id", "term_range", "id"])


def _add_columns() -> None:
    op.add_column("people", sa.Column("last_seen_at", sa.BigInteger))
    op.execute(
        "UPDATE people SET last_seen_at = "
        "(SELECT max(last_at) FROM conversations WHERE space = 'person-' || people.id)"
    )
    op.add_column("accounts", sa.Column("invited", sa.Boolean, nullable=False, server_default=sa.false()))
    op.add_column("accounts", sa.Column("roles", sa.JSON))
    op.add_column("accounts", sa.Column("groups", sa.JSON))
    op.add_column("sign_ins", sa.Column("scope", sa.Text))
    op.add_column("sign_ins", sa.Column("used_at", sa.BigInteger))
    op.add_column("usage", sa.Column("room", sa.Text, nullable=False, server_default=""))
    op.add_column("usage", sa.Column("turns", sa.BigInteger, nullable=False, server_default="0"))
    op.execute("UPDATE usage SET room = space WHERE substr(space, 1, 5) = 'room-'")
    op.add_column("reminders", sa.Column("is_notice", sa.Boolean, nullable=False, server_default=sa.false()))
    op.create_index("ix_usage_day_room", "usage", ["day", "room"])
