"""What Mercury remembers for a person or a room. Start with `visit.py`, then `keeping.py` and `recall.py`."""

from mercury_bot.memory.memories import Memories, Memory
from mercury_bot.memory.visit import Visit

__all__ = ["Memories", "Memory", "Visit"]
