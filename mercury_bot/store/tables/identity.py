"""People, their accounts and links, and how they sign in."""

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    ForeignKey,
    PrimaryKeyConstraint,
    Table,
    Text,
    false,
)

from mercury_bot.store.tables.base import RowId, metadata

spaces = Table("spaces", metadata, Column("key", Text, primary_key=True))

people = Table(
    "people",
    metadata,
    Column("id", Text, primary_key=True),
    Column("name", Text),
    Column("language", Text),
    Column("time_zone", Text),
    Column("created_at", BigInteger, nullable=False),
    Column("directory_id", Text, index=True, unique=True),
    Column("disabled", Boolean, nullable=False, server_default=false()),
    Column("last_seen_at", BigInteger),
)

accounts = Table(
    "accounts",
    metadata,
    Column("id", Text, primary_key=True),
    Column("person_id", ForeignKey("people.id"), nullable=False, index=True),
    Column("created_at", BigInteger, nullable=False),
    # True if the directory linked this account to the person. The link ends when the directory drops it.
    Column("listed", Boolean, nullable=False, server_default=false()),
    # True if an admin let this account in, so that it needs no entry in a directory or a list.
    Column("invited", Boolean, nullable=False, server_default=false()),
    # Roles belong to an account, so that they leave with it when it is unlinked.
    Column("roles", JSON(none_as_null=True)),
    # This maps each group in the account's latest OIDC token that gives a role to when it was last shown.
    Column("groups", JSON(none_as_null=True)),
)

chat_profiles = Table(
    "chat_profiles",
    metadata,
    Column("account", ForeignKey("accounts.id", ondelete="CASCADE"), primary_key=True),
    Column("name", Text, nullable=False),
    # This is the user name, in an app whose mentions carry nothing else.
    Column("handle", Text, nullable=False),
    Column("is_welcomed", Boolean, nullable=False),
)

# These are digests of the last day's tokens and link codes, so that even expired ones are recognised.
issued = Table(
    "issued",
    metadata,
    Column("digest", Text, primary_key=True),
    Column("created_at", BigInteger, nullable=False, index=True),
)

link_codes = Table(
    "link_codes",
    metadata,
    Column("person_id", ForeignKey("people.id"), primary_key=True),
    Column("digest", Text, nullable=False, unique=True),
    Column("claimant", Text),
    Column("expires_at", BigInteger, nullable=False),
)

# Each row records what one side owned before a recent link, so that unlinking can give it back.
link_sides = Table(
    "link_sides",
    metadata,
    Column("id", RowId, primary_key=True),
    Column("person_id", ForeignKey("people.id"), nullable=False, index=True),
    Column("account", Text, nullable=False),
    Column("claimed", Boolean, nullable=False),
    Column("accounts", JSON, nullable=False),
    Column("settings", JSON, nullable=False),
    Column("other_settings", JSON, nullable=False),
    Column("brought", JSON, nullable=False),
    Column("created_at", BigInteger, nullable=False),
)

# Each row means that `account` has not yet been told that the account `linked` was linked to it.
link_notices = Table(
    "link_notices",
    metadata,
    Column("id", RowId, primary_key=True),
    Column("account", ForeignKey("accounts.id"), nullable=False, index=True),
    Column("linked", Text, nullable=False),
)

# These are the web app's tokens. A row without a `device` is a one-time sign-in link.
sign_ins = Table(
    "sign_ins",
    metadata,
    Column("digest", Text, primary_key=True),
    Column("account", ForeignKey("accounts.id"), nullable=False, index=True),
    Column("device", Text),
    Column("created_at", BigInteger, nullable=False),
    Column("expires_at", BigInteger, nullable=False),
    # This is "read" or "write" for a token that a person made for a program. `device` is then its name.
    Column("scope", Text),
    Column("used_at", BigInteger),
)

logins = Table(
    "logins",
    metadata,
    Column("person_id", ForeignKey("people.id")),
    Column("service", Text),
    Column("sealed_grant", Text, nullable=False),
    PrimaryKeyConstraint("person_id", "service"),
)

login_attempts = Table(
    "login_attempts",
    metadata,
    Column("state_digest", Text, primary_key=True),
    Column("person_id", ForeignKey("people.id"), nullable=False, index=True),
    Column("service", Text, nullable=False),
    Column("sealed_verifier", Text, nullable=False),
    Column("language", Text, nullable=False),
    Column("expires_at", BigInteger, nullable=False),
)

# Each row is the client that Mercury registered at an authorisation server.
oauth_clients = Table(
    "oauth_clients",
    metadata,
    Column("issuer", Text),
    Column("redirect_uri", Text),
    Column("sealed_client", Text, nullable=False),
    PrimaryKeyConstraint("issuer", "redirect_uri"),
)
