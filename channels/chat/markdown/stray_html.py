"""Reads the few HTML tags that models write into Markdown. Any other tag, and one that is never closed, such
as that of `List<b>`, stays text."""

import html
import re

from markdown_it.rules_inline import StateInline
from markdown_it.tree import SyntaxTreeNode

TOKEN = "stray_html"
STYLES = {
    "b": "bold",
    "strong": "bold",
    "summary": "bold",
    "i": "italic",
    "em": "italic",
    "s": "strike",
    "del": "strike",
}
_AROUND = {"sub": ("_(", ")"), "sup": ("^(", ")"), "li": ("• ", "")}
_ON_ITS_OWN_LINE = ("p", "ul", "ol", "li", "summary")
_PAIRED = "|".join((*STYLES, *_AROUND, *_ON_ITS_OWN_LINE, "a", "u", "code", "kbd", "mark"))
_TAG = re.compile(
    rf"""<(/?)({_PAIRED}|br|details)(?: href=["']([^"'<>\s]{{1,500}})["'][^<>]{{0,60}}| open| ?/)?>""", re.I
)


def tag_rule(state: StateInline, is_lookahead: bool) -> bool:
    if not (found := _TAG.match(state.src, state.pos, state.posMax)):
        return False
    name, is_closing = found[2].lower(), bool(found[1])
    if not _is_markup(state, name, found):
        return False
    if not is_lookahead:
        token = state.push(TOKEN, name, 0)
        token.meta = {"is_closing": is_closing, "href": html.unescape(found[3] or "")}
    state.pos = found.end()
    return True


def _is_markup(state: StateInline, name: str, found: re.Match[str]) -> bool:
    before, after = (
        state.src[max(0, found.start() - 1) : found.start()],
        state.src[found.end() : found.end() + 1],
    )
    if name == "br":  # Between two spaces and before a word in lower case, it is being talked about.
        return not (before == after == " " and state.src[found.end() + 1 : found.end() + 2].islower())
    if name == "details":  # Its two tags are in different paragraphs.
        return before in ("", "\n") and after in ("", "\n", "<")
    if found[3] and not found[3].lower().startswith(("http://", "https://")):
        return False
    # The tags are counted once for each paragraph, so that the work stays linear.
    known: dict[str, set[tuple[str, str]]] = state.env.setdefault("html_tags", {})
    if state.src not in known:
        known[state.src] = {(each[1], each[2].lower()) for each in _TAG.finditer(state.src)}
    return {("", name), ("/", name)} <= known[state.src]


def apply(tag: SyntaxTreeNode, open_tags: dict[str, str], text_before: str) -> str:
    """Opens or closes the tag in `open_tags`, which has each one's address, and returns the text for it."""
    if tag.tag == "br":
        return "\n"
    opening, closing = _AROUND.get(tag.tag, ("", ""))
    if tag.meta["is_closing"]:
        open_tags.pop(tag.tag, None)
        return closing
    open_tags[tag.tag] = tag.meta["href"]
    starts_a_line = tag.tag in _ON_ITS_OWN_LINE and text_before and not text_before.endswith("\n")
    return "\n" * bool(starts_a_line) + opening
