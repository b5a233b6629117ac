"""The entry points of the installed packages."""

import sys
from functools import lru_cache
from importlib.metadata import EntryPoints, entry_points


def points_in(group: str) -> EntryPoints:
    """This blocks."""
    return _all_points(tuple(sys.path)).select(group=group)


@lru_cache(maxsize=1)
def _all_points(_path: tuple[str, ...]) -> EntryPoints:
    return entry_points()
