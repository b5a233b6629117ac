"""Converts the files that people send into text or images for a model. Start at `file_reader.py`.

This file imports nothing, so that the workers start quickly.
"""
