"""A program: HTML on standard input, its main text as Markdown on standard output. It imports little."""

import sys

from mercury_bot.util import garbage_collection

if __name__ == "__main__":
    with garbage_collection.loading():
        import trafilatura

    html = sys.stdin.buffer.read()
    text = trafilatura.extract(
        html, url=sys.argv[1], output_format="markdown", include_links=True, favor_recall=True
    )
    # A short page, or a fragment, has no main part to find.
    sys.stdout.buffer.write(
        (text or trafilatura.html2txt(b"<html><body>" + html + b"</body></html>")).encode()
    )
