"""Looks up the entry points of installed packages."""

import sys
from collections.abc import Callable
from functools import lru_cache
from importlib.metadata import EntryPoints, entry_points


def entry_points_in(group: str) -> EntryPoints:
    """Returns the entry points of a group. This blocks."""
    return _selector(tuple(sys.path))(group=group)


@lru_cache(maxsize=1)
def _selector(_path: tuple[str, ...]) -> Callable[..., EntryPoints]:
    """Caches the entry points for each import path, because reading them opens every installed package."""
    return entry_points().select
