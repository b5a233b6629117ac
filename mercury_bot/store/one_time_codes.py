"""Issues and recognises one-time codes: confirmation tokens and link codes. Only digests are stored."""

import hashlib
import re
import secrets
from collections.abc import Iterable

from sqlalchemy import Connection, delete, insert, select

from mercury_bot.store.tables import issued
from mercury_bot.util import clock

# The alphabet leaves out characters that are easily confused, such as 0, o, 1 and l.
ALPHABET = "abcdefghjkmnpqrstuvwxyz23456789"
# A database limits the parameters of a statement, and a long text can have more possible codes.
MOST_PARAMETERS = 10_000
_GROUP = f"[{ALPHABET}]{{4}}"
_IN_TEXT = re.compile(rf"(?<![a-z0-9]){_GROUP}(?:-{_GROUP}){{1,2}}(?![a-z0-9])", re.IGNORECASE | re.ASCII)


def digest(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def as_typed(text: str) -> str:
    """Normalises a typed code, removing what a phone keyboard or a copy from Markdown adds."""
    return text.strip(" \t\r\n\u00a0`*\"'“”.").lower()


def is_mixed(text: str) -> bool:
    return any(map(str.isdigit, text)) and any(map(str.isalpha, text))


def issue(connection: Connection, groups: int) -> str:
    """Creates a new code. It has both letters and digits, so that it is never a word or a number."""
    now = clock.now()
    connection.execute(delete(issued).where(issued.c.created_at < now - clock.DAY))
    while True:
        secret = "-".join("".join(secrets.choice(ALPHABET) for _ in range(4)) for _ in range(groups))
        if is_mixed(secret) and not known(connection, [secret]):
            connection.execute(insert(issued), {"digest": digest(secret), "created_at": now})
            return secret


def candidates(text: str) -> set[str]:
    return {found.lower() for found in _IN_TEXT.findall(text) if is_mixed(found)}


def known(connection: Connection, possible: Iterable[str]) -> set[str]:
    """Returns those of the possible codes that were issued to anyone in the last day."""
    by_digest = {digest(secret): secret for secret in possible}
    query = select(issued.c.digest).where(issued.c.created_at >= clock.now() - clock.DAY)
    if len(by_digest) <= MOST_PARAMETERS:
        query = query.where(issued.c.digest.in_(by_digest))
    return {by_digest[found] for found in connection.scalars(query) if found in by_digest}


def blank_out(text: str, issued_codes: set[str]) -> str:
    return _IN_TEXT.sub(lambda found: "[…]" if found[0].lower() in issued_codes else found[0], text)
