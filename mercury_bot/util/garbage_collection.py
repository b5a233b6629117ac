"""Sparing the garbage collector what lasts as long as the process."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

# Python's is 10. Among 500 open streams, that meant a pause of a quarter of a second every five seconds.
YOUNG_COLLECTIONS_PER_FULL_ONE = 200


def settle() -> None:
    """For a server that has started. What it has made so far lasts, and a turn leaves no cycles behind."""
    gc.freeze()
    gc.set_threshold(*gc.get_threshold()[:2], YOUNG_COLLECTIONS_PER_FULL_ONE)


@contextmanager
def loading() -> Iterator[None]:
    """For large imports and models. Collecting as they grow, and at exit, is a third of their cost."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
