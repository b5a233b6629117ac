"""Redacts tokens, link codes and login URLs from a message before the model or the archive sees it."""

from collections.abc import Sequence

from sqlalchemy import Connection

from mercury_bot.auth.service_logins import without_login_urls
from mercury_bot.auth.sign_ins import without_sign_ins
from mercury_bot.store import Database, DatabaseView, one_time_codes


async def redact(database: Database, text: str) -> tuple[str | None, str]:
    """Returns the token that `text` consists of, or None, and `text` with every real secret redacted.

    Only codes that were really issued count, so that `well-done` and `PROJ-1234` are left alone.
    """
    text = without_sign_ins(without_login_urls(text))
    if not (candidates := one_time_codes.candidates(text)):
        return None, text
    real, typed = await database.read(one_time_codes.known, candidates), one_time_codes.as_typed(text)
    return typed if typed in real else None, one_time_codes.blank_out(text, real)


async def redact_all(database: DatabaseView, texts: Sequence[str]) -> list[str]:
    """Redacts many texts with one look at the database."""

    def work(connection: Connection) -> list[str]:
        cleaned = [without_sign_ins(without_login_urls(text)) for text in texts]
        real = one_time_codes.known(connection, one_time_codes.candidates("\n".join(cleaned)))
        return [one_time_codes.blank_out(text, real) for text in cleaned]

    return await database.read(work)


def without_possible_secrets(text: str) -> str:
    """Needs no database, so it also blanks out whatever only looks like a token or a link code."""
    text = without_sign_ins(without_login_urls(text))
    return one_time_codes.blank_out(text, one_time_codes.candidates(text))
