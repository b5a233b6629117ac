"""The zip file behind an Office, OpenDocument or EPUB file. Its XML can be changed before it is converted."""

import io
import re
from collections.abc import Callable, Iterator
from zipfile import ZipFile

import anydoc
from lxml import etree

from mercury_bot.attachments.errors import FileProblem, UnreadableFile

Element = etree._Element

MOST_UNPACKED_BYTES = 200 * 2**20
MOST_MEMBERS = 10_000
_HAS_A_PASSWORD = 1
_PICTURE = r"(?i)(?!docProps/|Thumbnails/).*\.(?:png|jpe?g|gif|tiff?|bmp|webp|svg|emf|wmf)"
_EMPTY_ANCHOR = re.compile(r'<a id="[^"]*"></a>')
_PARSER = etree.XMLParser(resolve_entities=False, recover=True)


class Package:
    def __init__(self, content: bytes) -> None:
        self._zip = ZipFile(io.BytesIO(content))
        self._changed: dict[str, Element] = {}
        members = self._zip.infolist()
        # The declared sizes can be trusted, because `zipfile` never unpacks more than a member declares.
        if len(members) > MOST_MEMBERS or sum(member.file_size for member in members) > MOST_UNPACKED_BYTES:
            raise UnreadableFile(FileProblem.TOO_DEMANDING)
        if any(member.flag_bits & _HAS_A_PASSWORD for member in members) or self.holds(
            "META-INF/manifest.xml", rb":encryption-data"
        ):
            raise UnreadableFile(FileProblem.ENCRYPTED)

    def names(self, pattern: str) -> list[str]:
        return [name for name in self._zip.namelist() if re.fullmatch(pattern, name)]

    def holds(self, members: str, pattern: bytes) -> bool:
        return any(re.search(pattern, self._zip.read(name)) for name in self.names(members))

    def xml(self, pattern: str) -> Iterator[Element]:
        """Yields the root of each matching member. Changes to them are part of what is converted."""
        for name in self.names(pattern):
            if name not in self._changed:
                self._changed[name] = etree.fromstring(self._zip.read(name), _PARSER)
            yield self._changed[name]

    @property
    def has_pictures(self) -> bool:
        return bool(self.names(_PICTURE))

    def pictures(self) -> list[bytes]:
        in_order = sorted(self.names(_PICTURE), key=lambda name: (len(name), name))
        return [self._zip.read(name) for name in in_order]

    def rewritten(self, change: Callable[[str, bytes], bytes]) -> bytes:
        with ZipFile(changed := io.BytesIO(), "w") as copy:
            for name in dict.fromkeys(self._zip.namelist()):
                copy.writestr(name, change(name, self._zip.read(name)))
        return changed.getvalue()

    def markdown(self) -> str:
        changed = self._changed
        content = self.rewritten(lambda name, own: etree.tostring(changed[name]) if name in changed else own)
        return _EMPTY_ANCHOR.sub("", anydoc.to_markdown_bytes(content))


def attribute(element: Element | None, name: str) -> str | None:
    """Ignores the namespace, which differs in Strict Open XML."""
    pairs = () if element is None else element.items()
    return next((value for key, value in pairs if key.rpartition("}")[2] == name), None)


def text_in(element: Element, paragraph: str = "{*}p", *spans: str) -> str:
    return " ".join("".join(map(str, each.itertext(*spans))) for each in element.iter(paragraph))
