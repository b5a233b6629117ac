"""Shows a turn's events in a terminal, as plain text or as live Markdown."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Self

from rich.console import Console, RenderableType
from rich.live import Live
from rich.markdown import Markdown
from rich.segment import SegmentLines
from rich.spinner import Spinner
from rich.text import Text

from mercury_bot.channel import Catalog, MadeFile, escape_markdown, events, one_line, write_atomically

from ..chat.markdown.parser import tokens_of

_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
THOUGHT_CHARS = 70
# A longer block is drawn as plain text while it streams, and longer code has no colours.
MAX_STYLED_CHARS = 20_000


def printable(text: str) -> str:
    """Removes the control characters through which text could command the terminal."""
    return _CONTROLS.sub("", text)


def tool_line(start: events.ToolStart, outcome: events.Outcome) -> str:
    sign = {"success": "✓", "failed": "✗", "pending": "?"}[outcome]
    return printable(f"{sign} {start.label}" + (f": {start.detail}" if start.detail else ""))


def request_text(request: events.Pending | events.Login, catalog: Catalog) -> str:
    if isinstance(request, events.Login):
        return catalog.say("Sign in to {service} here:", service=request.service) + f"\n{request.url}"
    choices = (f"  {token}  {label}".rstrip() for token, label in request.choices)
    how = catalog.say("To confirm, send the token below. To decline, send /decline.")
    if request.is_offer:
        how = catalog.say("To accept, answer “yes” or send the token below. To decline, answer “no”.")
    return printable("\n".join((request.summary, "", how, *choices)))


def _save_files(final: events.Final) -> Iterator[str]:
    """Saves each file in the working folder under an unused name, and yields a line that reports it."""
    files: list[MadeFile | events.File] = [*final.files, *filter(None, [final.file])]
    for file in files:
        path = events.free_path(Path.cwd(), file.name)
        try:
            write_atomically(path, file.content)
        except OSError as error:
            yield f"✗ {path}: {error.strerror}"
        else:
            yield f"✓ {path}"


class PlainView:
    """The view for pipes and scripts. Only the final answer goes to standard output."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._tools: dict[str, events.ToolStart] = {}

    def show(self, event: events.Event) -> None:
        match event:
            case events.Status():
                print(event.text, file=sys.stderr)
            case events.ToolStart():
                self._tools[event.call_id] = event
            case events.ToolFinish():
                print(tool_line(self._tools[event.call_id], event.outcome), file=sys.stderr)
            case events.Advice():
                print(f"[advisor] {printable(event.text)}", file=sys.stderr)
            case events.Pending() | events.Login():
                print(request_text(event, self._catalog), file=sys.stderr)
            case events.Final():
                print(printable(event.text), flush=True, file=sys.stderr if event.failed else sys.stdout)
                for each in event.sources:
                    place = ", ".join(filter(None, (f"{each.source}/{each.path}", each.location)))
                    print(printable(f"[{each.number}] {place} {each.url}"))
                for notice in (*event.notices, *_save_files(event)):
                    print(printable(notice), file=sys.stderr)
            case events.Failure():
                print(event.message, file=sys.stderr)


class MarkdownView:
    """Prints finished blocks once and redraws only the last, so that long answers can scroll."""

    def __init__(self, console: Console, catalog: Catalog) -> None:
        self._console = console
        self._catalog = catalog
        self._open_block = ""
        self._next_parse_at = 0
        self._thought = ""
        self._streamed = False
        self._tools: dict[str, events.ToolStart] = {}
        self._spinner = Spinner("dots", style="dim")
        self._live = Live(
            console=console, transient=True, refresh_per_second=12, get_renderable=self.unsettled
        )

    def __enter__(self) -> Self:
        self._live.start()
        return self

    def __exit__(self, *_error: object) -> None:
        self._flush(len(self._open_block))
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
                self._flush(len(self._open_block))
                self._tools[event.call_id] = event
                self._busy(event.label)
            case events.ToolFinish():
                self._console.print(tool_line(self._tools[event.call_id], event.outcome), style="dim")
                self._busy("")
            case events.Advice():
                self._flush(len(self._open_block))
                self._console.print(f"[advisor] {printable(event.text)}", style="dim")
            case events.Pending() | events.Login():
                self._console.print(request_text(event, self._catalog) + "\n", style="yellow", soft_wrap=True)
            case events.Final():
                unseen = [] if self._streamed or event.pending_note else [event.text]
                saved = map(escape_markdown, _save_files(event))
                self.write("".join(f"\n\n{text}" for text in (*unseen, *event.footer, *saved)))
            case events.Failure():
                self._flush(len(self._open_block))
                self._console.print(event.message + "\n", style="red")

    def write(self, chunk: str) -> None:
        self._streamed = True
        self._open_block += printable(chunk)
        if "\n" in chunk and len(self._open_block) >= self._next_parse_at:
            # An unfinished line may still turn out to belong to the block before it.
            lines = self._open_block.split("\n")[:-1]
            tokens = tokens_of("\n".join(lines)) or ()
            starts = [token.map[0] for token in tokens if token.level == 0 and token.map]
            self._flush(sum(len(line) + 1 for line in lines[: starts[-1]]) if starts else 0)

    def _flush(self, size: int) -> None:
        finished, self._open_block = self._open_block[:size], self._open_block[size:]
        # Parsing a long block again for each of its lines would take quadratic time.
        self._next_parse_at = len(self._open_block) * 9 // 8
        if finished.strip():
            self._console.print(_markdown(finished), "")

    def _busy(self, text: str) -> None:
        self._spinner.update(text=Text(one_line(printable(text)), style="dim"))

    def unsettled(self) -> RenderableType:
        """Returns the part to redraw: as much of the end of the unfinished block as fits the screen."""
        block, (width, height) = self._open_block, self._console.size
        if not block.strip():
            return self._spinner
        shown = _markdown(block) if len(block) <= MAX_STYLED_CHARS else Text(block[-width * height :])
        lines = self._console.render_lines(shown, pad=False)
        return SegmentLines(lines[-(height - 2) :], new_lines=True)


def _markdown(text: str) -> RenderableType:
    if (tokens := tokens_of(text)) is None:
        return Text(text)
    for token in tokens:
        if len(token.content) > MAX_STYLED_CHARS:
            token.info = ""  # Some highlighters take quadratic time.
    # URLs are spelled out, so that a link cannot hide its target.
    rendered = Markdown("", hyperlinks=False)
    # Rich's own parser would take `List<int>` for HTML and drop it.
    rendered.parsed = tokens
    return rendered
