"""The entry points of the installed packages."""

import sys
from collections.abc import Callable
from functools import lru_cache
from importlib.metadata import EntryPoints, entry_points


def points_in(group: str) -> EntryPoints:
    """This blocks."""
    return _selector(tuple(sys.path))(group=group)


@lru_cache(maxsize=1)
def _selector(_path: tuple[str, ...]) -> Callable[..., EntryPoints]:
    """Reading them opens every installed package, so it is done once for each import path."""
    return entry_points().select
