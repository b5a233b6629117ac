"""Extracts the text of a document. The format is detected from the content, not from the file name."""

import io
import re
from collections.abc import Iterable, Iterator

from mercury_bot.attachments.flaws import Flaw, Unreadable

# This marks the legacy Office container, which also wraps newer documents that have a password.
_COMPOUND_FILE = b"\xd0\xcf\x11\xe0"
# cp1252 is included because Excel writes it for the languages that Mercury supports.
ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_BINARY = re.compile("[\x00-\x06\x0e-\x19\x1c-\x1f]")


def text_of(content: bytes, most_chars: int) -> str:
    text = ""
    for line in _lines(content):
        text += line[:most_chars] + "\n"
        if len(text) >= most_chars:
            break
    if not text.strip():
        raise Unreadable(Flaw.NO_TEXT)
    return text[:most_chars].rstrip()


def _lines(content: bytes) -> Iterable[str]:
    if content[:1024].lstrip().startswith(b"%PDF-"):
        return _pdf(content)
    if content.startswith(b"PK\x03\x04"):
        from mercury_bot.attachments.workers import office

        return office.lines_of(content)
    if content.startswith(_COMPOUND_FILE) and "EncryptedPackage".encode("utf-16-le") in content:
        raise Unreadable(Flaw.ENCRYPTED)
    return [_plain(content)]


def _pdf(content: bytes) -> Iterator[str]:
    import pypdf

    try:
        reader = pypdf.PdfReader(io.BytesIO(content))
        # A PDF that only forbids printing or editing opens with an empty password.
        if reader.is_encrypted and not reader.decrypt(""):
            raise Unreadable(Flaw.ENCRYPTED)
        for number, page in enumerate(reader.pages, 1):
            if text := page.extract_text().strip():
                yield f"[Page {number}]\n{text}"
    except pypdf.errors.LimitReachedError:
        raise Unreadable(Flaw.TOO_DEMANDING) from None


def _plain(content: bytes) -> str:
    from charset_normalizer import from_bytes

    # A tiny sample makes the library choose by which encoding is valid for the whole file.
    # Its usual scoring mistakes "5 €" in UTF-8 for Windows-1252.
    match = from_bytes(
        content, cp_isolation=ENCODINGS, steps=1, chunk_size=1, threshold=100, preemptive_behaviour=False
    ).best()
    if match is None or _BINARY.search(text := str(match)):
        raise Unreadable(Flaw.UNKNOWN_KIND)
    return text.replace("\r\n", "\n").strip("\n")
