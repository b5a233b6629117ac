"""Reads and formats time. Timestamps are milliseconds since the epoch, in code and in the database."""

import time
from datetime import UTC, datetime

SECOND = 1000
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR
LATEST = 2**47
"""The largest timestamp allowed. It is far in the future, but every calendar library can format it."""


def now() -> int:
    return time.time_ns() // 1_000_000


def iso(moment: int) -> str:
    whole = datetime.fromtimestamp(moment // SECOND, UTC)
    return f"{whole:%Y-%m-%dT%H:%M:%S}.{moment % SECOND:03}Z"


def of(moment: datetime) -> int:
    """Converts a datetime to a timestamp. A datetime without a time zone is treated as UTC."""
    return round((moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp() * SECOND)
