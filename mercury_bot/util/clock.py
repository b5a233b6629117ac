"""Moments are whole milliseconds since the epoch, in code and in the database."""

import time
from datetime import UTC, datetime

SECOND = 1000
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR
LATEST = 2**47
"""Far past any real date, and still a year that every calendar library can write."""


def now() -> int:
    return time.time_ns() // 1_000_000


def iso(moment: int) -> str:
    whole = datetime.fromtimestamp(moment // SECOND, UTC)
    return f"{whole:%Y-%m-%dT%H:%M:%S}.{moment % SECOND:03}Z"


def of(moment: datetime) -> int:
    """One with no zone is taken for UTC."""
    return round((moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp() * SECOND)
