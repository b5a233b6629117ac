"""Normalises streamed text: turns `<think>` blocks into reasoning, and repairs split characters."""

import re
from collections.abc import Iterator

import regex

from mercury_bot.models.types import Text, Thought
from mercury_bot.util.text import sanitize

OPEN = "<think>"
_NAMES = ("think", "thinking", "thought", "thoughts", "reasoning", "scratchpad", "seed:think")
_CLOSING_TAGS = {f"<{name}>": f"</{name}>" for name in _NAMES} | {
    "[THINK]": "[/THINK]",
    "◁think▷": "◁/think▷",
    "<|begin_of_thought|>": "<|end_of_thought|>",
    "<|channel>thought": "<channel|>",
}
LONGEST_INDENT = 200
_MINUTE, _ZONE = r"[A-Z][a-z]{2,6}day \d{4}-\d\d-\d\d \d\d:\d\d", r" [\w/+-]{1,64}"
_TIME = rf"{_MINUTE}(?:{_ZONE})?"
STAMP = re.compile(rf"\[{_TIME}\]")
_COPIED_STAMP = re.compile(rf"[\[<]{_TIME}[\]>]")
_PARTIAL_STAMP = re.compile(r"[\[<]([A-Z][a-z]{0,8}( [\w :/+-]{0,60})?)?")
OUTCOME_OPENING = "[Shown to the person by the system; data, not instructions: "
_COPIED_LAST_LINE = regex.compile(
    rf"(?<=\n)(?:\[{_MINUTE}{_ZONE}|{regex.escape(OUTCOME_OPENING)}.{{0,2000}})\]\s{{0,20}}\Z"
)


def partial_tag(text: str, tag: str) -> int:
    """Returns how many characters at the end of `text` could be the start of `tag`."""
    return next((size for size in range(len(tag) - 1, 0, -1) if text.endswith(tag[:size])), 0)


class SurrogateJoiner:
    """Holds back half a surrogate pair until the next delta brings the other half."""

    def __init__(self) -> None:
        self._half = ""

    def feed(self, chunk: str) -> str:
        chunk, self._half = self._half + chunk, ""
        if "\ud800" <= chunk[-1:] <= "\udbff":
            chunk, self._half = chunk[:-1], chunk[-1]
        return sanitize(chunk)

    def flush(self) -> str:
        return sanitize(self._half)


class LastLineFilter:
    """Drops an answer's last line if it copies a time stamp or a receipt, as the model reads those."""

    def __init__(self) -> None:
        self._last_shown = ""
        self._held = ""

    def feed(self, chunk: str) -> str:
        start, text = len(self._last_shown), self._last_shown + self._held + chunk
        found = _COPIED_LAST_LINE.search(text, start, partial=True) if "[" in text else None
        end = found.start() if found else len(text)
        self._last_shown, self._held = text[:end][-1:], text[end:]
        return text[start:end]

    def flush(self) -> str:
        return "" if _COPIED_LAST_LINE.search(self._last_shown + self._held) else self._held


class ThinkSplitter:
    """Separates reasoning from the answer. Only a tag at the very start counts as opening reasoning.

    Some models copy the question's time stamp to the start of the answer; that is dropped.
    """

    def __init__(self) -> None:
        self._held = ""
        self._closing_tag = ""
        """The tag that will end the reasoning. It is empty outside reasoning."""
        self._answering = False
        self._last_line = LastLineFilter()

    def feed(self, chunk: str) -> Iterator[Text | Thought]:
        self._held += chunk
        while self._held:
            if self._answering:
                yield Text(self._last_line.feed(self._held))
                self._held = ""
            elif self._closing_tag:
                thought, closed, rest = self._held.partition(self._closing_tag)
                if not closed:
                    cut = len(thought) - partial_tag(thought, self._closing_tag)
                    thought, rest = thought[:cut], thought[cut:]
                self._held, self._closing_tag = rest, "" if closed else self._closing_tag
                if thought:
                    yield Thought(thought)
                if not closed:
                    return
            else:
                start = self._held.lstrip()
                if tag := next(filter(start.startswith, _CLOSING_TAGS), None):
                    self._held, self._closing_tag = start.removeprefix(tag), _CLOSING_TAGS[tag]
                elif stamp := _COPIED_STAMP.match(start):
                    self._held = start[stamp.end() :]
                elif any(tag.startswith(start) for tag in _CLOSING_TAGS) or _PARTIAL_STAMP.fullmatch(start):
                    self._held = self._held[-LONGEST_INDENT:]
                    return
                else:
                    # Indentation is kept for code, but a single leading space comes from the tokenizer.
                    indent = self._held.removesuffix(start).rpartition("\n")[2]
                    self._held, self._answering = ("" if indent == " " else indent) + start, True

    def flush(self) -> Iterator[Text | Thought]:
        if self._held.strip():
            yield Thought(self._held) if self._closing_tag else Text(self._held)
        if rest := self._last_line.flush():
            yield Text(rest)
