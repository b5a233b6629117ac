"""Marking what a person did not type, as Markdown quotes and code. Such words ask Mercury for nothing."""

import re

from mercury_bot.text import fenced, paragraphs

_CODE = re.compile(r"```(.+?)```(?!`)", re.DOTALL)
# A code block belongs to the line on which it opens.
_LINE = re.compile(rf"^(?:{_CODE.pattern}|[^\n])*", re.DOTALL | re.MULTILINE)
_ASK = re.compile(r"/ask\s+", re.IGNORECASE)
_LANGUAGE = re.compile(r"([\w+#.-]+)\n(?=\s*\S)")


def quoted(text: str) -> str:
    return "\n".join(f"> {line}" if line else ">" for line in text.strip("\n").splitlines())


def with_code(before: str, code: str) -> str:
    """Appends a span, or a block where a span would not hold."""
    if re.search("[`\r\n]", code) or before.endswith(("\\", "`")) or before.count("`") % 2:
        return paragraphs(before, fenced(code)) + "\n"
    return f"{before}`{code}`"


def as_markdown(text: str, names_languages: bool = False) -> str:
    """From Slack's or Discord's markup.

    There `>` quotes one line, `>>>` quotes all the rest, and a fence needs no line of its own.
    """
    command = asking[0] if (asking := _ASK.match(text)) else ""  # the question starts a line of its own
    text = text.removeprefix(command)
    lines: list[str] = []
    follows_quote = False
    for found in _LINE.finditer(text):
        line = found[0]
        if is_rest := line.startswith(">>>"):
            line = ">" + text[found.start() + 3 :]
        if is_quote := line.startswith(">"):
            lines.append(quoted(_refenced(line[1:].removeprefix(" "), names_languages)) or ">")
        else:
            lines += [""] * bool(follows_quote and line) + [_refenced(line, names_languages)]
        if is_rest:
            break
        follows_quote = is_quote
    return command + "\n".join(lines)


def _refenced(text: str, names_languages: bool) -> str:
    marked, *pieces = _CODE.split(text)
    for code, after in zip(pieces[::2], pieces[1::2], strict=True):
        if names_languages and (language := _LANGUAGE.match(code)):
            marked = paragraphs(marked, fenced(code[language.end() :], language[1])) + "\n"
        else:
            marked = with_code(marked, code)
        marked += after
    return marked.removesuffix("\n")
