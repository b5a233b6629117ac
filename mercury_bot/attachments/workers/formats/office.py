"""Reads documents and slides. The library converts them, after what it would lose is made plain text."""

import re
from collections.abc import Callable
from itertools import groupby

import anydoc
import office_oxide
from lxml import etree

from mercury_bot.attachments.remarks import About
from mercury_bot.attachments.workers.formats.document import Document, comment, labelled, shifted
from mercury_bot.attachments.workers.formats.package import (
    Element,
    Package,
    attribute,
    text_in,
)
from mercury_bot.attachments.workers.formats.web_page import markdown_of, parsed
from mercury_bot.attachments.workers.formats.word import read_docx
from mercury_bot.util.text import paragraphs

_OFF = ("0", "false", "off")
_ODF_TEXT = "{urn:oasis:names:tc:opendocument:xmlns:text:1.0}"
# This stands where a slide begins, until the converted text has its number there.
_SLIDE_MARK = "\ue000"
_RTF_REPLACEMENTS = (
    (rb"\\super(?![a-z]) ?", rb"\\super ^"),
    (rb"\\sub(?![a-z]) ?", rb"\\sub _"),
    (rb"\\(?:deleted|v)(?![a-z])", rb"\\strike"),
    (rb"\{\\header[lrf]?(?![a-z]) ?", rb"{[Header] "),
    (rb"\{\\footer[lrf]?(?![a-z]) ?", rb"{[Footer] "),
    (rb"\{\\\*\\annotation(?![a-z]) ?", rb"{ [Comment] "),
)


def read_pptx(package: Package) -> Document:
    slides = r"ppt/slides/[^/]+\.xml"
    for name in package.names(slides):
        (slide,) = package.xml(re.escape(name))
        remarks = "".join(comment(None, text) for text in _comments_on_slide(package, name))
        _mark_slide(slide, _SLIDE_MARK + " (hidden)" * (slide.get("show") in _OFF) + remarks)
        for style in slide.iterfind(".//{*}r/{*}rPr[@baseline]"):
            if (offset := style.get("baseline", "")).strip("0%") and (text := style.getnext()) is not None:
                text.text = shifted(text.text or "", not offset.startswith("-"))
    document = Document(_with_slide_numbers(package.markdown()))
    document.note(About.PICTURES, package.has_pictures)
    document.note(About.EMBEDDED, package.holds(slides, rb"<\w+:(?:oleObj|videoFile|audioFile)\b"))
    return document


def _comments_on_slide(package: Package, name: str) -> list[str]:
    relations = package.xml(re.escape(f"ppt/slides/_rels/{name.rpartition('/')[2]}.rels"))
    targets = (each.get("Target", "") for root in relations for each in root)
    files = (re.escape("ppt/comments/" + each.rpartition("/")[2]) for each in targets if "comments/" in each)
    comments = (each for file in files for root in package.xml(file) for each in root.iter("{*}cm"))
    return [" ".join(map(str, each.itertext("{*}text", "{*}t"))) for each in comments]


def _mark_slide(slide: Element, text: str) -> None:
    """Adds a title before all other shapes."""
    own = etree.QName(slide).namespace or ""
    drawing = own.replace("presentationml", "drawingml")
    mark = etree.fromstring(
        f'<sp xmlns="{own}"><nvSpPr><nvPr><ph type="title"/></nvPr></nvSpPr>'
        f'<txBody><p xmlns="{drawing}"><r><t/></r></p></txBody></sp>'
    )
    next(mark.iter("{*}t")).text = text
    for shapes in slide.iterfind("{*}cSld/{*}spTree"):
        shapes.insert(0, mark)


def _with_slide_numbers(markdown: str) -> str:
    before, *slides = re.split(f"(?m)^[#* ]*{_SLIDE_MARK}", markdown)
    if not any(map(str.strip, slides)):
        return before
    return before + "".join(f"[Slide {number}]{text}" for number, text in enumerate(slides, 1))


