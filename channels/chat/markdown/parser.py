"""Parses Markdown for every channel in linear time, and flattens it into blocks that chats can show."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock
from markdown_it.rules_inline import StateInline, emphasis
from markdown_it.token import Token
from markdown_it.tree import SyntaxTreeNode
from wcwidth import wcswidth

from . import stray_html

MAX_DEPTH = 40
# A table of empty cells yields three tokens per character. Only cells that the parser adds yield more.
MAX_TOKENS_PER_CHAR = 4
SPARE_TOKENS = 200
MAX_TOKENS = 300_000
# The spare steps allow for a few hundred brackets that are never closed.
MAX_STEPS_PER_CHAR = 4
SPARE_STEPS = 10_000
MAX_STEPS = 1_000_000
_BETWEEN_OPERANDS = re.compile(r"[A-Za-z0-9]\*[A-Za-z0-9]|[0-9]\*\(|\)\*[0-9(]")


class _TooCostly(Exception):
    pass


def _check_block_cost(state: StateBlock, line: int, end_line: int, is_lookahead: bool) -> bool:
    """A block rule that matches nothing. It runs before every block and every row of a table."""
    # The parser fills each short row of a table up to the width of its head.
    if len(state.tokens) > min(MAX_TOKENS_PER_CHAR * len(state.src) + SPARE_TOKENS, MAX_TOKENS):
        raise _TooCostly
    # A quote reads ahead through all lines that may continue it, and the next quote reads them again.
    if not is_lookahead and state.tokens and state.tokens[-1].type == "blockquote_open":
        state.env["quoted_lines"] += end_line - line
        if state.env["quoted_lines"] > len(state.src):
            raise _TooCostly
    return False


def _check_inline_cost(state: StateInline, is_lookahead: bool) -> bool:
    """An inline rule that matches nothing. It runs before every piece of markup or plain text."""
    # Each bracket that is still open reads the piece again, in search of its end.
    state.env["steps_left"] -= 1 + (state.level if is_lookahead else 0)
    if state.env["steps_left"] < 0:
        raise _TooCostly
    return False


def _multiplication_sign(state: StateInline, is_lookahead: bool) -> bool:
    """Keeps the asterisks of `2*3*4` and `a*b*c`, which CommonMark reads as emphasis."""
    if not (state.pos and _BETWEEN_OPERANDS.match(state.src, state.pos - 1, state.posMax)):
        return False
    if any(each.marker == ord("*") and each.length == 1 and not each.close for each in state.delimiters[-1:]):
        return False  # It closes an emphasis, as in `*un*believable`.
    if not is_lookahead:
        state.pending += "*"
    state.pos += 1
    return True


def _emphasis_without_spaces(state: StateInline, is_lookahead: bool) -> bool:
    """Reads `**注意。**内容` as bold. CommonMark wants a space after punctuation, which such scripts lack."""
    start = state.pos
    if not (state.src.startswith("**", start) and emphasis.tokenize(state, is_lookahead)):
        return False
    before, after = state.src[max(0, start - 1) : start], state.src[state.pos : state.pos + 1]
    if any(unicodedata.east_asian_width(each) in "WF" for each in before + after):
        for delimiter in state.delimiters[start - state.pos :]:
            delimiter.open, delimiter.close = bool(after.strip()), bool(before.strip())
    return True


def new_parser() -> MarkdownIt:
    # HTML is off so that `List<int>` stays text. References are off so that their lines are not dropped.
    parser = MarkdownIt(options_update={"html": False, "maxNesting": MAX_DEPTH})
    parser.enable(["table", "strikethrough"]).disable("reference")
    # Before each row, a table runs the rules that can end a quote.
    parser.block.ruler.before("table", "check_cost", _check_block_cost, {"alt": ["blockquote"]})
    parser.inline.ruler.before("text", "check_cost", _check_inline_cost)
    parser.inline.ruler.before("emphasis", "multiplication_sign", _multiplication_sign)
    parser.inline.ruler.before("emphasis", "emphasis_without_spaces", _emphasis_without_spaces)
    return parser


_PARSER = new_parser()
_CHAT_PARSER = new_parser()
_CHAT_PARSER.inline.ruler.before("html_inline", "stray_html", stray_html.tag_rule)


def tokens_of(markdown: str, parser: MarkdownIt = _PARSER) -> list[Token] | None:
    """Returns None if the text is too costly to parse, or so deeply nested that content would be lost."""
    steps = min(MAX_STEPS_PER_CHAR * len(markdown) + SPARE_STEPS, MAX_STEPS)
    try:
        tokens = parser.parse(markdown, {"quoted_lines": 0, "steps_left": steps})
    except _TooCostly:
        return None
    return None if _is_too_deep(tokens) else tokens


def _is_too_deep(tokens: Sequence[Token], outer_level: int = 0) -> bool:
    """The parser counts levels from 0 again inside an image's label."""
    for token in tokens:
        level = outer_level + token.level
        inner_level = level + 1 if token.type == "image" else 0
        if level >= MAX_DEPTH - 2 or (token.children and _is_too_deep(token.children, inner_level)):
            return True
    return False


