"""Tunes how memory is freed: Python's garbage collector, and the C library's allocator."""

import ctypes
import gc
from collections.abc import Iterator
from contextlib import contextmanager

# Python's default is 10. With 500 open streams, that caused a 0.25-second pause every five seconds.
YOUNG_COLLECTIONS_PER_FULL_ONE = 200
# Python's default is 700, which a single turn exceeds.
OBJECTS_PER_YOUNG_COLLECTION = 3000
_M_ARENA_MAX = -8


def share_one_heap() -> None:
    """glibc gives each thread a heap, and keeps what each has freed. Call this before any thread starts."""
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(_M_ARENA_MAX, 1)


def tune_for_server() -> None:
    """Exempts startup objects from collection and makes full collections rare. Turns create no cycles."""
    gc.freeze()
    gc.set_threshold(OBJECTS_PER_YOUNG_COLLECTION, gc.get_threshold()[1], YOUNG_COLLECTIONS_PER_FULL_ONE)


@contextmanager
def paused() -> Iterator[None]:
    """Suspends collection while a large library or model loads, which saves a third of the cost."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
