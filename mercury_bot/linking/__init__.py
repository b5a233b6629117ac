"""Links accounts by merging two people into one, and splits them again. Start with `codes.py`."""
