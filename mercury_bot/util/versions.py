"""Version tags, with which a write can refuse to overwrite what its writer has not seen."""

import hashlib
from collections.abc import Collection

ABSENT, ANY = "", "*"
Expected = Collection[str] | None
"""The versions that a write may replace, which may be `ABSENT` or `ANY`. None accepts whatever is there."""


class Stale(Exception):
    """The data has changed since its writer read it."""


def version_of(content: str) -> str:
    return hashlib.sha256(content.encode(errors="surrogatepass")).hexdigest()[:20]


def require(expected: Expected, content: str | None) -> None:
    if expected is not None and not {*expected} & (
        {ABSENT} if content is None else {ANY, version_of(content)}
    ):
        raise Stale
