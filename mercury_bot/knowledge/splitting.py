"""Splits a document into passages, at its pages and headings first, then at its paragraphs."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from markdown_it import MarkdownIt

from mercury_bot.attachments.outline import POSITION
from mercury_bot.util.text import excerpt

USUAL_CHARS, MOST_CHARS = 1400, 2000
LONGEST_HEADING = 200
LONGEST_TABLE_HEADER = 500
HEADING_SEPARATOR = " › "
# These are the places to cut a block that is too long, best first.
_CUTS = ("\n", ". ", "。", "? ", "; ", ", ", " ")
_POSITION = re.compile(rf"(?m)^({POSITION})[ \t]*$")
_FRONT_MATTER = re.compile(r"\s*(---|\+\+\+)[ \t]*\n((?:[\w-]+ ?[:=].*\n)(?:.*\n){0,200}?)\1[ \t]*(?:\n|\Z)")
_TITLE_FIELD = re.compile(r"(?m)^title ?[:=](.*)")
_LINK = re.compile(r"!?\[([^\[\]]*)\]\([^()]*\)")
_HEADING_MARKUP = re.compile(r"[*`]|\{#[\w-]+\}")
_TAG = re.compile(r"\s?</?[a-z][a-z0-9]*(?: [^<>]*)?/?>\s?")
_WORD = re.compile(r"[^\W\d_]{2}")
_TABLE_HEADER = re.compile(r"\|.*\n *\|[ |:-]+\n")
_BLOCKS = MarkdownIt("commonmark").enable("table").disable("inline")


class Section(NamedTuple):
    position: str
    """The page, slide or sheet."""
    headings: tuple[str, ...]
    blocks: list[str]


@dataclass(frozen=True)
class SplitPassage:
    location: str
    headings: str
    text: str


def split_document(text: str, is_markdown: bool = True) -> tuple[str, list[SplitPassage]]:
    """Returns the document's own title, if it has one, and its passages."""
    title = ""
    if is_markdown and (front := _FRONT_MATTER.match(text)):
        named = _TITLE_FIELD.search(front[2])
        title, text = _heading(named[1].strip().strip("\"'")) if named else "", text[front.end() :]
    sections = list(_sections(text)) if is_markdown else [Section("", (), re.split(r"\n\s*\n", text))]
    sections = [each for each in sections if each.headings or each.blocks]
    if not title and sections and sections[0].headings:
        title = sections[0].headings[0]
    passages = []
    for section, following in zip(sections, [*sections[1:], None], strict=False):
        is_parent = following and following.headings[: len(section.headings)] == section.headings
        blocks = section.blocks or ([] if is_parent else [*section.headings[-1:]])
        headings = HEADING_SEPARATOR.join(each for each in section.headings if each != title)
        location = section.position or (section.headings[-1] if section.headings else "")
        passages += [SplitPassage(location, headings, each) for each in _packed(blocks)]
    return title, passages


def split_rows(text: str) -> list[SplitPassage]:
    """Splits a CSV file. Each passage repeats its first line, and says which lines it has."""
    header, _, rows = text.strip().partition("\n")
    if not rows or len(header) > LONGEST_TABLE_HEADER:
        return split_document(text, is_markdown=False)[1]
    passages, line = [], 2
    for piece in _pieces(f"{header}\n{rows}", f"{header}\n"):
        count = piece.count("\n")
        passages.append(SplitPassage(f"Lines {line}–{line + count - 1}", "", piece))
        line += count
    return passages


def searchable_text(title: str, headings: str, text: str) -> str:
    return "\n".join(filter(None, (topic_of(title, headings), without_markup(text))))


def topic_of(title: str, headings: str) -> str:
    """A title that is only a number or a code would blur the meaning of every passage under it."""
    return " ".join(filter(None, (title if _WORD.search(title) else "", headings)))


def without_markup(text: str) -> str:
    """Leaves out tags and the addresses of links, which say little of what a passage is about."""
    return _TAG.sub(" ", _LINK.sub(r"\1", text))


def _sections(text: str) -> Iterator[Section]:
    first, *rest = _POSITION.split(text)
    open_headings: dict[int, str] = {}
    for marker, page in zip(["", *rest[::2]], [first, *rest[1::2]], strict=True):
        position = excerpt(marker[1:-1], LONGEST_HEADING)
        if position and not position.startswith("Page"):  # Only a page continues the one before it.
            open_headings = {}
        lines, tokens = page.split("\n"), _BLOCKS.parse(page)
        starts = {0: -1} | {each.map[0]: at for at, each in enumerate(tokens) if each.map and not each.level}
        blocks: list[str] = []
        for (start, at), end in zip(starts.items(), [*list(starts)[1:], len(lines)], strict=True):
            token = tokens[at] if at >= 0 else None
            if token and token.map and token.type == "heading_open" and _is_a_heading(tokens[at + 1].content):
                yield Section(position, tuple(open_headings.values()), blocks)
                level, blocks, start = int(token.tag[1]), [], token.map[1]
                open_headings = {n: each for n, each in open_headings.items() if n < level}
                open_headings[level] = _heading(tokens[at + 1].content)
            block = "\n".join(lines[start:end]).strip("\n")
            if (block := _as_shown(block) if token and token.type == "html_block" else block).strip():
                blocks.append(block)
        yield Section(position, tuple(open_headings.values()), blocks)


def _as_shown(html: str) -> str:
    """Turns a table that is written in HTML into one in Markdown, and leaves out a comment."""
    if not html.rstrip().endswith(("</table>", "-->")):
        return html
    from mercury_bot.attachments.workers.formats.web_page import markdown_of, parsed

    return markdown_of(parsed(html))


def _is_a_heading(written: str) -> bool:
    """A paragraph that has a line of dashes under it is a heading only to a parser."""
    return 0 < len(_heading(written)) <= LONGEST_HEADING and "\n" not in written


def _heading(written: str) -> str:
    return excerpt(_HEADING_MARKUP.sub("", without_markup(written[:2000])), LONGEST_HEADING)


def _packed(blocks: list[str]) -> Iterator[str]:
    """Joins blocks into passages of about equal length, so that the last one is not a scrap."""
    total = sum(len(block) + 2 for block in blocks)
    wanted, passage = total / max(1, math.ceil(total / USUAL_CHARS)), ""
    for number, piece in (numbered for block in blocks for numbered in enumerate(_pieces(block))):
        joined = f"{passage}\n\n{piece}" if passage else piece
        # Two pieces of one block are never joined, which would put a blank line where there was none.
        if passage and (number or len(joined) > MOST_CHARS or len(passage) + len(piece) / 2 > wanted):
            yield passage
            joined = piece
        passage = joined
    if passage:
        yield passage


def _pieces(block: str, header: str = "") -> Iterator[str]:
    """Cuts a block that is too long for a passage. Each piece of a table repeats its header."""
    found = _TABLE_HEADER.match(block, 0, LONGEST_TABLE_HEADER)
    header = header or (found[0] if found else "")
    start, usual = len(header), USUAL_CHARS - len(header)
    while True:
        end = len(block)
        if end - start + len(header) > MOST_CHARS:
            cuts = (block.rfind(mark, start + usual // 3, start + usual) + 1 for mark in _CUTS)
            end = next(filter(None, cuts), start + usual)
        if piece := (header + block[start:end]).strip():
            yield piece
        if end == len(block):
            return
        start = end
