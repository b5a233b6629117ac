"""Records the offers that people declined, so that none is made twice. Only a digest of each is stored."""

import hashlib
from collections.abc import Collection

from sqlalchemy import Connection, delete, insert, select

from mercury_bot.memory.gist import gist_of
from mercury_bot.search.tokenizer import fold, keywords
from mercury_bot.store import Space
from mercury_bot.store.tables import declined_offers

_c = declined_offers.c


def digest_of(text: str, speaker: str | None) -> str:
    """Is equal for two wordings of a fact, since a model may word it anew each time."""
    gist, numbers = gist_of(text), [word for word in keywords(text) if not word.isalpha()]
    words = " ".join((*sorted(gist.words), *numbers)) or fold(text)
    return hashlib.sha256(f"{speaker or ''}\n{gist.is_negated}\n{words}".encode()).hexdigest()[:32]


def add(connection: Connection, space: Space, digests: Collection[str], at: int) -> int:
    """Returns the number of digests that were new."""
    new = set(digests) - among(connection, space, digests)
    for digest in new:
        connection.execute(insert(declined_offers), {"space": space.key, "digest": digest, "created_at": at})
    return len(new)


def among(connection: Connection, space: Space, digests: Collection[str]) -> set[str]:
    return set(connection.scalars(select(_c.digest).where(_c.space == space.key, _c.digest.in_(digests))))


def of_space(connection: Connection, space: Space) -> list[tuple[str, int]]:
    query = select(_c.digest, _c.created_at).where(_c.space == space.key).order_by(_c.id)
    return [(digest, at) for digest, at in connection.execute(query)]


def remove(connection: Connection, space: Space, digests: Collection[str]) -> None:
    connection.execute(delete(declined_offers).where(_c.space == space.key, _c.digest.in_(digests)))
