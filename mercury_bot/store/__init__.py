"""Storage: the SQL database, the vault of Markdown pages, and coordination between replicas."""

from mercury_bot.store import locks
from mercury_bot.store.database import (
    Database,
    DatabaseView,
    ErasureUnfinished,
    LastingStoreError,
    StoreError,
    Transactions,
)
from mercury_bot.store.peers import Peers
from mercury_bot.store.space import Space
from mercury_bot.store.vault import Area, Vault
