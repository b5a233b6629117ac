"""Reads HTML as a person sees it: all of the page's text, with no styles, scripts or hidden parts."""

import re

from bs4 import BeautifulSoup, Tag
from markdownify import MarkdownConverter

from mercury_bot.attachments.remarks import About
from mercury_bot.attachments.workers.formats.document import Document, markdown_table, shifted
from mercury_bot.attachments.workers.tables.layout import add_tables

_UNSEEN = ("head", "script", "style", "template", "svg", "noscript", "datalist")
_HIDDEN = re.compile(r"(?i)display\s*:\s*none|visibility\s*:\s*hidden")
_AROUND_THE_CONTENT = "nav, body > footer, [role=navigation], [role=banner], [role=contentinfo], a.headerlink"
MOST_SPAN = 100


def parsed(html: str | bytes) -> BeautifulSoup:
    return BeautifulSoup(html, "lxml")


def read_web_page(html: str | bytes, table_name: str = "") -> Document:
    """With `table_name`, its tables can be queried."""
    page = parsed(html)
    title = page.title.get_text(" ", strip=True) if page.title else ""
    text = markdown_of(page)
    document = Document(text if title in text else f"# {title}\n\n{text}")
    document.note(About.PICTURES, page.find(("img", "canvas")))
    document.note(About.EMBEDDED, page.find(("iframe", "object", "embed")))
    if table_name:
        grids = [_grid(each) for each in page.find_all("table") if not each.find("table")]
        add_tables(document, table_name, {str(number): grid for number, grid in enumerate(grids, 1)})
    return document


def main_text(html: bytes) -> str:
    """Leaves out the menus and footers that every page of a site repeats."""
    page = parsed(html)
    title = page.title.get_text(" ", strip=True) if page.title else ""
    for each in page.select(_AROUND_THE_CONTENT):
        each.extract()
    mains = [each for each in page.select("main, [role=main]") if each.get_text(strip=True)]
    text = markdown_of(mains[0] if mains else page)
    return f"# {title}\n\n{text}" if title and text and not text.startswith("# ") else text


def markdown_of(page: Tag) -> str:
    for each in (*page.find_all(_UNSEEN), *page.find_all(hidden=True), *page.find_all(style=_HIDDEN)):
        each.extract()
    return re.sub(r"\n{3,}", "\n\n", _CONVERTER.process_tag(page, set())).strip()


class _Converter(MarkdownConverter):
    def convert_sup(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        return text if el.find("a") else shifted(text, el.name == "sup")

    convert_sub = convert_sup

    def convert_strike(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        return f"~~{text}~~"

    def convert_img(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        return f"[Picture: {el['alt']}]" if el.get("alt") else ""

    def convert_a(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        address = str(el.get("href") or "")
        is_live = address.startswith(("http://", "https://", "mailto:")) and text.strip() not in ("", address)
        return f"[{' '.join(text.split())}]({address.replace(' ', '%20')})" if is_live else text

    def convert_input(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        if el.get("type") in ("checkbox", "radio"):
            return " ☒ " if el.has_attr("checked") else " ☐ "
        return "" if el.get("type") in ("hidden", "password") else f" {el.get('value') or ''} "

    def convert_select(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        chosen = el.find_all("option", selected=True) or el.find_all("option", limit=1)
        return f" {', '.join(each.get_text(strip=True) for each in chosen)} "

    def convert_header(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        return f"\n\n{text}\n\n"

    convert_footer = convert_aside = convert_nav = convert_main = convert_td = convert_th = convert_header

    def process_tag(self, node: Tag, parent_tags: set[str] | None = None) -> str:
        """Mail and old pages lay their text out with tables, whose cells are read as paragraphs."""
        if node.name != "table":
            return str(super().process_tag(node, parent_tags))  # type: ignore[misc]
        caption, grid = node.find("caption", recursive=False), _grid(node)
        is_nesting = node.find("table") and not (node.tr and node.tr.find("th", recursive=False))
        is_layout = is_nesting or node.get("role") == "presentation" or all(len(row) < 2 for row in grid)
        body = "\n\n".join(cell for row in grid for cell in row) if is_layout else markdown_table(grid)
        return f"\n\n{caption.get_text() if caption else ''}\n\n{body}\n\n"


_CONVERTER = _Converter(
    heading_style="ATX", bullets="-", escape_asterisks=False, escape_underscores=False, newline_style="SPACES"
)


def _grid(table: Tag) -> list[list[str]]:
    """Gives a cell that spans others its whole area, so that no later cell shifts."""
    rows = [row for row in table.find_all("tr") if row.find_parent("table") is table]
    grid: list[dict[int, str]] = [{} for _ in rows]
    for top, row in enumerate(rows):
        left = 0
        for cell in row.find_all(("td", "th"), recursive=False):
            while left in grid[top]:
                left += 1
            width, height = (_span(cell, name) for name in ("colspan", "rowspan"))
            text = _CONVERTER.process_tag(cell, set()).strip()
            for covered in grid[top : top + height]:
                covered |= dict.fromkeys(range(left, left + width), "") | {left: text}
    return [[row.get(left, "") for left in range(max(row, default=-1) + 1)] for row in grid]


def _span(cell: Tag, name: str) -> int:
    written = str(cell.get(name) or "").strip()
    return max(1, min(int(written[:6]), MOST_SPAN)) if written.isdecimal() else 1