BARE_URL = re.compile(
    r"((?:https?://|(?<![\w.@/-])(?:www\.|[\w.-]{1,200}\.[a-z]{2,}[/?]))"
    # A closing bracket ends the address only if the address opened it.
    r"(?:[^\s<>`]*\([^\s<>`()]{0,100}\)(?![.,;:!?)\]'\"*_]{0,20}[^\s<>`.,;:!?)\]'\"*_])"
    r"|[^\s<>`]*[^\s<>`.,;:!?)\]'\"*_]))",
    re.IGNORECASE,
)
_STYLES = {"strong": "bold", "em": "italic", "s": "strike"}
MAX_LINK_CHARS = 500


@dataclass(frozen=True)
class Run:
    text: str
    styles: frozenset[str] = frozenset()
    code: bool = False
    link: str | None = None
    mention: str | None = None
    """The id of the user whom this name notifies. It is empty if the name itself does that."""
    is_inert: bool = False
    """True for an address that must not become a link."""

    def is_styled_like(self, other: "Run") -> bool:
        return replace(self, text="") == replace(other, text="")


@dataclass(frozen=True)
class Block:
    runs: Sequence[Run]
    language: str | None = None
    """The language of a code block, which may be empty. It is None for any other block."""
    quoted: bool = False
    tight: bool = False
    """True if no blank line separates this block from the previous one."""

    @property
    def text(self) -> str:
        return "".join(run.text for run in self.runs)


def syntax_tree(markdown: str, parser: MarkdownIt = _PARSER) -> SyntaxTreeNode | None:
    """Returns None if the text exceeds the parser's limits."""
    return None if (tokens := tokens_of(markdown, parser)) is None else SyntaxTreeNode(tokens)


def parse(markdown: str) -> list[Block]:
    if not (tree := syntax_tree(markdown, _CHAT_PARSER)):
        return [Block([Run(markdown)], language="")]
    lines = re.split(r"\r\n?|\n", markdown)
    return [block for block in _blocks(tree.children, lines, 0) if block.text.strip()]


def _blocks(nodes: Sequence[SyntaxTreeNode], source: list[str], depth: int) -> Iterator[Block]:
    for node in nodes:
        match node.type:
            case "paragraph" | "heading":
                yield Block(_runs(node, Run("", frozenset(["bold"] if node.type == "heading" else []))))
            case "fence" | "code_block":
                language, *more = node.info.split(maxsplit=1) or [""]
                if not re.fullmatch(r"[A-Za-z0-9+#._-]{0,30}", language):
                    language, more = "", [node.info]
                yield from (Block([Run(text)]) for text in more)
                yield Block([Run(node.content.strip("\n"))], language)
            case "blockquote":
                yield from (replace(block, quoted=True) for block in _blocks(node.children, source, depth))
            case "bullet_list" | "ordered_list":
                yield from _items(node, source, depth)
            case "table":
                yield Block([Run(_table(node, source))], language="")
            case "hr":
                yield Block([Run("———")])


