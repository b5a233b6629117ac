"""A transformers model, run in a worker process that starts on demand and exits when idle."""

from mercury_bot.models.local.provider import Local

__all__ = ["Local"]
