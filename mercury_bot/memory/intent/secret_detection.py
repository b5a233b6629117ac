"""Detects text that looks like an API key, a token or a password."""

import math
import re
from collections import Counter
from itertools import pairwise

from mercury_bot.memory.word_lists import unaccented

_KNOWN_SHAPES = re.compile(
    r"""(?<![\w-])(?:
        (?:sk|gsk|xai|pplx)[-_](?=[\w-]{0,60}[\dA-Z])[\w-]{16} | [sr]k_(?:live|test)_\w{10} | whsec_\w{16}
      | gh[pousr]_\w{20} | github_pat_\w{20} | glpat-[\w-]{16} | (?:hf|npm|r8|dop_v1|shpat)_[A-Za-z\d]{24}
      | pypi-AgE[\w-]{20} | (?:xox[a-z]|xapp)-\d[\w-]{8} | (?:AKIA|ASIA)[A-Z\d]{16} | AIza[\w-]{30}
      | ya29\.[\w-]{20} | SG\.[\w-]{16,40}\.[\w-]{16} | \d{8,10}:[\w-]{35} | eyJ[\w-]{8,400}\.[\w-]{8}
      | (?i:bearer)\ (?=\S{0,40}\d)[\w.~+/-]{16}
    )
    | -----BEGIN\ [A-Z\ ]{0,30}PRIVATE\ KEY
    | ://[^\s/:@]{0,100}:(?![$<{*])[^\s/@]{1,200}@
    | [?&](?i:(?:api|access|auth)?_?(?:key|token|secret))=[\w-]{16}
    | hooks\.slack\.com/services/\w+/ | discord(?:app)?\.com/api/webhooks/\d+/""",
    re.VERBOSE,
)
_PASSWORD = (
    r"pass(?:word|wd|phrase|code|wort)|pwd|pw|kennwort|parola d'ordine|mot de passe|mdp|contrasena|senha"
    r"|palavra[- ]passe|clave(?= (?:del? |es ))"
)
_KEY = (
    r"(?:api|access|secret|private|license)[ _-]?(?:key|token|schlue?ssel)|secret|token"
    r"|chiave api|cle (?:d')?api|(?:clave|chave) (?:de |da )?api"
)
_PIN = r"pin(?:[ -](?:code|number))?|geheimzahl|cvv|cvc"
_LINK = r" ?[:=] ?| (?:is|was|e|ist|lautet|est|c'est|es|era)(?: now| jetzt| ahora| agora| ora)?:? | to "
_NAMED = re.compile(
    rf"(?:(?P<password>{_PASSWORD})|(?<![a-z])(?:(?P<key>{_KEY})|(?P<pin>{_PIN})))"
    r"(?: (?:for|to|of|on|at|per|d[aeiou]\w{0,3}|fue?r|vom|zum|pour|para|wi-?fi|wlan)\b"
    r"(?: [^\s:=]{1,40}){0,4}?)?"
    rf"""["']?(?:{_LINK}| (?=\S{{0,30}}\d))(?P<value>\S{{1,200}})(?=(?P<more> \w[^.,;]{{0,80}})?)""",
    re.IGNORECASE,
)
# These words describe a password without revealing it, as in "my password is weak".
_DESCRIPTION = re.compile(
    r"\w+(?:ed|ing)|long|short|weak|strong|secret|secure|safe|wrong|invalid|private|same|different|unknown|empty"
    r"|optional|mandatory|easy|hard|none|there|here|scadut[ao]|segret[ao]|sicur[ao]|lung[ao]|debole|sbagliata"
    r"|abgelaufen|geheim|sicher|falsch|lang|schwach|expiree?|faible|fort|incorrect[ao]?|secret[ao]|segur[ao]"
    r"|larga|debil|fuerte|caducada|forte|fraca|longa|errada|expirada|obligatoire|obligatoria|obbligatoria"
    r"|1password|keepass\w*|bitwarden|lastpass|[$<{*].*|\d+(?:-\w+|\+)",
    re.IGNORECASE,
)
_ADDRESS = re.compile(r"\b(?:https?://|www\.)\S*|\b(?:ssh-\w{1,10} |sha\d{1,3}[-:])\S+", re.IGNORECASE)
_TOKEN = re.compile(r"[A-Za-z\d+/_-]{24,}")


def looks_secret(text: str) -> bool:
    text = " ".join(unaccented(text).split())
    return bool(
        _KNOWN_SHAPES.search(text)
        or any(map(_gives_value, _NAMED.finditer(text)))
        or any(map(_is_random, _TOKEN.findall(_ADDRESS.sub(" ", text))))
    )


def _gives_value(named: re.Match[str]) -> bool:
    quoted = named["value"][0] in "\"'`“„«"
    value = named["value"].strip("\"'`“”„«».,;()")
    if named["pin"]:
        return value.isdigit() and 3 <= len(value) <= 8
    if len(value) < 4 or _DESCRIPTION.fullmatch(value) or "://" in value:
        return False
    unwordlike = bool(re.search(r"[\d!@#$%^&*]|[a-z][A-Z]", value))
    if named["key"]:
        return unwordlike and len(value) >= 8
    more = (named["more"] or "").split()
    # A passphrase has no short words, where a remark has "in", "on" or "the".
    is_passphrase = value.count("-") > 1 or (len(more) > 2 and all(len(word) > 3 for word in more))
    return unwordlike or quoted or not more or is_passphrase


def _is_random(token: str) -> bool:
    """Random text keeps switching between capitals, small letters and digits; names and hashes do not."""
    kinds = ["9" if one.isdigit() else "A" if one.isupper() else "a" for one in token if one.isalnum()]
    if len(set(kinds)) < 3:
        return False
    switches = sum(left != right and left + right != "Aa" for left, right in pairwise(kinds))
    shares = [count / len(token) for count in Counter(token).values()]
    return switches > 0.3 * len(token) and -sum(share * math.log2(share) for share in shares) > 3.8