def _items(node: SyntaxTreeNode, source: list[str], depth: int) -> Iterator[Block]:
    for index, item in enumerate(node.children):
        number = int(node.attrs.get("start", 1)) + index
        marker = Run("\u2003" * depth + (f"{number}. " if node.type == "ordered_list" else "• "))
        blocks = list(_blocks(item.children, source, depth + 1))
        first_runs = blocks.pop(0).runs if blocks and blocks[0].language is None else ()
        yield Block([marker, *first_runs], tight=bool(index or depth))
        yield from (replace(block, tight=True) for block in blocks)


def _runs(node: SyntaxTreeNode, style: Run) -> list[Run]:
    runs: list[Run] = []
    outer, open_tags = style, dict[str, str]()
    for child in node.children:
        if child.type == stray_html.TOKEN:
            if text := stray_html.apply(child, open_tags, runs[-1].text if runs else ""):
                runs.append(Run(text))
            styles = outer.styles.union(
                stray_html.STYLES[tag] for tag in open_tags if tag in stray_html.STYLES
            )
            href = open_tags.get("a", "")
            style = replace(
                outer, styles=styles, code="code" in open_tags, link=href if is_linkable(href) else outer.link
            )
        elif child.type == "text":
            pieces = [child.content] if style.link else BARE_URL.split(child.content)
            for index, piece in enumerate(pieces):
                runs.append(_address(piece, style) if index % 2 else replace(style, text=piece))
        elif child.type == "code_inline":
            runs.append(replace(style, text=child.content, code=True))
        elif child.type in ("softbreak", "hardbreak"):
            runs.append(Run("\n"))
        elif child.type in ("link", "image"):  # An image is never loaded, as its URL could leak data.
            url = str(child.attrs.get("href") or child.attrs.get("src") or "")
            label_runs = _runs(child, replace(style, link=url or "#"))
            label = "".join(run.text for run in label_runs).replace("\n", " ")
            if is_linkable(url):
                runs.append(replace(style, text=label.strip() or url, link=url))
            else:
                runs += [
                    replace(style, text=label),
                    *([Run(" "), Run(url, code=True, is_inert=True)] if url else []),
                ]
            if title := child.attrs.get("title"):
                runs.append(replace(style, text=f" {title}"))
        else:
            added = [_STYLES[child.type]] if child.type in _STYLES else []
            runs += _runs(child, replace(style, styles=style.styles.union(added)))
    return [run for run in runs if run.text]


def _address(url: str, style: Run) -> Run:
    return replace(style, text=url, link=url) if is_linkable(url) else Run(url, code=True, is_inert=True)


def is_linkable(url: str) -> bool:
    return bool(re.match(r"https?://[^/\s]", url, re.IGNORECASE)) and len(url) <= MAX_LINK_CHARS


def loses_cells(table: SyntaxTreeNode, source: list[str]) -> bool:
    """Returns True if a row has more cells than the header. The parser drops those cells."""
    headings, written = len(table.children[0].children[0].children), source[slice(*table.map or (0, 0))]
    return any(len(re.split(r"(?<!\\)\|", line.strip(" |"))) > headings for line in written)


def _table(node: SyntaxTreeNode, source: list[str]) -> str:
    """Formats a table as aligned columns, to be shown in a code block."""
    rows = [
        [" ".join(plain(_runs(cell, Run(""))).splitlines()) for cell in row.children]
        for part in node.children
        for row in part.children
    ]
    if loses_cells(node, source):
        return "\n".join(source[slice(*node.map or (0, 0))])
    widths = [min(40, max(map(_width, column))) for column in zip(*rows, strict=True)]
    rows.insert(1, ["-" * width for width in widths])
    padded = ((cell + " " * (w - _width(cell)) for cell, w in zip(row, widths, strict=True)) for row in rows)
    return "\n".join("  ".join(row).rstrip() for row in padded)


def _width(cell: str) -> int:
    """Counts the columns that the text takes, which is two for each Chinese character."""
    return len(cell) if cell.isascii() else max(wcswidth(cell), 0) or len(cell)


def plain(runs: Sequence[Run]) -> str:
    return "".join(run.text + (f" ({run.link})" if run.link not in (None, run.text) else "") for run in runs)
