"""Runs a transformers model in a worker process, which starts on demand and exits when idle."""
