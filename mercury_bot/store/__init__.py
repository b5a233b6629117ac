"""Where data lives."""

from mercury_bot.store.database import Database, StoreError
from mercury_bot.store.peers import Peers
from mercury_bot.store.spaces import Space
from mercury_bot.store.vault import Area, Vault

__all__ = ["Area", "Database", "Peers", "Space", "StoreError", "Vault"]
