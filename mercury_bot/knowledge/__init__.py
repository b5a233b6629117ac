"""The team's documents: sources, their passages, and search over them. Start at `api.py`."""
