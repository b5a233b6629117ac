"""Extracts the text of a document. The format is detected from the content, not from the file name."""

import io
import re
from collections.abc import Iterable, Iterator
from typing import IO, Any
from xml.etree import ElementTree
from zipfile import ZipFile

from mercury_bot.attachments.errors import FileProblem, UnreadableFile

# This marks the legacy Office container, which also wraps newer documents that have a password.
_COMPOUND_FILE = b"\xd0\xcf\x11\xe0"
# cp1252 is included because Excel writes it for the languages that Mercury supports.
ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_BINARY = re.compile("[\x00-\x06\x0e-\x19\x1c-\x1f]")
MOST_UNPACKED_BYTES = 200 * 2**20
MOST_MEMBERS = 10_000
MOST_REPEATS = 1000
_HAS_A_PASSWORD = 1
_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_TEXT = "{urn:oasis:names:tc:opendocument:xmlns:text:1.0}"


def extract_text(content: bytes, most_chars: int) -> str:
    text = ""
    for line in _lines(content):
        text += line[:most_chars] + "\n"
        if len(text) >= most_chars:
            break
    if not text.strip():
        raise UnreadableFile(FileProblem.NO_TEXT)
    return text[:most_chars].rstrip()


def _lines(content: bytes) -> Iterable[str]:
    if content[:1024].lstrip().startswith(b"%PDF-"):
        return _pdf(content)
    if content.startswith(b"PK\x03\x04"):
        return _office(content)
    if content.startswith(_COMPOUND_FILE) and "EncryptedPackage".encode("utf-16-le") in content:
        raise UnreadableFile(FileProblem.ENCRYPTED)
    return [_plain(content)]


def _pdf(content: bytes) -> Iterator[str]:
    import pypdf

    try:
        reader = pypdf.PdfReader(io.BytesIO(content))
        # A PDF that only forbids printing or editing opens with an empty password.
        if reader.is_encrypted and not reader.decrypt(""):
            raise UnreadableFile(FileProblem.ENCRYPTED)
        for number, page in enumerate(reader.pages, 1):
            if text := page.extract_text().strip():
                yield f"[Page {number}]\n{text}"
    except pypdf.errors.LimitReachedError:
        raise UnreadableFile(FileProblem.TOO_DEMANDING) from None


def _plain(content: bytes) -> str:
    from charset_normalizer import from_bytes

    # A tiny sample makes the library choose by which encoding is valid for the whole file.
    # Its usual scoring mistakes "5 €" in UTF-8 for Windows-1252.
    match = from_bytes(
        content, cp_isolation=ENCODINGS, steps=1, chunk_size=1, threshold=100, preemptive_behaviour=False
    ).best()
    if match is None or _BINARY.search(text := str(match)):
        raise UnreadableFile(FileProblem.UNKNOWN_KIND)
    return text.replace("\r\n", "\n").strip("\n")


def _office(content: bytes) -> Iterator[str]:
    """Reads Word, Excel, PowerPoint and OpenDocument files. Each table row becomes one line."""
    archive = ZipFile(io.BytesIO(content))
    members, names = archive.infolist(), set(archive.namelist())
    # The declared sizes can be trusted, because `zipfile` never unpacks more than a member declares.
    if len(members) > MOST_MEMBERS or sum(member.file_size for member in members) > MOST_UNPACKED_BYTES:
        raise UnreadableFile(FileProblem.TOO_DEMANDING)
    if any(member.flag_bits & _HAS_A_PASSWORD for member in members):
        raise UnreadableFile(FileProblem.ENCRYPTED)
    if "META-INF/manifest.xml" in names and b":encryption-data" in archive.read("META-INF/manifest.xml"):
        raise UnreadableFile(FileProblem.ENCRYPTED)
    if {"mimetype", "content.xml"} <= names:
        return _open_document(ElementTree.parse(archive.open("content.xml")).getroot())
    for folder, read in (("word/", _word), ("xl/", _excel), ("ppt/", _power_point)):
        if "[Content_Types].xml" in names and any(name.startswith(folder) for name in names):
            return read(io.BytesIO(content))
    raise UnreadableFile(FileProblem.UNKNOWN_KIND)


def _row(cells: Iterable[object]) -> str:
    return "\t".join("" if cell is None else " ".join(str(cell).split()) for cell in cells).rstrip()


def _word(file: IO[bytes]) -> Iterator[str]:
    import docx
    from docx.table import Table

    def text_in(element: Any) -> str:
        """Unlike `Paragraph.text`, this includes tracked insertions and form fields."""
        return "".join(run.text for run in element.xpath(".//w:r[not(ancestor::w:moveFrom)]"))

    for block in docx.Document(file).iter_inner_content():
        if isinstance(block, Table):
            for row in block._tbl.tr_lst:
                yield _row(" ".join(map(text_in, cell.xpath(".//w:p"))) for cell in row.tc_lst)
        else:
            yield text_in(block._p)


def _excel(file: IO[bytes]) -> Iterator[str]:
    import openpyxl

    for sheet in openpyxl.load_workbook(file, read_only=True, data_only=True).worksheets:
        sheet.reset_dimensions()  # Some programs write wrong sheet dimensions.
        yield f"[Sheet {sheet.title}]"
        yield from filter(None, map(_row, sheet.iter_rows(values_only=True)))


def _power_point(file: IO[bytes]) -> Iterator[str]:
    import pptx

    for number, slide in enumerate(pptx.Presentation(file).slides, 1):
        yield f"[Slide {number}]"
        yield from filter(None, _shapes(slide.shapes))
        if slide.has_notes_slide and (notes := slide.notes_slide.notes_text_frame) and notes.text:
            yield f"[Notes] {notes.text}"


def _shapes(shapes: Iterable[Any]) -> Iterator[str]:
    for shape in shapes:
        if shape.has_text_frame:
            yield shape.text_frame.text.replace("\v", "\n")
        elif getattr(shape, "has_table", False):
            yield from (_row(cell.text for cell in row.cells) for row in shape.table.rows)
        else:
            yield from _shapes(getattr(shape, "shapes", ()))


def _open_document(element: ElementTree.Element) -> Iterator[str]:
    if element.tag in (f"{_TEXT}p", f"{_TEXT}h"):
        yield _spans(element)
    elif element.tag == f"{_TABLE}table-row":
        cells: list[str] = []
        for cell in element:
            repeats = min(int(cell.get(f"{_TABLE}number-columns-repeated", 1)), MOST_REPEATS)
            cells += [" ".join(_open_document(cell))] * repeats
        if row := _row(cells):
            yield from [row] * min(int(element.get(f"{_TABLE}number-rows-repeated", 1)), MOST_REPEATS)
    else:
        if element.tag == f"{_TABLE}table":
            yield f"[Table {element.get(f'{_TABLE}name', '')}]"
        for child in element:
            yield from _open_document(child)


def _spans(element: ElementTree.Element) -> str:
    space = {f"{_TEXT}s": " ", f"{_TEXT}tab": "\t", f"{_TEXT}line-break": "\n"}.get(element.tag, "")
    return space + (element.text or "") + "".join(_spans(child) + (child.tail or "") for child in element)
