"""Removes quoted, pasted and forwarded text from a message, leaving what the person wrote themselves."""

import re

_FENCE = re.compile(r"\s*(`{3,}(?=[^`]*$)|~{3,})")
_FORWARDED = re.compile(
    r"[-_=\s]*(?:begin forwarded message|forwarded (?:message|from)|original message"
    r"|(?:inizio )?messaggio (?:inoltrato|originale)"
    r"|(?:anfang der )?weitergeleiteten? nachricht|urspr\S+ nachricht"
    r"|(?:d\S+but du )?message (?:transf\S+|d.origine|r\S+exp\S+)"
    r"|(?:inicio del )?mensaje (?:reenviado|original)"
    r"|(?:in\S+cio da )?mensagem (?:encaminhada|reencaminhada|original))\b"
    r"|(?:fwd?|wg|tr|rv|enc):"
    r"|(?:on|il|am|le|el|em) \D*\d(?=.*:\s*$).*(?:wrote|ha scritto|schrieb.*|a \S+crit ?|escribi\S+|escreveu)"
    r":\s*$",
    re.IGNORECASE,
)
_SENDER = re.compile(r"\s*(?:from|da|von|de) ?:", re.IGNORECASE)
_HEADER = re.compile(
    r"\s*(?:to|cc|sent|date|subject|a|à|data|inviato|oggetto|an|datum|gesendet|betreff|envoyé|objet|para|fecha"
    r"|enviad[oa]|asunto|assunto) ?:",
    re.IGNORECASE,
)
_LONGEST_HEADER = 160

_OPENING = re.compile(r"""`+|[“„«»「『]|(?<!\d)"|(?<![^\s(:])['‘](?=\w)""")
_SINGLE = re.compile(r"(?<=\S)['’](?!\w)")
_CLOSING = {
    '"': re.compile('["”]'),
    "“": re.compile('[”"]'),
    "„": re.compile('[“”"]'),
    "«": re.compile("»"),
    "»": re.compile("«"),
    "「": re.compile("」"),
    "『": re.compile("』"),
    "`": re.compile("`+"),
    "'": _SINGLE,
    "‘": _SINGLE,
}
# Replaces a removed passage, so that the words around it do not join into a phrase.
GAP = "…"


def unquoted_text(message: str) -> str:
    """Returns the message without block quotes, code, quoted passages and forwarded mail."""
    return _without_passages("\n".join(_unquoted_lines(message.splitlines()))).strip()


def _unquoted_lines(lines: list[str]) -> list[str]:
    own: list[str] = []
    fence = ""
    for line, following in zip(lines, [*lines[1:], ""], strict=False):
        start = line.lstrip()
        if fence:
            if start.startswith(fence) and not start.rstrip().strip(fence[0]):
                fence = ""
        elif opened := _FENCE.match(start):
            fence = opened[1]
        elif start.startswith(">>> ") or _starts_forwarded_mail(start, following):
            break
        elif not start.startswith((">", "&gt;")):
            own.append(line)
    return own


def _starts_forwarded_mail(line: str, following: str) -> bool:
    return bool(
        _FORWARDED.match(line[:_LONGEST_HEADER]) or (_SENDER.match(line) and _HEADER.match(following))
    )


def _without_passages(text: str) -> str:
    kept: list[str] = []
    never_closed: set[str] = set()
    kept_to = at = 0
    while opening := _OPENING.search(text, at):
        mark, at = opening[0][0], opening.end()
        if mark not in never_closed and (closing := _CLOSING[mark].search(text, at)):
            kept += text[kept_to : opening.start()], GAP
            kept_to = at = closing.end()
        elif opening[0].startswith("```"):
            return "".join(kept) + text[kept_to : opening.start()]
        else:
            never_closed.add(mark)
    return "".join(kept) + text[kept_to:]
