"""Reads a docx file. The library converts it, after what the library would lose is made plain text."""

from lxml import etree

from mercury_bot.attachments.remarks import About
from mercury_bot.attachments.workers.formats.document import Document, comment, labelled, shifted
from mercury_bot.attachments.workers.formats.package import Element, Package, attribute, text_in
from mercury_bot.util.text import paragraphs

_BODY = r"word/(?:document\d*|footnotes|endnotes)\.xml"
_MARGINS = r"word/(?:header\d*|footer\d*|comments)\.xml"
# These fonts put their signs where other fonts have letters.
_SYMBOL = dict(
    zip("abcdefghiklmnopqrstuwxyzDFGLPQSW£³°±´¸¹»®", "αβχδεφγηικλµνοπθρστυωξψζΔΦΓΛΠΘΣΩ≤≥°±×÷≠≈→", strict=True)
)
_WINGDINGS = dict(zip("þýxüû¨oqàè", "☑☒☒✓✗☐☐☐→→", strict=True))


def read_docx(package: Package) -> Document:
    positions = {
        attribute(style, "styleId"): attribute(style.find("{*}rPr/{*}vertAlign"), "val")
        for root in package.xml("word/styles.xml")
        for style in root.iter("{*}style")
    }
    for root in (*package.xml(_BODY), *package.xml(_MARGINS)):
        _write_out_signs_and_fields(root)
        for run in root.iter("{*}r"):
            _mend_run(run, positions)
    for root in package.xml(_MARGINS):
        for gap in list(root.iter("{*}tab", "{*}ptab", "{*}br")):
            _add_text(gap, " ")
    comments = {
        attribute(each, "id"): comment(attribute(each, "author"), _text_of(each))
        for root in package.xml("word/comments.xml")
        for each in root.iter("{*}comment")
    }
    for root in package.xml(_BODY):
        for mark in list(root.iter("{*}commentReference")):
            _add_text(mark, comments.get(attribute(mark, "id"), ""))
    header, footer = (
        labelled(label, map(_text_of, package.xml(rf"word/{label.lower()}\d*\.xml")))
        for label in ("Header", "Footer")
    )
    document = Document(paragraphs(*header, package.markdown(), *footer))
    document.note(About.PICTURES, package.has_pictures)
    document.note(About.EMBEDDED, package.holds(_BODY, rb"<\w+:(?:OLEObject|altChunk)\b"))
    document.note(About.TRACKED_CHANGES, package.holds(_BODY, rb"<\w+:(?:delText|moveFrom)\b"))
    return document


def _write_out_signs_and_fields(root: Element) -> None:
    for hyphen in list(root.iter("{*}noBreakHyphen")):
        _add_text(hyphen, "-")
    for sign in list(root.iter("{*}sym")):
        signs = _SYMBOL if attribute(sign, "font") == "Symbol" else _WINGDINGS
        _add_text(sign, signs.get(chr(int((attribute(sign, "char") or "0")[-2:], 16)), "[symbol]"))
    for field in list(root.iter("{*}fldChar")):
        if (box := field.find(".//{*}checkBox")) is not None:
            state = next((each for tag in ("{*}checked", "{*}default") for each in box.iter(tag)), None)
            _add_text(field, "☒" if _is_on(state) else "☐")
        if choices := [attribute(each, "val") or "" for each in field.iter("{*}listEntry")]:
            _add_text(field, choices[int(attribute(field.find(".//{*}result"), "val") or 0) % len(choices)])


def _mend_run(run: Element, positions: dict[str | None, str | None]) -> None:
    own, style = (attribute(run.find(f"{{*}}rPr/{{*}}{name}"), "val") for name in ("vertAlign", "rStyle"))
    position = own or positions.get(style)
    for text in run.findall("{*}t"):
        if _is_on(run.find("{*}rPr/{*}vanish")):
            text.text = ""
        elif position in ("superscript", "subscript"):
            text.text = shifted(text.text or "", position == "superscript")


def _text_of(element: Element) -> str:
    return text_in(element, "{*}p", "{*}t")


def _is_on(switch: Element | None) -> bool:
    return switch is not None and attribute(switch, "val") not in ("0", "false", "off")


def _add_text(before: Element, text: str) -> None:
    added = etree.Element(f"{{{etree.QName(before).namespace}}}t")
    added.set("{http://www.w3.org/XML/1998/namespace}space", "preserve")
    added.text = text
    before.addprevious(added)
