"""Showing a turn's events in a terminal."""

import re
import sys
from typing import Self

from markdown_it import MarkdownIt
from rich.console import Console, RenderableType
from rich.live import Live
from rich.markdown import Markdown
from rich.spinner import Spinner
from rich.text import Text

from mercury_bot.turn import events

_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_BLOCKS = MarkdownIt().enable("table").disable("inline")
THOUGHT_CHARS = 70


def printable(text: str) -> str:
    """Without the control characters through which text could command the terminal."""
    return _CONTROLS.sub("", text)


def tool_line(start: events.ToolStart, outcome: events.Outcome) -> str:
    sign = "✓" if outcome == "success" else "✗"
    return printable(f"{sign} {start.label}" + (f": {start.detail}" if start.detail else ""))


class PlainView:
    """For pipes and scripts. Only a whole answer goes to standard output."""

    def __init__(self) -> None:
        self._tools: dict[str, events.ToolStart] = {}

    def show(self, event: events.Event) -> None:
        match event:
            case events.Status():
                print(event.text, file=sys.stderr)
            case events.ToolStart():
                self._tools[event.call_id] = event
            case events.ToolFinish():
                print(tool_line(self._tools[event.call_id], event.outcome), file=sys.stderr)
            case events.Final():
                print(printable(event.text), flush=True)
            case events.Failure():
                print(event.message, file=sys.stderr)


class MarkdownView:
    """Finished blocks are printed for good, and only the last is redrawn, so long answers scroll."""

    def __init__(self, console: Console) -> None:
        self._console = console
        self._open_block = ""
        self._thought = ""
        self._streamed = False
        self._tools: dict[str, events.ToolStart] = {}
        self._spinner = Spinner("dots", style="dim")
        self._live = Live(console=console, transient=True, refresh_per_second=12, get_renderable=self._draw)

    def __enter__(self) -> Self:
        self._live.start()
        return self

    def __exit__(self, *_error: object) -> None:
        self._settle(len(self._open_block))
        self._live.stop()

    def show(self, event: events.Event) -> None:
        match event:
            case events.Text():
                self.write(event.chunk)
            case events.Reasoning():
                self._thought = (self._thought + event.chunk)[-THOUGHT_CHARS:]
                self._busy(self._thought)
            case events.Status():
                self._busy(event.text)
            case events.ToolStart():
                self._settle(len(self._open_block))
                self._tools[event.call_id] = event
                self._busy(event.label)
            case events.ToolFinish():
                self._console.print(tool_line(self._tools[event.call_id], event.outcome), style="dim")
                self._busy("")
            case events.Final() if not self._streamed:
                self.write(event.text)
            case events.Failure():
                self._settle(len(self._open_block))
                self._console.print(event.message + "\n", style="red")

    def write(self, chunk: str) -> None:
        self._streamed = True
        self._open_block += printable(chunk)
        if "\n" in chunk:
            # An unfinished line may still turn out to belong to the block before it.
            lines = self._open_block.split("\n")[:-1]
            starts = [
                token.map[0] for token in _BLOCKS.parse("\n".join(lines)) if token.level == 0 and token.map
            ]
            self._settle(sum(len(line) + 1 for line in lines[: starts[-1]]) if starts else 0)

    def _settle(self, size: int) -> None:
        finished, self._open_block = self._open_block[:size], self._open_block[size:]
        if finished.strip():
            self._console.print(_markdown(finished), "")

    def _busy(self, text: str) -> None:
        self._spinner.update(text=Text(" ".join(printable(text).split()), style="dim"))

    def _draw(self) -> RenderableType:
        return _markdown(self._open_block) if self._open_block.strip() else self._spinner


def _markdown(text: str) -> Markdown:
    # Addresses are spelled out, so a link cannot pass for another.
    rendered = Markdown("", hyperlinks=False)
    # Rich's own parser would take `List<int>` for HTML and drop it.
    rendered.parsed = (
        MarkdownIt(options_update={"html": False}).enable(["strikethrough", "table"]).parse(text)
    )
    return rendered
