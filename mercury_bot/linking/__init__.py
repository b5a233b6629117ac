"""Merging two people into one, and splitting them again. `owned_data.py` lists every kind of data."""
