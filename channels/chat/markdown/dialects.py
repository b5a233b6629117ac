"""Renders a block in each platform's markup, escaping its text and disabling stray mentions."""

import html
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from urllib.parse import quote

from .parser import Block, Run

ZWSP = "\u200b"
"""A zero-width space, which invisibly breaks up markup and mentions."""

_MENTION = re.compile(r"((?<![A-Za-z0-9])@(?:\w+|$))")
_PING = re.compile(
    r"(<(?=[@#]|!(?:here|channel|everyone|group|subteam))|@(?=here|channel|everyone|group))", re.I
)
_SPECIAL = re.compile(r"[\\`*_~|\[\]<>#]|&(?=#?\w+;)|^[ \t]*[-+=]", re.MULTILINE)
_TAGS = {"bold": "b", "italic": "i", "strike": "s"}


@dataclass(frozen=True)
class Dialect:
    write: Callable[[Block], str]
    limit: int
    size: Callable[[str], int]
    max_entities: int | None = None


def disable_mentions(text: str) -> str:
    """Breaks up the mentions in plain text, where they cannot be formatted as code."""
    return re.sub(r"(?<![A-Za-z0-9])@(?=\w)", f"@{ZWSP}", _PING.sub(rf"\1{ZWSP}", text))


def _mentions_as_code(runs: Sequence[Run]) -> Iterator[Run]:
    for run in runs:
        if run.code or run.link or run.mention is not None or "@" not in run.text:
            yield run
        else:
            pieces = enumerate(_MENTION.split(run.text))
            yield from (replace(run, text=piece, code=bool(index % 2)) for index, piece in pieces if piece)


def _telegram(block: Block) -> str:
    if block.language is not None:
        language = f' class="language-{block.language}"' if block.language else ""
        return f"<pre><code{language}>{html.escape(block.text, quote=False)}</code></pre>"
    written = []
    for run in _mentions_as_code(block.runs):
        text = html.escape(run.text, quote=False)
        if run.mention:  # A user name needs no link.
            text = f'<a href="tg://user?id={html.escape(run.mention)}">{text}</a>'
        if run.link:
            text = f'<a href="{html.escape(run.link)}">{text}</a>'
        if run.code and not run.link:  # Telegram allows no other style around code.
            text = f"<code>{text}</code>"
        else:
            for tag in (_TAGS[style] for style in sorted(run.styles)):
                text = f"<{tag}>{text}</{tag}>"
        written.append(text)
    return f"<blockquote>{''.join(written)}</blockquote>" if block.quoted else "".join(written)


def _markdown(block: Block, link: Callable[[Run], str]) -> str:
    if block.language is not None:
        code = re.sub("`(?=``)", f"`{ZWSP}", block.text)
        return _PING.sub(rf"\1{ZWSP}", f"```{block.language}\n{code}\n```")
    text, was_marked = "", False
    runs = list(_mentions_as_code(block.runs))
    for run, following in zip(runs, [*runs[1:], Run(" ")], strict=True):
        is_marked = bool(run.styles or run.code or run.link)
        body = link(run) if run.link else _code(run.text) if run.code else _escaped(run.text)
        if run.mention:  # No text holds a NUL, so it marks the mentions that must not be broken up.
            body = f"\0{run.mention}>"
        elif not run.code:
            body = _styled(body, run.styles, crowded=bool(text[-1:].strip() or following.text[0].strip()))
        text += (ZWSP if is_marked and (was_marked or text.endswith("!")) and text[-1].strip() else "") + body
        was_marked = is_marked
    text = _PING.sub(rf"\1{ZWSP}", text.strip(" \t\n")).replace("\0", "<@")
    return re.sub("(?m)^", "> ", text) if block.quoted else text


def _escaped(text: str) -> str:
    return _SPECIAL.sub(lambda found: f"{found[0][:-1]}\\{found[0][-1]}", text)


def _code(text: str) -> str:
    return f"`` {re.sub('`(?=`)', f'`{ZWSP}', text)} ``" if "`" in text else f"`{text}`"


def _styled(text: str, styles: frozenset[str], crowded: bool) -> str:
    """Adds emphasis. A marker must touch its text, and needs padding between punctuation and a word."""
    if not (core := text.strip()):
        return text
    before, _, after = text.partition(core)
    for marker in filter(
        None, ("~~" * ("strike" in styles), "*" * (2 * ("bold" in styles) + ("italic" in styles)))
    ):
        padding = ZWSP * (crowded and not (core[0].isalnum() and core[-1].isalnum()))
        core = f"{marker}{padding}{core}{padding}{marker}"
    return before + core + after


def _discord_link(run: Run) -> str:
    """The angle brackets turn the link's preview off."""
    return f"<{_url(run)}>" if run.text == run.link else f"[{_escaped(run.text)}](<{_url(run)}>)"


def _slack_link(run: Run) -> str:
    return f"[{_escaped(run.text)}]({_url(run)})"


def _url(run: Run) -> str:
    return quote(run.link or "", safe="%/:?#[]@!$&'*+,;=")


def _utf16_units(text: str) -> int:
    return len(text.encode("utf-16-le")) // 2


TELEGRAM = Dialect(_telegram, 4096, _utf16_units, max_entities=100)
DISCORD = Dialect(lambda block: _markdown(block, _discord_link), 2000, _utf16_units)
# Slack's streams overflow well below the documented limit of 12,000, whose unit is not documented.
SLACK = Dialect(lambda block: _markdown(block, _slack_link), 9000, lambda text: len(text.encode()))
