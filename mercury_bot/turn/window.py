"""Fits each request into the model's context window."""

from collections.abc import Sequence
from dataclasses import replace

from mercury_bot.conversations import Compactor, History
from mercury_bot.models import Request, ToolSpec, Traits
from mercury_bot.models.reasoning_replay import without_reasoning
from mercury_bot.models.types import BYTES_PER_TOKEN
from mercury_bot.turn.answer_builder import Answer
from mercury_bot.turn.prompt import Prompt
from mercury_bot.util.text import clip

LONGEST_RESULT_CHARS = 24_000
SHORTEST_RESULT_CHARS = 200
SMALLEST_WINDOW_TOKENS = 1000


class Window:
    def __init__(self, history: History, compactor: Compactor, traits: Traits) -> None:
        self.history = history
        self.traits = traits
        self._compactor = compactor
        self._last_tokens = 0

    @property
    def tokens(self) -> int:
        return self.history.token_ceiling or self.traits.input_tokens

    def clip_result(self, result: str) -> str:
        """Shortens a tool's result to at most about half of the window."""
        limit_bytes = self.tokens // 2 * BYTES_PER_TOKEN
        fitting = len(result[:limit_bytes].encode()[:limit_bytes].decode(errors="ignore"))
        return clip(result, min(LONGEST_RESULT_CHARS, fitting))

    async def request(self, prompt: Prompt, tools: Sequence[ToolSpec], answer: Answer) -> Request:
        fixed = prompt.tokens + sum(tool.tokens for tool in tools)
        self._shorten_results(answer, (self.tokens - fixed) * 4 // 5)
        current = fixed + sum(message.tokens for message in answer.messages)
        room = self.tokens - current
        # A question that seems too large by itself is sent as it is, since our count is only an estimate.
        if self.history.tokens > room and (room > 0 or self.history.token_ceiling):
            await self._compactor.compact(self.history, max(0, room))
        self._fit_reasoning(answer, room - self.history.tokens)
        self._last_tokens = current + self.history.tokens
        messages = prompt.around(self.history, answer.messages)
        return Request(prompt.system, messages, tools, answer_start=prompt.answer_start)

    def shrink(self, answer: Answer) -> bool:
        """Halves the window after the provider refused a request as too long. Returns False if nothing can be
        dropped."""
        question_is_too_long = answer.messages[0].tokens > self.traits.input_tokens
        if question_is_too_long or self._last_tokens <= SMALLEST_WINDOW_TOKENS:
            return False
        if not (self.history.exchanges or self.history.summary or len(answer.messages) > 1):
            return False
        self.history.token_ceiling = max(SMALLEST_WINDOW_TOKENS, min(self.tokens, self._last_tokens) // 2)
        return True

    def _fit_reasoning(self, answer: Answer, room: int) -> None:
        """Drops the reasoning of earlier turns if it does not fit in `room`. No provider requires it."""
        exchanges = self.history.exchanges
        earlier = sum(message.replay_tokens for each in exchanges for message in each.messages)
        if earlier and earlier + sum(message.replay_tokens for message in answer.messages) > room:
            self.history.exchanges = [replace(e, messages=without_reasoning(e.messages)) for e in exchanges]

    def _shorten_results(self, answer: Answer, room: int) -> None:
        """Shortens this turn's tool results, oldest first, until its messages fit in `room`."""
        excess = sum(message.tokens for message in answer.messages) - room
        for index, message in enumerate(answer.messages):
            if excess > 0 and message.role == "tool":
                share = 1 - excess / message.tokens
                keep = max(SHORTEST_RESULT_CHARS, int(len(message.content) * share))
                answer.replace_result(index, clip(message.content, keep))
                excess -= message.tokens - answer.messages[index].tokens
