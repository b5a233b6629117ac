"""Where data lives."""

from mercury_bot.store.database import Database, StoreError
from mercury_bot.store.spaces import Space

__all__ = ["Database", "Space", "StoreError"]
