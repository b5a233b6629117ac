"""Converts all that a Slack message shows to Markdown: its text, tables, forwards, and an app's blocks.

A mention stays as its id, such as `@U12`, until `Slack.with_names` has looked the name up.
"""

import re
from collections.abc import Iterator
from typing import Any

from mercury_bot.channel import fenced_code, paragraphs

from ..chat.platform import SharedFile
from ..chat.quoting import as_markdown, plain_name, quoted, table

Payload = dict[str, Any]

USER_MENTION = re.compile(r"<@(\w+)(?:\|[^<>]*)?>")
_ESCAPE = re.compile(r"<([^<>|]*)(?:\|([^<>]*))?>")
_TEXT_HOLDERS = ("title", "text", "fields", "elements")


def text_of(message: Payload, written: str | None = None) -> str:
    """`written` replaces the message's own `text`."""
    text = markdown((message.get("text") or "") if written is None else written)
    attachments = message.get("attachments") or ()
    blocks = [block for holder in (message, *attachments) for block in holder.get("blocks") or ()]
    tables = [_table(block) for block in blocks if block.get("type") == "table"]
    forwards = (quoted(markdown(each.get("text") or "")) for each in forwards_in(message))
    if message.get("bot_id") or not (message.get("text") or tables):
        # An app's `text` is only for notifications if it has blocks.
        text = paragraphs(*(_text_in(block) for block in message.get("blocks") or ())) or text
    cards = (_card(each) for each in attachments if message.get("bot_id") and not each.get("from_url"))
    return paragraphs(text, *tables, *forwards, *cards)


def forwards_in(message: Payload) -> list[Payload]:
    """A person's other attachments are previews of links."""
    return [
        each for each in message.get("attachments") or () if each.get("is_share") or each.get("is_msg_unfurl")
    ]


def files_in(message: Payload) -> tuple[SharedFile, ...]:
    """A file from a Slack Connect channel comes with nothing but its id."""
    return tuple(
        SharedFile(
            file.get("name") or file["id"], file["id"], file.get("mimetype") or "", file.get("size") or 0
        )
        for holder in (message, *forwards_in(message))
        for file in holder.get("files") or ()
    )


def markdown(text: str) -> str:
    return as_markdown(unescaped(text).strip())


def unescaped(text: str) -> str:
    def spelled_out(found: re.Match[str]) -> str:
        target, label = found[1], found[2]
        if target.startswith("@") or (target.startswith("#") and not label):
            return target
        if target.startswith("!date^"):
            return label or ""
        if target[:1] in ("#", "!"):
            return target[0].replace("!", "@") + plain_name(label or target[1:])
        if label and label in target:  # Slack made a link of what was typed, and may have shortened it.
            return label if target.endswith(label) and not target.startswith("https:") else target
        return f"{label} ({target})" if label else target

    return _ESCAPE.sub(spelled_out, text).replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")


def _table(block: Payload) -> str:
    return table([[_text_in(cell) for cell in row] for row in block.get("rows") or ()])


def _card(attachment: Payload) -> str:
    """Writes one of the older attachments, in which many apps still post alerts."""
    fields = (
        f"{each.get('title') or ''}: {each.get('value') or ''}" for each in attachment.get("fields") or ()
    )
    parts = (*(attachment.get(name) or "" for name in ("pretext", "title", "title_link", "text")), *fields)
    text = paragraphs(
        markdown("\n".join(filter(None, parts))), *map(_text_in, attachment.get("blocks") or ())
    )
    return text or markdown(attachment.get("fallback") or "")


def _text_in(element: Any) -> str:
    return "".join(_pieces(element)).strip()


def _pieces(element: Any) -> Iterator[str]:
    match element:
        case list():
            for each in element:
                yield from _pieces(each)
        case {"type": "mrkdwn", "text": str(text)}:
            yield markdown(text) + "\n"
        case {"type": "link", "url": url}:
            yield f"{element['text']} ({url})" if element.get("text") not in (None, "", url) else url
        case {"type": "user", "user_id": user}:
            yield f"@{user}"
        case {"type": "channel", "channel_id": channel}:
            yield f"#{channel}"
        case {"type": "emoji", "name": name}:
            yield f":{name}:"
        case {"type": "rich_text_quote"}:
            yield quoted(_text_in(element.get("elements"))) + "\n\n"
        case {"type": "rich_text_preformatted"}:
            yield fenced_code(_text_in(element.get("elements"))) + "\n"
        case {"type": "actions"}:
            pass
        case {"text": str(text)}:
            yield text + "\n" * (element.get("type") == "plain_text")
        case {"value": int(number) | float(number)}:
            yield str(number)
        case dict():
            yield from _pieces([element.get(name) for name in _TEXT_HOLDERS])
            yield "\n"
