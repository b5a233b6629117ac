"""Taking the operator's secrets out of text, as a last line of defence."""

import re
from collections.abc import Iterator, Mapping
from urllib.parse import quote

from pydantic import BaseModel, SecretStr

from mercury_bot.settings.config import Section
from mercury_bot.settings.schema import Settings

MASK = "[secret]"
# A shorter one would blank ordinary words and numbers.
SHORTEST_SECRET = 8
_SECRET_NAME = re.compile(r"(token|secret|key|password|authorization)$", re.I)
# Messages that explain an address write PASSWORD in its place.
_IN_AN_ADDRESS = re.compile(
    r"(://[^\s/:@]*:)(?!PASSWORD@)[^\s/]+(?=@)|([?&](?:\w*password|\w*token|\w*key)=)[^\s&'\"]+"
)


class Mask:
    def __init__(self, config: Section, settings: Settings | None) -> None:
        """Channels and plugins read their own settings, so theirs are known by their names."""
        found = {each.strip() for source in (config.environ, config.values, settings) for each in _in(source)}
        forms = {form for each in found if len(each) >= SHORTEST_SECRET for form in (each, quote(each, ""))}
        self._secrets = sorted(forms, key=len, reverse=True)

    def __call__(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, MASK)
        return _IN_AN_ADDRESS.sub(rf"\1\2{MASK}", text) if "://" in text else text


def _in(value: object, name: object = "") -> Iterator[str]:
    match value:
        case SecretStr():
            yield value.get_secret_value()
        case str() if _SECRET_NAME.search(str(name)):
            yield value
        case BaseModel():
            yield from _in(dict(value))
        case Mapping():
            for key, inner in value.items():
                yield from (*_in(key), *_in(inner, key))
        case list():
            for inner in value:
                yield from _in(inner, name)
