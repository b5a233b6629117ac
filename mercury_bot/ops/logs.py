"""Writes the server's log as text or JSON lines, without secrets or anything that people wrote.

Mercury's own messages are safe to log. An exception or a library may quote anything, so only its
type, location and fixed text are logged.
"""

import json
import logging
import os
import re
import sys
import threading
import traceback
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from urllib.parse import quote

from pydantic import BaseModel, SecretStr

from mercury_bot.i18n import UserError
from mercury_bot.models import ModelError
from mercury_bot.settings import Section, Settings
from mercury_bot.settings.schema import LogSettings
from mercury_bot.util import clock
from mercury_bot.util.rate_limit import RateLimit

log = logging.getLogger(__name__)

OWN_PACKAGE = "mercury_bot"
MOST_CAUSES = 10
REPEATS_A_MINUTE = 3
MASK = "[secret]"
# Masking shorter values would also hide ordinary words and numbers.
SHORTEST_SECRET = 8
_SECRET_NAME = re.compile(r"(token|secret|key|password|authorization)$", re.I)
# Matches secrets in URLs, except the placeholder PASSWORD that Mercury's help messages use.
_IN_AN_ADDRESS = re.compile(
    r"(://[^\s/:@]*:)(?!PASSWORD@)[^\s/]+(?=@)|([?&](?:\w*password|\w*token|\w*key)=)[^\s&'\"]+"
)


class SecretMask:
    def __init__(self, config: Section, settings: Settings | None) -> None:
        """Collects the secrets to mask. Those of channels and plugins are recognized by their key names."""
        found = {each.strip() for each in _secrets_in([config.environ, config.values, settings])}
        forms = {form for each in found if len(each) >= SHORTEST_SECRET for form in (each, quote(each, ""))}
        self._secrets = sorted(forms, key=len, reverse=True)

    def __call__(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, MASK)
        return _IN_AN_ADDRESS.sub(rf"\1\2{MASK}", text) if "://" in text else text


def _secrets_in(value: object, name: object = "") -> Iterator[str]:
    match value:
        case SecretStr():
            yield value.get_secret_value()
        case str() if _SECRET_NAME.search(str(name)):
            yield value
        case BaseModel():
            yield from _secrets_in(dict(value))
        case Mapping():
            for key, inner in value.items():
                yield from (*_secrets_in(key), *_secrets_in(inner, key))
        case list():
            for inner in value:
                yield from _secrets_in(inner, name)


def start_logging(settings: LogSettings, mask: SecretMask) -> None:
    handler, level = logging.StreamHandler(), logging.getLevelNamesMapping()[settings.level.upper()]
    handler.setFormatter(formatter := Formatter(settings, mask))
    handler.setLevel(level)
    handler.addFilter(RepeatFilter(formatter))
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.getLogger(OWN_PACKAGE).setLevel(level)
    # Python would otherwise print these directly, with their unredacted messages.
    logging.captureWarnings(True)
    sys.excepthook = lambda _kind, error, _stack: log.critical("Mercury failed", exc_info=error)
    threading.excepthook = lambda failed: log.error("A thread failed", exc_info=failed.exc_value)
    sys.unraisablehook = lambda failed: log.warning("A clean-up failed", exc_info=failed.exc_value)


class Formatter(logging.Formatter):
    def __init__(self, settings: LogSettings, mask: SecretMask) -> None:
        super().__init__()
        self._settings = settings
        self._mask = mask

    def format(self, record: logging.LogRecord) -> str:
        message = self._mask(self.message(record))
        fields: Mapping[str, object] = getattr(record, "fields", {}) if _is_own(record.name) else {}
        error = record.exc_info and record.exc_info[1]
        trace = {"traceback": self._mask(self._trace(error))} if error else {}
        if self._settings.format == "json":
            time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
            head = {"time": time, "level": record.levelname.lower(), "logger": record.name}
            return json.dumps({**head, "message": message, **fields, **trace}, default=str)
        time = self.formatTime(record, "%Y-%m-%d %H:%M:%S")
        pairs = (f"{name}={value}" for name, value in fields.items() if value is not None)
        line = " ".join((time, record.levelname, *message.splitlines(), *pairs))
        return "\n".join((line, *trace.values()))

    def message(self, record: logging.LogRecord) -> str:
        if _is_own(record.name) or self._settings.sensitive:
            if not (isinstance(record.args, tuple) and record.args):
                return record.getMessage()
            return str(record.msg) % tuple(
                self._describe(each) if isinstance(each, BaseException) else each for each in record.args
            )
        # With no arguments, the values may be in the message already.
        words = record.msg if record.args and isinstance(record.msg, str) else "(words withheld)"
        return f"{record.name} at {record.filename}:{record.lineno}: {words}"

    def _describe(self, error: BaseException) -> str:
        kind = type(error)
        if self._settings.sensitive:
            return f"{kind.__name__}: {error}"
        if isinstance(error, ModelError):
            return error.fault.name.lower()
        if _is_own(kind.__module__) and not isinstance(error, UserError):
            return str(error).partition("\n")[0]  # a database quotes the row on the lines below
        if isinstance(error, OSError) and isinstance(error.errno, int) and error.errno > 0:
            is_the_systems = error.strerror == os.strerror(error.errno)
            return f"{kind.__name__} ({error.strerror if is_the_systems else error.errno})"
        return kind.__name__

    def _trace(self, first: BaseException) -> str:
        chain, parts = [first], []
        for error in chain:
            kind, said = type(error).__name__, self._describe(error)
            heading = said if said.startswith(kind) else f"{kind}: {said}"
            parts.append("\n".join((heading, "".join(traceback.format_tb(error.__traceback__)))).rstrip())
            cause = error.__cause__ or (None if error.__suppress_context__ else error.__context__)
            inner = error.exceptions if isinstance(error, BaseExceptionGroup) else ()
            chain += [each for each in (*inner, cause) if each and each not in chain]
            del chain[MOST_CAUSES:]
        return "\nCaused by ".join(parts)


class RepeatFilter(logging.Filter):
    """Limits repeats of a warning, which an outage would otherwise log for every poll and every turn."""

    def __init__(self, formatter: Formatter) -> None:
        super().__init__()
        self._formatter = formatter
        self._rate = RateLimit(REPEATS_A_MINUTE, clock.MINUTE)
        self._lock = threading.RLock()

    def filter(self, record: logging.LogRecord) -> bool:
        if record.levelno < logging.WARNING:
            return True
        line = f"{self._formatter.message(record)} {record.exc_info and record.exc_info[0]}"
        with self._lock:
            if is_allowed := not self._rate.seconds_to_wait(line):
                self._rate.count(line)
        return is_allowed


def _is_own(name: str) -> bool:
    return name.partition(".")[0] == OWN_PACKAGE
