"""Accumulates an answer: the text that the person is shown, and the messages that the model reads back."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from mercury_bot.conversations import Entry
from mercury_bot.knowledge.citations import Citations
from mercury_bot.models import Done, Message, ToolCall, Usage, Wait, Waiting
from mercury_bot.people import Caller
from mercury_bot.turn import events
from mercury_bot.turn.running import Turn
from mercury_bot.util import clock

UNFINISHED = "The turn was interrupted before this call returned. It may or may not have taken effect."
SILENCE = "(no answer)"


def waiting_status(caller: Caller, wait: Waiting) -> str | None:
    match wait.reason:
        case Wait.DOWNLOADING:
            return caller.say("Downloading the model: {percent}%", percent=wait.percent)
        case Wait.LOADING:
            return caller.say("Loading the model…")
        case Wait.RETRYING:
            return caller.say("The model did not answer. Trying again…")
    return None


@dataclass(frozen=True)
class HiddenTurn:
    """Takes the place of a crewmate's `Turn`. It reports progress, and discards every event."""

    progress: Callable[..., None]

    def emit(self, event: events.Event) -> None:
        pass


class Answer:
    def __init__(
        self, turn: Turn | HiddenTurn, caller: Caller, question: Message, citations: Citations
    ) -> None:
        self._citations = citations
        self.messages = [question]
        self.written_chars = 0
        """The number of characters that the model has written, including its reasoning."""
        self.pending_note: str | None = None
        self.changed_with: set[str] = set()
        """The tools that have changed something in this turn."""
        self.has_asked_person = False
        self.is_silent = False
        self.is_truncated = False
        self.usage = Usage()
        self._turn = turn
        self._caller = caller
        self._shown: list[str] = []
        self._step: list[str] = []
        self._thoughts = 0
        self._thinking = False
        self._unanswered: list[ToolCall] = []
        self._running: ToolCall | None = None
        self._last_replay: Mapping[str, Any] = {}

    @property
    def text(self) -> str:
        return "".join(self._shown)

    def for_crewmate(self, question: Message) -> "Answer":
        """Returns an answer for a crewmate. It shows nothing, but its progress keeps this turn alive."""
        return Answer(HiddenTurn(self._turn.progress), self._caller, question, Citations(None))

    def think(self, chunk: str) -> None:
        self._turn.progress()
        self.written_chars += len(chunk)
        if self._thinking or chunk.strip():
            self._thoughts += not self._thinking
            self._thinking = True
            self._turn.emit(events.Reasoning(chunk, f"reasoning-{self._thoughts}"))

    def write(self, chunk: str) -> None:
        self._turn.progress()
        if not chunk:
            return
        self._end_thought()
        self.written_chars += len(chunk)
        shown = f"\n\n{chunk}" if self._shown and not self._step else chunk
        self._step.append(chunk)
        self._show(self._citations.rewrite(shown))

    def add_citation(self, number: str) -> None:
        """Shows a citation that code has added. The model does not read it back."""
        self._show(number)

    def explain(self, sentence: str) -> None:
        """Adds Mercury's own words, as a paragraph after the model's."""
        self._last_replay = {}  # The provider's replay data would be sent back in place of this text.
        self.write(f"\n\n{sentence}" if self._step else sentence)

    def set_pending_note(self, note: str) -> None:
        """Sets the text for a model that staged an action and wrote nothing. The text is not streamed."""
        self.pending_note = note
        self._shown, self._step = [note], [note]

    def stay_silent(self) -> None:
        """Drops whatever was written, so that the question stands alone in the transcript and the history."""
        self.is_silent = True
        self._shown, self._step, self._unanswered = [], [], []
        del self.messages[1:]

    def ask_person(self, request: events.Pending | events.Login) -> None:
        self.has_asked_person = True
        self._turn.emit(request)

    def summarising(self) -> None:
        self._turn.progress(self._caller.say("Summarising the earlier conversation…"))

    def waiting(self, wait: Waiting) -> None:
        if wait.reason is Wait.RETRYING:
            self._end_thought(failed=True)
        self._turn.progress(waiting_status(self._caller, wait))

    def end_step(self, done: Done, calls: Sequence[ToolCall]) -> None:
        self._end_thought()
        self._show(self._citations.flush())
        self.usage += done.usage
        self.is_truncated = done.truncated
        self._last_replay = {} if calls else done.replay
        if calls:
            self.messages.append(Message("assistant", "".join(self._step), calls, replay=done.replay))
            self._step, self._unanswered = [], list(calls)

    def start_tool(self, call: ToolCall, label: str, detail: str | None) -> None:
        self._running = call
        self._turn.progress()
        self._turn.emit(events.ToolStart(call.id, call.name, label, detail))

    def finish_tool(self, call: ToolCall, result: str, outcome: events.Outcome) -> None:
        self._unanswered.remove(call)
        self.messages.append(Message("tool", result, answers=call, failed=outcome == "failed"))
        self._turn.progress()
        if call is self._running:
            self._turn.emit(events.ToolFinish(call.id, outcome))

    def skip_calls(self, result: str) -> None:
        for call in list(self._unanswered):
            self.finish_tool(call, result, "failed")

    def replace_result(self, index: int, result: str) -> None:
        self.messages[index] = replace(self.messages[index], content=result)

    def close(self, failed: bool) -> None:
        """Gives every open tool call a result and every open event its end, however the turn ended."""
        self._end_thought(failed)
        self._show(self._citations.flush())
        self.skip_calls(UNFINISHED)
        if self._step or (len(self.messages) > 1 and self.messages[-1].role != "assistant"):
            text = "".join(self._step) or SILENCE
            self.messages.append(Message("assistant", text, replay=self._last_replay))

    def entry(self, model: str, interrupted: bool, refused: bool, opening: bool) -> Entry:
        return Entry(
            "assistant",
            self.text,
            clock.now(),
            time_zone=self._caller.time_zone,
            interrupted=interrupted,
            refused=refused,
            opening=opening,
            model=model,
            input_tokens=self.usage.input_tokens,
            output_tokens=self.usage.output_tokens,
            citations=self._citations.cited,
        )

    def _show(self, text: str) -> None:
        if text:
            self._shown.append(text)
            self._turn.emit(events.Text(text))

    def _end_thought(self, failed: bool = False) -> None:
        if self._thinking:
            self._thinking = False
            self._turn.emit(events.ReasoningEnd(f"reasoning-{self._thoughts}", failed))
