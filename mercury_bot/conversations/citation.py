"""`Citation`: a numbered source under an answer, as it is stored and shown."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from urllib.parse import quote

from mercury_bot.util.text import escape_markdown

_NUMBER = re.compile(r"```.*?```|`[^`]*`|(?<!\w)\[([0-9]{1,4})\]", re.DOTALL)


@dataclass(frozen=True)
class Citation:
    number: int
    id: str
    """The passage's id."""
    source: str
    path: str
    title: str
    location: str
    url: str

    @property
    def markdown(self) -> str:
        title = escape_markdown(self.title)
        link = f"[{title}]({self.link})" if self.url else title
        place = [] if self.location in ("", self.title) else [self.location]
        return " · ".join((f"\\[{self.number}\\] {link}", *map(escape_markdown, (*place, self.source))))

    @property
    def link(self) -> str:
        """The address, with nothing in it that would end a Markdown link."""
        return quote(self.url, safe="%/:=&?~#+!$,;'@*")


def with_passage_ids(answer: str, citations: Sequence[Citation]) -> str:
    """Returns an answer as the model wrote it. A model that read numbers there would cite by number."""
    ids = {str(each.number): f"[{each.id}]" for each in citations}
    return _NUMBER.sub(lambda found: ids.get(found[1], found[0]), answer) if ids else answer
