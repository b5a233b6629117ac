"""One request in, one stream of typed events out. Start with `pipeline.py`, then `reply.py` and `loop.py`."""
