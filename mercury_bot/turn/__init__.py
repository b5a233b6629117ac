"""One message in, one stream of typed events out. Start with `pipeline.py`."""

from mercury_bot.turn.handle import Turn
from mercury_bot.turn.pipeline import Pipeline
from mercury_bot.turn.request import MAX_TEXT_CHARS, Inbound, TurnRefused

__all__ = ["MAX_TEXT_CHARS", "Inbound", "Pipeline", "Turn", "TurnRefused"]
