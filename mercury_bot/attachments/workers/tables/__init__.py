"""Finds tables in the cells of a file (`layout.py`), and gives their columns types (`values.py`)."""
