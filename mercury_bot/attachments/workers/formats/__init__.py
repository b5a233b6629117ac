"""Reads each format into Markdown. Start at `detection.py`. Libraries are imported when they are needed."""
