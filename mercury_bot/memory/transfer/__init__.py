"""Exporting a space's data as JSON Lines, and importing it."""
