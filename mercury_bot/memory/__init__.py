"""What Mercury remembers for a person or a room. Start with `api.py`, then `saving.py` and `recall.py`."""

from mercury_bot.memory.api import Memory
from mercury_bot.memory.store import MemoryStores
