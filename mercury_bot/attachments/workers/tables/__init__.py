"""Turns a file's cells into typed tables. Start at `layout.py`."""
