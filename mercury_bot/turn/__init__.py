"""Runs a turn, from a request to a stream of events. Read `pipeline.py`, then `reply.py` and `loop.py`."""
