"""Converts the files that people send into text or images for a model. Start at `reading.py`.

This file imports nothing, so that the workers start quickly.
"""
