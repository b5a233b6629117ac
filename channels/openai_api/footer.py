"""Writes what follows an answer's text, since this protocol has no place for sources, cards or files."""

import base64
import re
from collections.abc import Sequence

from mercury_bot.channel import Catalog, MadeFile, escape_markdown, events, fenced_code, paragraphs

# Models seldom write a rule this way, so the footer can be told from their words when it comes back.
RULE = "\n\n_____\n\n"
_EMBEDDED_FILE = re.compile(r"\(data:[\w./+-]+;base64,[\w+/=]*\)")


def footer_of(
    final: events.Final, requests: Sequence[events.Pending | events.Login], catalog: Catalog
) -> str:
    files = [*map(_embedded, final.files)]
    if final.file:
        files.append(_as_text(final.file.name, final.file.text))
    text = paragraphs(*files, *final.footer, *(_asking(each, catalog) for each in requests))
    return text and RULE + text


def split_off_footer(answer: str) -> tuple[str, str]:
    """Returns the text and the footer of an earlier answer, without the content of embedded files."""
    text, _, footer = answer.partition(RULE)
    return text, _EMBEDDED_FILE.sub("", footer)


def _asking(request: events.Pending | events.Login, catalog: Catalog) -> str:
    if isinstance(request, events.Login):
        lead = catalog.say("Sign in to {service} here:", service=escape_markdown(request.service))
        return f"{lead} <{request.url}>"
    how = catalog.say("To confirm, send the token below. To decline, send /decline.")
    if request.is_offer:
        how = catalog.say("To accept, answer “yes” or send the token below. To decline, answer “no”.")
    choices = (f"- `{token}` {escape_markdown(label)}".rstrip() for token, label in request.choices)
    return paragraphs(fenced_code(request.summary), how, "\n".join(choices))


def _embedded(file: MadeFile) -> str:
    """A client cannot send its token with a link, so the file travels inside the answer."""
    if file.media_type.startswith("text/"):
        return _as_text(file.name, file.content.decode("utf-8-sig"))
    address = f"data:{file.media_type};base64,{base64.b64encode(file.content).decode()}"
    link = f"[{escape_markdown(file.name)}]({address})"
    return f"!{link}" if file.media_type.startswith("image/") else link


def _as_text(name: str, text: str) -> str:
    return paragraphs(f"**{escape_markdown(name)}**", fenced_code(text))
