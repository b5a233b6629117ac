"""Parsers that run in worker processes. The server process imports none of these modules."""
