"""A worker process that reads HTML from standard input and writes its main text as Markdown."""

import sys

from mercury_bot.util import garbage_collection

if __name__ == "__main__":
    with garbage_collection.paused():
        import trafilatura

    html = sys.stdin.buffer.read()
    text = trafilatura.extract(
        html, url=sys.argv[1], output_format="markdown", include_links=True, favor_recall=True
    )
    # A short page or a fragment has no main content to extract, so all of its text is used.
    sys.stdout.buffer.write(
        (text or trafilatura.html2txt(b"<html><body>" + html + b"</body></html>")).encode()
    )
