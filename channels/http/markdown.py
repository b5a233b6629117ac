"""`POST /markdown`, which parses Markdown into a tree of elements, so that no client handles HTML."""

import asyncio
import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import unquote

from aiohttp import web
from markdown_it.tree import SyntaxTreeNode

from mercury_bot.channel import RECORD_ID, sanitize

from ..chat.markdown.parser import BARE_URL, is_linkable, loses_cells, syntax_tree
from . import inputs
from .api_call import ApiCall, signed_in
from .responses import ApiError, ok

MAX_TEXTS = 500
# More text can still change the last two blocks. For example, "1" may become an item of the list above.
OPEN_BLOCKS = 2
_RECORD = re.compile(rf"(\[{RECORD_ID.pattern}\]|{RECORD_ID.pattern})")
_PAGE = re.compile(r"(?!/)[^:?#]+\.md", re.IGNORECASE)

Element = str | dict[str, Any]

routes = web.RouteTableDef()


@routes.post("/markdown")
@signed_in
async def render(call: ApiCall) -> web.Response:
    texts = (await inputs.json_object(call.request)).get("texts")
    if not (isinstance(texts, list) and len(texts) <= MAX_TEXTS and all(isinstance(t, str) for t in texts)):
        raise ApiError(400, f"texts must be a list of at most {MAX_TEXTS} strings")
    return await asyncio.to_thread(lambda: ok(documents=[_document(sanitize(text)) for text in texts]))


def _document(text: str) -> dict[str, object]:
    if not (tree := syntax_tree(text)):
        return {"blocks": [_code(text)], "settledBlocks": 0, "settledLines": 0}
    lines, settled = re.split(r"\r\n?|\n", text), max(0, len(tree.children) - OPEN_BLOCKS)
    first_open = tree.children[settled].map if settled else None
    blocks = [element for node in tree.children for element in _elements(node, lines)]
    return {"blocks": blocks, "settledBlocks": settled, "settledLines": first_open[0] if first_open else 0}


def _elements(node: SyntaxTreeNode, lines: list[str], in_a_link: bool = False) -> Iterator[Element]:
    is_link = node.type in ("link", "image")
    children = [each for child in node.children for each in _elements(child, lines, in_a_link or is_link)]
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
        case "fence" | "code_block":
            yield _code(node.content.removesuffix("\n"), node.info.strip())
        case "table" if loses_cells(node, lines):
            yield _code("\n".join(lines[slice(*node.map or (0, 0))]))
        case "link" | "image":  # An image is never loaded, as its URL could leak data.
            yield from _link(str(node.attrs.get("href") or node.attrs.get("src") or ""), children)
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
