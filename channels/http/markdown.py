"""`POST /markdown`, which parses Markdown into a tree of elements, so that no client handles HTML."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from urllib.parse import unquote

from aiohttp import web
from markdown_it.tree import SyntaxTreeNode

from mercury_bot.channel import RECORD_ID, long_work, sanitize

from ..chat.markdown.parser import BARE_URL, is_linkable, loses_cells, syntax_tree
from . import inputs, rich_markdown
from .api_call import ApiCall, signed_in
from .responses import ApiError, ok
from .rich_markdown import Element

MAX_TEXTS = 500
# More text can still change the last two blocks. For example, "1" may become an item of the list above.
OPEN_BLOCKS = 2
_RECORD = re.compile(rf"(\[{RECORD_ID.pattern}\]|{RECORD_ID.pattern})")
_PAGE = re.compile(r"(?!/)[^:?#]+\.md", re.IGNORECASE)

routes = web.RouteTableDef()


@routes.post("/markdown")
@signed_in
async def render(call: ApiCall) -> web.Response:
    body = await inputs.json_object(call.request)
    texts, is_rich = body.get("texts"), body.get("rich") is True
    if not (isinstance(texts, list) and len(texts) <= MAX_TEXTS and all(isinstance(t, str) for t in texts)):
        raise ApiError(400, f"texts must be a list of at most {MAX_TEXTS} strings")
    budget = rich_markdown.Budget() if is_rich else None
    return await long_work.on_thread(
        f"markdown/{call.caller.person.id}",
        lambda: ok(documents=[_document(sanitize(text), budget) for text in long_work.in_steps(texts)]),
    )


@dataclass(frozen=True)
class _Source:
    lines: list[str]
    budget: rich_markdown.Budget | None
    """It is set if the text is read as rich Markdown."""
    used_references: set[object]


def _document(text: str, budget: rich_markdown.Budget | None) -> dict[str, object]:
    if not (tree := syntax_tree(text, rich_markdown.parser()) if budget else syntax_tree(text)):
        return {"blocks": [_code(text)], "settledBlocks": 0, "settledLines": 0}
    used = {
        node.meta.get("label") for node in tree.walk(include_self=False) if node.type in ("link", "image")
    }
    source, settled = (
        _Source(re.split(r"\r\n?|\n", text), budget, used),
        max(0, len(tree.children) - OPEN_BLOCKS),
    )
    first_open = tree.children[settled].map if settled else None
    blocks = [element for node in tree.children for element in _elements(node, source)]
    return {"blocks": blocks, "settledBlocks": settled, "settledLines": first_open[0] if first_open else 0}


def _elements(node: SyntaxTreeNode, source: _Source, in_a_link: bool = False) -> Iterator[Element]:
    is_link, lines = node.type in ("link", "image"), source.lines
    children = [each for child in node.children for each in _elements(child, source, in_a_link or is_link)]
    match node.type:
        case "text":
            yield from [node.content] if in_a_link else _text(node.content)
        case "inline":
            yield from children
        case "paragraph" if node.hidden:
            yield from children
        case "softbreak" | "hardbreak":
            yield {"tag": "br"}
        case "code_inline":
            is_a_record = RECORD_ID.fullmatch(node.content) and not in_a_link
            yield {"tag": "record" if is_a_record else "code", "children": [node.content]}
        case "math" if source.budget:
            yield rich_markdown.formula(node.content, node.markup, source.budget)
        case "definition":  # One that no link uses is shown, since it may be a footnote or a typing slip.
            written = (
                ""
                if node.meta["id"] in source.used_references
                else " ".join(lines[slice(*node.map or (0, 0))])
            )
            yield {"tag": "p", "children": list(_text(written))}
        case "list_item" if source.budget:
            yield {"tag": "li", "children": list(rich_markdown.with_checkbox(children))}
        case "fence" if source.budget:
            code, language = node.content.removesuffix("\n"), node.info.strip()
            yield {
                "tag": "pre",
                "language": language,
                "children": rich_markdown.highlighted(code, language, source.budget),
            }
        case "fence" | "code_block":
            yield _code(node.content.removesuffix("\n"), node.info.strip())
        case "table" if loses_cells(node, lines):
            yield _code("\n".join(lines[slice(*node.map or (0, 0))]))
        case "link" | "image":  # An image is never loaded, as its URL could leak data.
            url = str(node.attrs.get("href") or node.attrs.get("src") or "")
            is_too_much = source.budget and node.meta.get("label") and not source.budget.allows_copy_of(url)
            yield from children if is_too_much else _link(url, children)
        case _:
            align = str(node.attrs.get("style", "")).removeprefix("text-align:")
            extras = {"align": align, "start": node.attrs.get("start")}
            yield {
                "tag": node.tag,
                "children": children,
                **{k: v for k, v in extras.items() if v not in ("", None)},
            }


def _text(text: str) -> Iterator[Element]:
    for index, piece in enumerate(BARE_URL.split(text)):
        if index % 2 and is_linkable(piece):
            yield {"tag": "a", "href": piece, "children": [piece]}
        else:
            parts = enumerate(_RECORD.split(piece))
            yield from (
                {"tag": "record", "children": [part.strip("[]")]} if n % 2 else part
                for n, part in parts
                if part
            )


def _link(url: str, label: list[Element]) -> Iterator[Element]:
    if is_linkable(url):
        yield {"tag": "a", "href": url, "children": label or [url]}
    elif _PAGE.fullmatch(url):
        yield {"tag": "page", "href": unquote(url), "children": label or [url]}
    else:
        yield from label
        if url:
            yield " "
            yield {"tag": "code", "children": [url]}


def _code(code: str, language: str = "") -> Element:
    return {"tag": "pre", "language": language, "children": [code]}
