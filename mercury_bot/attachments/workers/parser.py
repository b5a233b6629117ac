"""A worker process that reads, searches or writes the file on its standard input, within limits.

The first line of its output names the error, or is empty if the result follows.
"""

import json
import sys
from collections.abc import Iterator
from dataclasses import asdict

from mercury_bot.attachments import parts
from mercury_bot.attachments.errors import FileProblem, UnreadableFile
from mercury_bot.attachments.query_result import Result
from mercury_bot.attachments.remarks import About
from mercury_bot.attachments.workers.limits import limit_resources
from mercury_bot.util.processes import reserve_stdout
from mercury_bot.util.text import sanitize

MOST_CPU_SECONDS = 90
MOST_CHARS = 25_000_000
LXML_NO_MEMORY = 2


def document_lines(content: bytes, name: str, language: str) -> Iterator[bytes]:
    """Yields one line that describes the document, and then a line for each part."""
    from mercury_bot.attachments.outline import outline_of
    from mercury_bot.attachments.workers.formats.detection import read_document

    document = read_document(content, name, language)
    document.note(About.CUT, len(document.text) > MOST_CHARS)
    text = sanitize(document.text[:MOST_CHARS])
    described = {
        "length": len(text),
        "outline": outline_of(text, has_tables=bool(document.tables)),
        "tables": [asdict(table) for table, _ in document.tables],
        "remarks": [asdict(each) for each in document.remarks],
    }
    yield json.dumps(described).encode() + b"\n"
    for section, each in enumerate((text, *(sanitize(rows) for _, rows in document.tables))):
        yield from (part.line() for part in parts.split(section, each))


def run(job: str, arguments: list[str], content: bytes) -> list[bytes]:
    if job == "image":
        from mercury_bot.attachments.workers.images import scale_image

        return [scale_image(content, most_pixels=int(arguments[0]))]
    if job == "sound":
        from mercury_bot.attachments.workers.audio import decode_audio

        return [decode_audio(content, *arguments)]
    if job == "search":
        from mercury_bot.attachments.passages import best_passages

        query, *texts = (json.loads(line)[1] for line in content.split(b"\n")[:-1])
        return [json.dumps(best_passages(query, texts)).encode()]
    if job == "document":
        return list(document_lines(content, *arguments))
    if job == "chart":
        from mercury_bot.attachments.workers.charts import as_chart

        return [as_chart(Result(**json.loads(content)), *arguments)]
    from mercury_bot.attachments.workers.spreadsheets import as_csv, as_xlsx

    return [(as_xlsx if job == "xlsx" else as_csv)(Result(**json.loads(content)))]


def ran_out_of_memory(error: Exception) -> bool:
    """Recognises running out of memory, which lxml reports as a syntax error."""
    return isinstance(error, MemoryError) or getattr(error, "code", None) == LXML_NO_MEMORY


if __name__ == "__main__":
    limit_resources(MOST_CPU_SECONDS)
    output = reserve_stdout()
    try:
        output.writelines([b"\n", *run(sys.argv[1], sys.argv[2:], sys.stdin.buffer.read())])
    except UnreadableFile as unreadable:
        output.write(unreadable.problem.name.encode())
    except Exception as error:
        if not ran_out_of_memory(error):
            raise
        output.write(FileProblem.TOO_DEMANDING.name.encode())
    output.flush()
