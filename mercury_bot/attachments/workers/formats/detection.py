"""Picks the reader for a file. The content decides, and the name only tells kinds of text apart."""

import re
from dataclasses import replace
from pathlib import PurePosixPath

import anydoc

from mercury_bot.attachments.errors import FileProblem, UnreadableFile
from mercury_bot.attachments.parsing import is_image
from mercury_bot.attachments.remarks import About
from mercury_bot.attachments.workers.formats import ocr, text
from mercury_bot.attachments.workers.formats.document import Document

# This marks the legacy Office container, which also wraps newer documents that have a password.
_COMPOUND_FILE = b"\xd0\xcf\x11\xe0"
_ZIP = b"PK\x03\x04"
_WEB_PAGE = re.compile(rb"(?is)(?:\xef\xbb\xbf)?\s*(?:<[?!][^d].*?>\s*){0,5}<(?:!doctype html|html|table)")
_MAIL = re.compile(rb"(?im)^(?:mime-version|received|message-id):")
_MAIL_HEADER = re.compile(rb"(?:\xef\xbb\xbf)?[\w-]+: |From ")
_WEB_PAGE_ENDINGS = (".html", ".htm", ".xhtml")
# Many programs export a web page or text under the ending of a spreadsheet.
_TABLE_ENDINGS = (".csv", ".tsv", ".tab", ".xls")
MOST_DEPTH = 3


def read_document(content: bytes, name: str, language: str = "en", depth: int = 0) -> Document:
    """`language` is the one to expect in a scan."""
    try:
        document = _read(content, PurePosixPath(name), language, depth)
    except anydoc.EncryptedError:
        raise UnreadableFile(FileProblem.ENCRYPTED) from None
    except anydoc.ResourceLimitError:
        raise UnreadableFile(FileProblem.TOO_DEMANDING) from None
    if not document.text.strip():
        lacks_ocr = any(each.about is About.NO_OCR for each in document.remarks)
        raise UnreadableFile(FileProblem.NO_OCR if lacks_ocr else FileProblem.NO_TEXT)
    return replace(document, text=document.text.strip("\n"))


def _read(content: bytes, path: PurePosixPath, language: str, depth: int) -> Document:
    start, ending = content[:8192], path.suffix.lower()
    if start[:1024].lstrip().startswith(b"%PDF-") or (ending == ".pdf" and b"%PDF-" in start[:1024]):
        from mercury_bot.attachments.workers.formats import pdf

        return pdf.read_pdf(content, language)
    if is_image(start):
        from mercury_bot.attachments.workers.formats import pdf

        return pdf.read_pictures([content], language)
    if start.startswith((_ZIP, _COMPOUND_FILE, b"{\\rtf")):
        return _office(content, path.stem, language)
    if ending in (".eml", ".mht", ".mhtml") or (
        not ending and _MAIL_HEADER.match(start) and _MAIL.search(start)
    ):
        from mercury_bot.attachments.workers.formats.mail import read_mail

        if depth >= MOST_DEPTH:
            raise UnreadableFile(FileProblem.TOO_DEMANDING)
        return read_mail(content, lambda attached, name: read_document(attached, name, language, depth + 1))
    if ending in _WEB_PAGE_ENDINGS or (ending in ("", ".xls", ".doc") and _WEB_PAGE.match(start)):
        from mercury_bot.attachments.workers.formats.web_page import read_web_page

        return read_web_page(content, table_name=path.stem if ending == ".xls" else "")
    document = text.read_text(content)
    if ending in _TABLE_ENDINGS or (ending == ".txt" and text.is_tab_separated(document.text)):
        text.add_table(document, path.stem)
    return document


def _office(content: bytes, stem: str, language: str) -> Document:
    from mercury_bot.attachments.workers.formats import office, pdf, sheets
    from mercury_bot.attachments.workers.formats.package import Package

    if content.startswith(_COMPOUND_FILE) and "EncryptedPackage".encode("utf-16-le") in content:
        raise UnreadableFile(FileProblem.ENCRYPTED)
    package = Package(content) if content.startswith(_ZIP) else None
    kind = anydoc.format_from_bytes(content)
    if kind in ("xlsx", "ods"):
        return sheets.read_workbook(content, package, stem)
    if package and kind in office.ZIPPED:
        document = office.ZIPPED[kind](package)
        if ocr.is_too_little(document.text) and (pictures := package.pictures()):
            scans = pdf.read_pictures(pictures, language)
            if scans.text or not document.text:
                return replace(scans, text=f"{document.text}\n\n{scans.text}")
        return document
    if kind in office.UNZIPPED:
        return office.UNZIPPED[kind](content)
    raise UnreadableFile(FileProblem.UNKNOWN_KIND)
