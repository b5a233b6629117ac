"""Converts a platform's quotes and code to Markdown. Mercury never takes them as the sender's request."""

import re
from collections.abc import Iterable, Sequence

from mercury_bot.channel import fenced_code, one_line, paragraphs

MAX_NAME_CHARS = 40
_NOT_IN_A_NAME = re.compile(r"[:`*<>\[\]@#\"“”\\]")
_CODE = re.compile(r"```(.+?)```(?!`)", re.DOTALL)
# A code block belongs to the line on which it opens.
_LINE = re.compile(rf"^(?:{_CODE.pattern}|[^\n])*", re.DOTALL | re.MULTILINE)
_ASK = re.compile(r"/ask\s+", re.IGNORECASE)
_LANGUAGE = re.compile(r"([\w+#.-]+)\n(?=\s*\S)")


def quoted(text: str) -> str:
    return "\n".join(f"> {line}" if line else ">" for line in text.strip("\n").splitlines())


def with_code(before: str, code: str) -> str:
    """Appends inline code, or a fenced block if inline code would not parse correctly."""
    if _fits_in_a_span(code, before[-1:], before.count("`")):
        return f"{before}`{code}`"
    return paragraphs(before, fenced_code(code)) + "\n"


def _fits_in_a_span(code: str, before: str, earlier_backticks: int) -> bool:
    return not (re.search("[`\r\n]", code) or before.endswith(("\\", "`")) or earlier_backticks % 2)


def as_markdown(text: str, names_languages: bool = False) -> str:
    """Converts Slack's or Discord's markup to Markdown.

    In that markup, `>` quotes one line, `>>>` quotes all the rest, and a fence needs no line of its own.
    """
    # The text after /ask counts as the start of a line.
    command = asking[0] if (asking := _ASK.match(text)) else ""
    text = text.removeprefix(command)
    lines: list[str] = []
    follows_quote = False
    for found in _LINE.finditer(text):
        line = found[0]
        if is_rest := line.startswith(">>>"):
            line = ">" + text[found.start() + 3 :]
        if is_quote := line.startswith(">"):
            lines.append(quoted(_normalize_fences(line[1:].removeprefix(" "), names_languages)) or ">")
        else:
            lines += [""] * bool(follows_quote and line) + [_normalize_fences(line, names_languages)]
        if is_rest:
            break
        follows_quote = is_quote
    return command + "\n".join(lines)


def _normalize_fences(text: str, names_languages: bool) -> str:
    first, *pieces = _CODE.split(text)
    marked, backticks, has_a_block = [first], first.count("`"), False
    for code, after in zip(pieces[::2], pieces[1::2], strict=True):
        if names_languages and (language := _LANGUAGE.match(code)):
            block = fenced_code(code[language.end() :], language[1])
        else:
            block = "" if _fits_in_a_span(code, marked[-1], backticks) else fenced_code(code)
        if block:
            marked[-1], has_a_block = marked[-1].rstrip() + "\n\n", True
        marked.append((f"{block}\n" if block else f"`{code}`") + after)
        backticks += marked[-1].count("`")
    whole = "".join(marked).removesuffix("\n")
    return whole.lstrip() if has_a_block else whole


def table(rows: Sequence[Sequence[str]], has_header: bool = True) -> str:
    """Writes a Markdown table. One that has no header gets an empty one, since Markdown needs it."""
    if not (cells := [[one_line(cell).replace("|", r"\|") for cell in row] for row in rows]):
        return ""
    width, header = max(map(len, cells)), cells.pop(0) if has_header else []
    padded = ([*row, *[""] * (width - len(row))] for row in (header, ["---"] * width, *cells))
    return "\n".join(f"| {' | '.join(row)} |" for row in padded)


def poll(question: str, answers: Iterable[str]) -> str:
    return quoted("\n".join((f"Poll: {question}", *(f"- {answer}" for answer in answers))))


def plain_name(name: str) -> str:
    """Shortens a name that goes into typed text, and drops what could make it a request or markup."""
    return one_line(_NOT_IN_A_NAME.sub(" ", name))[:MAX_NAME_CHARS].strip() or "?"
