"""A process that turns a batch of files into passages and their terms.

Each line of its input describes a file, whose bytes follow. Each line of its output is for one file.
"""

import json
import sys
from base64 import b64encode
from dataclasses import asdict
from pathlib import PurePosixPath
from typing import Any

from mercury_bot.attachments.errors import FileProblem, UnreadableFile
from mercury_bot.attachments.workers.formats.detection import read_document
from mercury_bot.attachments.workers.limits import limit_resources
from mercury_bot.attachments.workers.parser import MOST_CPU_SECONDS, ran_out_of_memory
from mercury_bot.knowledge.splitting import searchable_text, split_document, split_rows
from mercury_bot.search.postings import occurrences_in
from mercury_bot.search.terms import language_of, terms_of
from mercury_bot.util.processes import reserve_stdout
from mercury_bot.util.text import sanitize

MOST_CHARS = 5_000_000
WEB_PAGES = (".html", ".htm", ".xhtml")
# In these, a line that starts with # is a comment and not a heading.
NOT_MARKDOWN = (
    *(".cfg", ".conf", ".ini", ".pl", ".properties", ".ps1", ".py"),
    *(".r", ".rb", ".sh", ".tf", ".toml", ".yaml", ".yml"),
)


def parse(content: bytes, name: str, ending: str, title: str, language: str) -> dict[str, Any]:
    if ending in WEB_PAGES:
        from mercury_bot.attachments.workers.formats.web_page import main_text

        text = main_text(content)
    else:
        text = read_document(content, name + ending, language).text
    if len(text) > MOST_CHARS:
        raise UnreadableFile(FileProblem.TOO_DEMANDING)
    if ending in (".csv", ".tsv"):
        own_title, passages = "", split_rows(sanitize(text))
    else:
        own_title, passages = split_document(sanitize(text), ending not in NOT_MARKDOWN)
    if not passages:
        raise UnreadableFile(FileProblem.NO_TEXT)
    title, language = title or own_title or name, language_of(text, language)
    # The file's name is often the only place that says what a document is.
    about = title if name.casefold() in title.casefold() else f"{name} {title}"
    terms = [terms_of(searchable_text(about, each.headings, each.text), language) for each in passages]
    return {
        "title": title,
        "language": language,
        "passages": [*map(asdict, passages)],
        "words": sum(map(len, terms)),
        "occurrences": b64encode(occurrences_in(terms).tobytes()).decode(),
    }


def _result(content: bytes, path: str, ending: str, title: str) -> dict[str, Any]:
    file = PurePosixPath(path)
    try:
        return parse(content, file.stem, (ending or file.suffix).lower(), title, language=sys.argv[1])
    except UnreadableFile as unreadable:
        return {"problem": unreadable.problem.name}
    except Exception as error:
        return {
            "problem": (FileProblem.TOO_DEMANDING if ran_out_of_memory(error) else FileProblem.CORRUPT).name
        }


if __name__ == "__main__":
    limit_resources(MOST_CPU_SECONDS)
    output = reserve_stdout()
    while line := sys.stdin.buffer.readline():
        size, *described = json.loads(line)
        output.write(json.dumps(_result(sys.stdin.buffer.read(size), *described)).encode() + b"\n")
        output.flush()
