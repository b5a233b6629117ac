"""Erasing a fact, a conversation or a whole space, and deleting records that are too old."""