def read_open_document(package: Package) -> Document:
    for content in package.xml("content.xml"):
        mend_open_document(content)
        for page in content.iterfind(".//{*}presentation/{*}page"):
            drawing = f"{{{etree.QName(page).namespace}}}"
            page.insert(0, frame := etree.Element(f"{drawing}frame"))
            frame.set("{urn:oasis:names:tc:opendocument:xmlns:presentation:1.0}class", "title")
            etree.SubElement(
                etree.SubElement(frame, f"{drawing}text-box"), f"{_ODF_TEXT}p"
            ).text = _SLIDE_MARK
    header, footer = (
        labelled(label, (text_in(each) for root in package.xml("styles.xml") for each in root.iter(tag)))
        for label, tag in (("Header", "{*}header"), ("Footer", "{*}footer"))
    )
    document = Document(paragraphs(*header, _with_slide_numbers(package.markdown()), *footer))
    document.note(About.PICTURES, package.has_pictures)
    document.note(About.EMBEDDED, package.holds("content.xml", rb"<draw:object"))
    document.note(About.TRACKED_CHANGES, package.holds("content.xml", rb"<text:deletion"))
    # The library counts wrongly where a nested list goes on after a paragraph.
    goes_on = rb"<text:list [^>]*text:continue-[^>]*>\s*<text:list-item>\s*<text:list"
    document.note(About.NUMBERING, package.holds("content.xml", goes_on))
    return document


def mend_open_document(content: Element) -> None:
    styles = {attribute(each.getparent(), "name"): each for each in content.iter("{*}text-properties")}
    for span in list(content.iter(f"{_ODF_TEXT}span")):
        style = styles.get(attribute(span, "style-name"))
        position = (attribute(style, "text-position") or "0").split()[0]
        if attribute(style, "display") == "none":
            span.clear(keep_tail=True)
        elif position.strip("0%") and span.text:
            span.text = shifted(span.text, not position.startswith(("sub", "-")))
    for note in list(content.iter("{*}annotation")):
        text, parent = comment(note.findtext("{*}creator"), text_in(note)), note.getparent()
        note.clear(keep_tail=True)
        is_in_a_cell = parent is not None and etree.QName(parent).localname == "table-cell"
        note.tag, note.text = _ODF_TEXT + ("p" if is_in_a_cell else "span"), text
        if parent is not None and is_in_a_cell:
            parent.append(note)


def read_epub(package: Package) -> Document:
    for root in package.xml(r".*\.x?html?"):
        for each in root.iter("{*}sup", "{*}sub"):
            if each.text:
                each.text = shifted(each.text, etree.QName(each).localname == "sup")
    document = Document(package.markdown())
    document.note(About.PICTURES, package.has_pictures)
    return document


def read_rtf(content: bytes) -> Document:
    for pattern, replacement in _RTF_REPLACEMENTS:
        content = re.sub(pattern, replacement, content)
    document = Document(anydoc.to_markdown_bytes(content, "rtf").replace("^[^", "[^"))
    document.note(About.PICTURES, b"\\pict" in content)
    document.note(About.EMBEDDED, b"\\object" in content or b"\\shptxt" in content)
    return document


def read_doc(content: bytes) -> Document:
    """This library keeps superscripts and drops deleted text, but its list numbers are not the document's."""
    page = parsed(office_oxide.Document.from_bytes(content, "doc").to_html())
    for numbered in (lists := page.find_all("ol")):
        numbered.name = "ul"
    document = Document(markdown_of(page))
    document.note(About.PICTURES, page.find(("img", "figure")) or b"\x89PNG" in content or b"JFIF" in content)
    document.note(About.NUMBERING, lists)
    return document


def read_ppt(content: bytes) -> Document:
    page = parsed(office_oxide.Document.from_bytes(content, "ppt").to_html())
    runs = groupby(list((page.body or page).children), lambda each: getattr(each, "name", "") == "hr")
    slides = [markdown_of(parsed("".join(map(str, run)))) for is_a_rule, run in runs if not is_a_rule]
    document = Document(paragraphs(*(f"[Slide {number}]\n\n{text}" for number, text in enumerate(slides, 1))))
    document.note(About.PICTURES, page.find(("img", "figure")))
    return document


ZIPPED: dict[str | None, Callable[[Package], Document]] = {
    "docx": read_docx,
    "pptx": read_pptx,
    "odt": read_open_document,
    "odp": read_open_document,
    "epub": read_epub,
}
UNZIPPED: dict[str | None, Callable[[bytes], Document]] = {"doc": read_doc, "ppt": read_ppt, "rtf": read_rtf}
