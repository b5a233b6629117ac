"""Files that people send, as a model can read them. Start at `reading.py`.

This file imports nothing, so that the workers start quickly.
"""
