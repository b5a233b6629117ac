"""Reads plain text, and the table in a CSV file."""

import codecs
import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice

import chardet

from mercury_bot.attachments.errors import FileProblem, UnreadableFile
from mercury_bot.attachments.remarks import About
from mercury_bot.attachments.workers.formats.document import Document
from mercury_bot.attachments.workers.tables.layout import add_tables

# These are what Windows and Excel write. With more Latin ones to choose from, "£5" is read as "Ł5".
ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1251", "cp1252", "cp1253", "cp1255", "cp1256"),
    *("cp932", "gb18030", "big5", "cp949"),
)
_BINARY = re.compile("[\x00-\x06\x0e-\x19\x1c-\x1f]")
_DELIMITERS = ("\t", ";", ",", "|")
_FENCE = re.compile(r"\A```\w*$|^```\s*\Z", re.MULTILINE)
_NAMED_DELIMITER = re.compile(r'"?sep=(.)"?[ ;,]*\n')
SAMPLE_ROWS = 200


def read_text(content: bytes) -> Document:
    encoding = chardet.detect(content, include_encodings=ENCODINGS, max_bytes=len(content) or 1)["encoding"]
    if not encoding or _BINARY.search(text := content.decode(encoding, "replace")):
        raise UnreadableFile(FileProblem.UNKNOWN_KIND)
    document = Document(text.replace("\r\n", "\n").replace("\r", "\n"))
    is_usual = codecs.lookup(encoding).name.startswith(("utf", "ascii", "cp1252"))
    document.note(About.ENCODING, not is_usual, encoding=encoding)
    return document


def is_tab_separated(text: str) -> bool:
    lines = [line for line in text[:20_000].split("\n")[:-1] if line.strip()]
    return len(lines) > 1 and sum("\t" in line.strip() for line in lines) > 0.8 * len(lines)


def add_table(document: Document, name: str) -> None:
    text = _FENCE.sub("", document.text)
    csv.field_size_limit(len(text) + 1)
    if named := _NAMED_DELIMITER.match(text):
        text, delimiter = text[named.end() - 1 :], named[1]
    else:
        delimiter = max(_DELIMITERS, key=lambda each: _evenness(text, each))
    is_one_column = _evenness(text, delimiter) == 0
    delimiter = "\t" if is_one_column else delimiter
    rows = list(_rows(text, delimiter))
    # A quote that is never closed takes in all the rows after it.
    if rows and rows[-1] and "\n" in rows[-1][-1].strip() and not text.rstrip().endswith('"'):
        *before, swallowed = rows.pop()
        first, *later = _rows(swallowed, delimiter)
        rows += [before + first, *later]
    add_tables(document, name, {"": rows}, decimal_mark="." if delimiter == "," and not is_one_column else "")


def _rows(text: str, delimiter: str) -> Iterator[list[str]]:
    return csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)


def _evenness(text: str, delimiter: str) -> float:
    """Returns how many rows the delimiter cuts into the same number of cells, if it cuts a header too."""
    rows = [row for row in islice(_rows(text[:200_000], delimiter), SAMPLE_ROWS) if any(row)]
    widths = Counter(len(row) for row in rows if len(row) > 1)
    # Decimal commas cut the rows evenly, but never the header.
    cuts_words = any(len(row) > 1 and not row[-1].strip()[:1].isdecimal() for row in rows[:30])
    if not widths or (delimiter == "," and not cuts_words and len(rows[0]) == 1 and max(widths) == 2):
        return 0
    return max(widths.values()) + (0 if delimiter in ",|" else 0.5)
