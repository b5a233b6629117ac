"""Moments are whole milliseconds since the epoch, in code and in the database."""

import time
from datetime import UTC, datetime

SECOND = 1000
MINUTE = 60 * SECOND
DAY = 24 * 60 * MINUTE


def now() -> int:
    return time.time_ns() // 1_000_000


def iso(moment: int) -> str:
    whole = datetime.fromtimestamp(moment // SECOND, UTC)
    return f"{whole:%Y-%m-%dT%H:%M:%S}.{moment % SECOND:03}Z"
