"""Reads a PDF page by page, with its forms and notes, and reads scans by OCR."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from functools import cache, partial
from time import monotonic

import pypdfium2
from liteparse import LiteParse
from liteparse.types import FormField, PageComplexityStats, ParsedPage
from PIL.Image import Image

from mercury_bot.attachments.errors import FileProblem, UnreadableFile
from mercury_bot.attachments.parsing import OCR_SECONDS, is_image
from mercury_bot.attachments.remarks import About
from mercury_bot.attachments.workers import images
from mercury_bot.attachments.workers.formats import ocr
from mercury_bot.attachments.workers.formats.document import Document, as_ranges, comment
from mercury_bot.attachments.workers.formats.pdf_layout import with_raised_marks, with_rows_apart
from mercury_bot.util.text import paragraphs

MOST_PAGES = 3000
PAGES_AT_ONCE = 50
LONGEST_SCAN_SIDE = 3000
# These are shares of the page. A smaller picture is a logo or an ornament.
PICTURE_SHARE, RECOGNISED_SHARE, SCAN_SHARE = 0.03, 0.1, 0.3
# A scan may have this many letters of real text, in a stamp or a header.
LONGEST_STAMP = 250
# A list item may lose its letter to the Markdown, which is no reason to give that up.
MOST_LOST_LETTERS = 5
_IMAGE_LINK = re.compile(r"!\[\]\(img_[^)]*\)\n*")
_MINUS = re.compile(r"(?m)^ *[-–−+] [$€£]?\d[\d,.' ]*[.,]\d")
_NOT_NOTES = ("link", "widget", "popup")
_PASSWORD_NEEDED = 4


def read_pdf(content: bytes, language: str) -> Document:
    try:
        pdf = pypdfium2.PdfDocument(content)
    except pypdfium2.PdfiumError as error:
        is_locked = error.err_code == _PASSWORD_NEEDED
        raise UnreadableFile(FileProblem.ENCRYPTED if is_locked else FileProblem.CORRUPT) from None
    document, texts, scans = Document(), dict[int, str](), list[int]()
    for page in _pages(content, min(len(pdf), MOST_PAGES)):
        number, stats = page.page_num, page.complexity
        with closing(pdf[number - 1]) as same_page:
            text = with_raised_marks(_markdown(page), same_page)
        texts[number] = paragraphs(text, *_fields(page.form_fields or ()), *_notes(page))
        if stats and _needs_ocr(page, stats):
            scans.append(number)
        elif stats:
            # A picture of the page under much text is a background, or a scan that has been recognised.
            is_one_picture = stats.full_page_image and stats.text_coverage < RECOGNISED_SHARE
            document.note(About.PICTURES, is_one_picture or stats.largest_image_coverage > PICTURE_SHARE)
    _add_scans(document, texts, ((number, partial(_rendered, pdf, number)) for number in scans), language)
    unread = set(range(1, len(pdf) + 1)) - texts.keys()
    document.note(About.PAGES, unread, pages=as_ranges(unread))
    attached = [f"“{pdf.get_attachment(at).get_name()}”" for at in range(min(pdf.count_attachments(), 10))]
    document.note(About.ATTACHED, attached, items=", ".join(attached))
    document.note(About.EMBEDDED, pdf.get_formtype() == pypdfium2.raw.FORMTYPE_XFA_FULL)
    return document


def _needs_ocr(page: ParsedPage, stats: PageComplexityStats) -> bool:
    if stats.is_garbled or (stats.image_coverage and not page.text.strip()):
        return True
    is_drawn = stats.full_page_image or stats.image_coverage > SCAN_SHARE or "vector-text" in stats.reasons
    return is_drawn and ocr.is_too_little(page.text, LONGEST_STAMP)


def read_pictures(files: Iterable[bytes], language: str) -> Document:
    """Reads photographed or scanned pages. A TIFF file may have several."""
    frames = (frame for file in files if is_image(file) for frame in images.pages(file, LONGEST_SCAN_SIDE))
    _add_scans(document := Document(), {}, enumerate(frames, 1), language)
    return document


def _add_scans(
    document: Document, texts: dict[int, str], scans: Iterable[tuple[int, Callable[[], Image]]], language: str
) -> None:
    """Sets the document's text from `texts`, and from as many scans as there is time for."""
    deadline, unread, packs = monotonic() + OCR_SECONDS, [], cache(partial(ocr.packs_for, language))
    for number, picture in scans:
        if not (words := packs() and monotonic() < deadline and ocr.recognise(picture(), packs())):
            unread.append(number)
        elif text := paragraphs(*map(_markdown, _pages(words, 1))):
            # Recognition can miss a stamp, and always misses form values and notes.
            missed = (line for line in texts.get(number, "").split("\n") if line.strip("# ") not in text)
            texts[number] = paragraphs(text, "\n".join(missed))
            document.note(About.OCR)
        else:
            document.note(About.PICTURES)
    document.note(About.PAGES if unread and packs() else About.NO_OCR, unread, pages=as_ranges(unread))
    document.text = paragraphs(
        *(f"[Page {number}]\n{text}" for number, text in sorted(texts.items()) if text)
    )


def _pages(content: bytes, count: int) -> Iterator[ParsedPage]:
    for first in range(1, count + 1, PAGES_AT_ONCE):
        reader = LiteParse(
            target_pages=f"{first}-{min(first + PAGES_AT_ONCE - 1, count)}",
            max_pages=MOST_PAGES,
            ocr_enabled=False,  # Its own OCR would download models.
            output_format="markdown",
            quiet=True,
            continue_on_page_error=True,
            keep_headers_footers=True,
            extract_annotations=True,
            extract_form_fields=True,
            extract_blocks=True,
            include_complexity=True,
        )
        yield from reader.parse(content).pages


def _markdown(page: ParsedPage) -> str:
    """The library's Markdown leaves out some text, such as what runs sideways, and takes a minus sign
    for a bullet. Its plain text has it all."""
    markdown = _IMAGE_LINK.sub("", with_rows_apart(page)).strip()
    if _MINUS.search(page.text):
        return page.text.strip("\n")
    lost = Counter(filter(str.isalnum, page.text)) - Counter(markdown)
    return markdown if page.text.strip() and lost.total() <= MOST_LOST_LETTERS else page.text.strip("\n")


def _rendered(pdf: pypdfium2.PdfDocument, number: int) -> Image:
    with closing(pdf[number - 1]) as page:
        scale = min(ocr.DPI / 72, LONGEST_SCAN_SIDE / max(page.get_size()))
        picture: Image = page.render(scale, grayscale=True).to_pil()
        return picture.copy()


def _fields(fields: Iterable[FormField]) -> list[str]:
    values: dict[str, str] = {}
    for field in fields:
        label = field.alternate_name or field.name or field.id
        if field.type == "checkbox":
            values[label] = "☒" if field.checked else values.get(label, "☐")
        elif "radio" in field.type:
            values[label] = (
                (field.export_value or "☒") if field.checked else values.get(label, "(none chosen)")
            )
        elif "button" not in field.type:
            values[label] = ", ".join(field.selected_options) or field.value or "(empty)"
    return ["\n".join(("[Form fields]", *(f"- {label}: {each}" for label, each in values.items())))] * bool(
        values
    )


def _notes(page: ParsedPage) -> list[str]:
    notes = (each for each in page.annotations or () if each.subtype not in _NOT_NOTES)
    return [
        comment(each.title, each.contents)
        for each in notes
        if each.contents and each.contents not in page.text
    ]
