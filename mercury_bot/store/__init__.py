"""Where data lives."""

from mercury_bot.store.database import Database, LastingStoreError, StoreError
from mercury_bot.store.peers import Peers
from mercury_bot.store.spaces import Space
from mercury_bot.store.vault import Area, Vault

__all__ = ["Area", "Database", "LastingStoreError", "Peers", "Space", "StoreError", "Vault"]
