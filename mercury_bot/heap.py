"""Sparing the garbage collector what lasts as long as the process."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def loading() -> Iterator[None]:
    """For large imports and models. Collecting as they grow, and at exit, is a third of their cost."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
