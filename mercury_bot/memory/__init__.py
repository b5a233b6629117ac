"""What Mercury remembers for a person or a room. Start with `visit.py`, then `keeping.py` and `recall.py`."""

from mercury_bot.memory.access import Visit
from mercury_bot.memory.store import MemoryStore, MemoryStores

__all__ = ["MemoryStore", "MemoryStores", "Visit"]
