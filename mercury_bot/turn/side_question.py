"""Asks a small model one narrow question, with examples. It does that better than it calls tools."""

from collections.abc import Sequence
from contextlib import suppress

from mercury_bot.i18n import UserError
from mercury_bot.models import ModelError
from mercury_bot.models.types import Message, Request
from mercury_bot.models.usage import Purpose
from mercury_bot.turn.context import TurnContext
from mercury_bot.turn.running import Interrupted
from mercury_bot.turn.small_models import is_trusted_with_tools


async def ask(
    context: TurnContext,
    prompt: str,
    examples: Sequence[tuple[str, str]],
    question: str,
    chars: int,
    purpose: Purpose = Purpose.MEMORY,
) -> str:
    """Returns the answer's first line, or nothing if the model cannot say."""
    traits = context.models.current.known_traits
    if not traits or traits.is_tiny or is_trusted_with_tools(traits):
        return ""
    shown = [
        each for asked, answer in examples for each in (Message("user", asked), Message("assistant", answer))
    ]
    request = Request(prompt, [*shown, Message("user", question)])
    with suppress(ModelError, UserError, Interrupted):
        async with context.turn.interruptible(
            context.services.settings.turn.model_timeout_ms(traits.is_small)
        ):
            answer = await context.models.metered(purpose).complete(request, chars)
            return answer.strip().partition("\n")[0]
    return ""
