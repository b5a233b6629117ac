"""Converts Telegram's rich messages, which have a tree of blocks instead of a text, to Markdown.

Telegram allows 32,768 characters, 500 blocks and 16 levels. As in a plain message, emphasis is dropped.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby
from textwrap import indent
from typing import Any, NamedTuple

from telegram import Message

from mercury_bot.channel import fenced_code, one_line, paragraphs

from ..chat.quoting import quoted, table

Block = dict[str, Any]

MAX_COLUMNS = 20
# These styles are kept, because they change what the words mean.
_MARKS = {"strikethrough": ("~~", "~~"), "subscript": ("_(", ")"), "superscript": ("^(", ")")}
_FENCE_START = re.compile(r"^[^\S\n]*(?=```|~~~)", re.MULTILINE)


class _Span(NamedTuple):
    text: str
    is_code: bool = False


def blocks_of(message: Message) -> list[Block]:
    """Returns a rich message's blocks. The library has no field for them, but keeps unknown fields."""
    return [] if message.text else list(message.to_dict().get("rich_message", {}).get("blocks", ()))


def all_blocks(blocks: Sequence[Block]) -> Iterator[Block]:
    """Yields every block, including nested ones, in reading order."""
    for block in blocks:
        yield block
        yield from all_blocks([*block.get("blocks", ()), *block.get("items", ())])


def code_block(code: str, language: str | None) -> str:
    return fenced_code(code, re.sub(r"[^\w+#.-]", "", language or ""))


class RichMarkdown:
    def __init__(self, marks_code: bool) -> None:
        self._marks_code = marks_code

    def of(self, blocks: Sequence[Block]) -> str:
        return paragraphs(*map(self._block, blocks))

    def _block(self, block: Block) -> str:
        match block.get("type"):
            case "heading":
                return f"{'#' * block['size']} {one_line(self._text(block['text']))}"
            case "pre":
                code = "".join(span.text for span in _spans(block["text"]))
                return code_block(code, block.get("language")) if self._marks_code else code
            case "blockquote" | "expandable_blockquote" | "pullquote":
                return quoted(self._contents(block))
            case "list":
                return "\n".join(map(self._list_item, block["items"]))
            case "table":
                return paragraphs(self._table(block["cells"]), self._text(block.get("caption")))
            case "mathematical_expression":
                return f"$$\n{block['expression']}\n$$"
            case "divider":
                return "---"
            case "buttons":
                return " ".join(self._text({"type": "button", "button": each}) for each in block["buttons"])
            case "map":
                place = "geo:{latitude},{longitude}".format_map(block["location"])
                return paragraphs(place, self._contents(block))
            case _:  # This covers paragraphs, footers, details, anchors, media and future kinds.
                return self._contents(block)

    def _contents(self, block: Block) -> str:
        credit = self._text(block.get("credit"))
        return paragraphs(
            self._text(block.get("summary")),
            self._text(block.get("text")),
            self.of(block.get("blocks", ())),
            self._contents(block["caption"]) if "caption" in block else "",
            credit and f"— {credit}",
        )

    def _list_item(self, item: Block) -> str:
        is_numbered = "value" in item and item.get("type", "1") == "1"
        marker = f"{item['value']}." if is_numbered else "-"
        label = [item["label"]] if "value" in item and not is_numbered else []
        checkbox = ["[x]" if item.get("is_checked") else "[ ]"] if item.get("has_checkbox") else []
        start = " ".join([marker, *label, *checkbox])
        body = indent(self.of(item["blocks"]), " " * (len(marker) + 1))
        # A quote or a code block is recognized only at the start of a line.
        if body.lstrip().startswith((">", "```")):
            return f"{start}\n{body}"
        return f"{start} {body.lstrip()}"

    def _table(self, cells: Sequence[Sequence[Block]]) -> str:
        has_header = any(cell.get("is_header") for row in cells[:1] for cell in row)
        return table(self._grid(cells), has_header)

    def _grid(self, cells: Sequence[Sequence[Block]]) -> list[list[str]]:
        """A merged cell's text goes in its first place, and the other places that it covers stay empty."""
        rows: list[list[str]] = []
        covered_until: dict[int, int] = {}
        for number, given in enumerate(cells):
            row: list[str] = []
            rows.append(row)
            for cell in given:
                while covered_until.get(len(row), 0) > number:
                    row.append("")
                text = self._text(cell.get("text"))
                for offset in range(min(cell.get("colspan", 1), MAX_COLUMNS)):
                    covered_until[len(row)] = number + cell.get("rowspan", 1)
                    row.append("" if offset else text)
        return rows

    def _text(self, rich_text: Any) -> str:
        spans = [
            _Span("".join(span.text for span in run), is_code and self._marks_code)
            for is_code, run in groupby(_spans(rich_text), key=lambda span: span.is_code)
        ]
        # Any other backtick could pair up with those around a span of code.
        has_backtick = any("`" in span.text for span in spans)
        return "".join(_marked(span, has_backtick) for span in spans)


def _marked(span: _Span, needs_block: bool) -> str:
    if not span.is_code:
        # A typed fence is escaped, or a later block would close it.
        return _FENCE_START.sub(r"\g<0>\\", span.text)
    return f"\n{fenced_code(span.text)}\n" if needs_block or "\n" in span.text else f"`{span.text}`"


def _spans(rich_text: Any) -> Iterator[_Span]:
    match rich_text:
        case str():
            yield _Span(rich_text)
        case list():
            for each in rich_text:
                yield from _spans(each)
        case {"type": "code", "text": inner}:
            yield from (_Span(span.text, is_code=True) for span in _spans(inner))
        case {"type": "custom_emoji", "alternative_text": emoji}:
            yield _Span(emoji)
        case {"type": "mathematical_expression", "expression": expression}:
            yield _Span(f"${expression}$")
        case {"type": "button", "button": button}:
            yield from _spans(button)
        case {"text": inner, "url": url} if inner != url:
            yield from _spans(["[", inner, f"]({url})"])
        case {"text": inner}:
            opening, closing = _MARKS.get(rich_text.get("type", ""), ("", ""))
            yield from _spans([opening, inner, closing] if opening else inner)
