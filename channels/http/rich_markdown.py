"""What the web app adds to Markdown: maths as MathML, highlighted code, task lists and reference links."""

import html
import re
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from itertools import groupby, takewhile
from typing import Any
from xml.etree.ElementTree import Element as XmlElement

from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline

from ..chat.markdown.parser import new_parser

Element = str | dict[str, Any]

LONGEST_FORMULA = 2000
LONGEST_HIGHLIGHTED, LONGEST_HIGHLIGHTED_LINE = 20_000, 500
SECONDS_PER_REQUEST = 1.5
COPIED_CHARS_PER_REQUEST = 1_000_000
_BODY = rf"(.{{1,{LONGEST_FORMULA}}}?)"
# A single dollar sign opens a formula only as Pandoc has it, so that "$5 and $10" stays text.
_FORMULA = re.compile(
    rf"\$\${_BODY}\$\$|\\\[(?=\s|[^\]]{{0,200}}[=^_\\]\S){_BODY}\\\]|\\\({_BODY}\\\)|\$(?!\s)([^$\n]{{1,300}})(?<![\s\\])\$(?!\w)",
    re.DOTALL,
)
_DEFINES_A_MACRO = re.compile(r"\\(?:(?:re)?newcommand|def|newenvironment|DeclareMathOperator)")
_MATH_ATTRIBUTES = frozenset(
    ("display", "mathvariant", "stretchy", "fence", "accent", "columnalign", "linethickness", "width")
)
_TASK = re.compile(r"\[([ xX])\] ")
# Some of Pygments's lexers take very long on odd text, so only these well-worn ones are used.
_LEXERS = frozenset(
    (
        "Bash",
        "C",
        "C#",
        "C++",
        "CSS",
        "Diff",
        "Docker",
        "Go",
        "HTML",
        "INI",
        "Java",
        "JavaScript",
        "JSON",
        "JSX",
        "Kotlin",
        "PHP",
        "PowerShell",
        "Python",
        "Ruby",
        "Rust",
        "SQL",
        "Swift",
        "TOML",
        "TypeScript",
        "TSX",
        "XML",
        "YAML",
    )
)
_TOKEN_KINDS = {
    "Comment": "comment",
    "Keyword": "keyword",
    "Name.Tag": "keyword",
    "Literal.String": "string",
    "Generic.Inserted": "string",
    "Generic.Deleted": "deleted",
    "Literal.Number": "number",
    "Name.Function": "name",
    "Name.Class": "name",
    "Name.Builtin": "name",
}


class Budget:
    """Limits one request's work. Past it, maths and code stay plain, and reference links become text."""

    def __init__(self) -> None:
        self._seconds, self._copied_chars = SECONDS_PER_REQUEST, COPIED_CHARS_PER_REQUEST

    @contextmanager
    def timing(self) -> Iterator[Callable[[], bool]]:
        """Yields a function that tells whether time is left."""
        deadline = time.thread_time() + self._seconds
        try:
            yield lambda: time.thread_time() < deadline
        finally:
            self._seconds = deadline - time.thread_time()

    def allows_copy_of(self, url: str) -> bool:
        self._copied_chars -= len(url)
        return self._copied_chars >= 0


def _read_formula(state: StateInline, is_lookahead: bool) -> bool:
    if state.src[state.pos] not in "$\\":
        return False
    if not (found := _FORMULA.match(state.src, state.pos, state.posMax)):
        state.env["steps_left"] -= state.src.startswith(("$$", "\\[", "\\("), state.pos) * 20
        return False
    if not is_lookahead:
        token = state.push("math", "", 0)
        token.content, token.markup = found[found.lastindex or 0], found[0]
    state.pos = found.end()
    return True


@cache
def parser() -> MarkdownIt:
    rich = new_parser().enable("reference")
    rich.options["inline_definitions"] = rich.options["store_labels"] = True
    rich.inline.ruler.before("escape", "math", _read_formula)
    return rich


def formula(latex: str, as_written: str, budget: Budget) -> Element:
    """Returns the formula as MathML elements, or as code if it cannot be converted."""
    from latex2mathml.converter import convert_to_element

    display = "block" if as_written.startswith(("$$", "\\[")) else "inline"
    # The converter raises many kinds of error for broken LaTeX.
    with budget.timing() as has_time, suppress(Exception):
        if has_time() and not _DEFINES_A_MACRO.search(latex):
            return _mathml(convert_to_element(latex, display=display)) | {"source": latex}
    return {"tag": "code", "children": [as_written]}


def _mathml(element: XmlElement) -> dict[str, Any]:
    attributes = {name: value for name, value in element.attrib.items() if name in _MATH_ATTRIBUTES}
    text = [html.unescape(element.text)] if element.text else []
    return {
        "tag": "mathml",
        "name": element.tag,
        "attributes": attributes,
        "children": [*text, *map(_mathml, element)],
    }


def highlighted(code: str, language: str, budget: Budget) -> list[Element]:
    from pygments.lexers import get_lexer_by_name
    from pygments.util import ClassNotFound

    if (
        not language
        or len(code) > LONGEST_HIGHLIGHTED
        or max(map(len, code.split("\n"))) > LONGEST_HIGHLIGHTED_LINE
    ):
        return [code]
    tokens = []
    with budget.timing() as has_time, suppress(ClassNotFound):
        lexer = has_time() and get_lexer_by_name(language.split()[0], stripnl=False, ensurenl=False)
        if lexer and lexer.name in _LEXERS:
            tokens = [
                (_kind_of(str(kind)), text)
                for kind, text in takewhile(lambda _: has_time(), lexer.get_tokens(code))
            ]
    if "".join(text for _, text in tokens) != code:
        return [code]
    runs = ((kind, "".join(text for _, text in run)) for kind, run in groupby(tokens, lambda token: token[0]))
    return [{"tag": "token", "kind": kind, "children": [text]} if kind else text for kind, text in runs]


@cache
def _kind_of(token_type: str) -> str | None:
    return next((kind for name, kind in _TOKEN_KINDS.items() if token_type.startswith(f"Token.{name}")), None)


def with_checkbox(children: list[Element]) -> Iterator[Element]:
    """Turns the `[ ]` or `[x]` that starts a list item into a checkbox."""
    match children:
        case [str(first), *rest] if task := _TASK.match(first):
            yield from ({"tag": "checkbox", "checked": task[1] != " "}, first[task.end() :], *rest)
        case [{"tag": "p", "children": list(inner)}, *rest]:
            yield from ({"tag": "p", "children": list(with_checkbox(inner))}, *rest)
        case _:
            yield from children
