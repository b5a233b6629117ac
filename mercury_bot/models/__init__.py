"""Chat model providers behind one streaming interface. Start at `model.py`."""

from mercury_bot.models.errors import Fault, ModelError
from mercury_bot.models.model import Model
from mercury_bot.models.types import (
    Delta,
    Done,
    Message,
    Request,
    Text,
    Thought,
    ToolCall,
    ToolSpec,
    Traits,
    Usage,
    Wait,
    Waiting,
    estimate_tokens,
)
