"""Reads a mail, with the files attached to it, and a web page that was saved as one file."""

from collections.abc import Callable, Iterator
from email import message_from_bytes, policy
from email.message import MIMEPart
from typing import Any

from mercury_bot.attachments.remarks import About
from mercury_bot.attachments.workers.formats.document import Document
from mercury_bot.attachments.workers.formats.text import read_text
from mercury_bot.attachments.workers.formats.web_page import read_web_page
from mercury_bot.util.text import paragraphs

_HEADERS = ("From", "To", "Cc", "Date", "Subject")


def read_mail(content: bytes, read_attached: Callable[[bytes, str], Document]) -> Document:
    mail = message_from_bytes(content.removeprefix(b"\xef\xbb\xbf"), policy=policy.default)
    document, unread = Document(), []
    texts = ["\n".join(f"{name}: {mail[name]}" for name in _HEADERS if mail[name])]
    for part in _shown_parts(mail):
        kind, name = part.get_content_type(), part.get_filename() or ""
        if part.get_content_maintype() == "image" and not part.is_attachment():
            document.note(About.PICTURES)
            continue
        try:
            if kind in ("text/plain", "text/html") and not name:
                read = _body(part)
            else:
                name = name or kind
                read = read_attached(*_attached(part, name))
                read.text = f"[Attached: {name}]\n\n{read.text}"
        except MemoryError:
            raise
        except Exception:  # Each library has errors of its own for a damaged file.
            unread.append(f"“{name or kind}”")
            continue
        texts.append(read.text)
        document.tables += read.tables
        for each in read.remarks:
            document.note(each.about, **each.values)
    document.text = paragraphs(*texts)
    document.note(About.ATTACHED, unread, items=", ".join(unread[:10]))
    return document


def _shown_parts(part: MIMEPart) -> Iterator[MIMEPart]:
    """Of alternatives, a mail program shows one. Of a related set it shows the first, which uses the rest."""
    kind = part.get_content_type()
    if part.get_content_maintype() != "multipart":
        yield from [] if kind.endswith("-signature") else [part]
        return
    children = list(part.iter_parts())
    if kind == "multipart/alternative":
        children = [each for each in children if each.get_content_type() != "text/calendar"][-1:]
    elif kind == "multipart/related":
        children = children[:1] + [each for each in children[1:] if each.is_attachment()]
    for child in children:
        yield from _shown_parts(child)


def _body(part: MIMEPart) -> Document:
    content: Any = part.get_content() if part.get_content_charset() else part.get_payload(decode=True)
    if part.get_content_subtype() == "html":
        return read_web_page(content)
    return read_text(content) if isinstance(content, bytes) else Document(content.replace("\r\n", "\n"))


def _attached(part: MIMEPart, name: str) -> tuple[bytes, str]:
    if part.get_content_type() == "message/rfc822":
        return part.get_content().as_bytes(), "forwarded.eml"
    content = part.get_payload(decode=True)
    assert isinstance(content, bytes)
    return content, name
