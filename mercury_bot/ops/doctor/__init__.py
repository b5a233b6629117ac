"""The checks of `mercury doctor`, and the `Finding` that each reports. Start with `runner.py`."""

from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass
from typing import Literal

from mercury_bot.settings import Section, Settings


@dataclass(frozen=True)
class Finding:
    level: Literal["ok", "warn", "fail"]
    text: str
    fix: str = ""


ChannelCheck = Callable[[Section, Settings], AsyncIterator[Finding]]
"""A channel's check gets its settings, changes nothing, and may raise `ConfigError` or `ChannelOff`."""


def ok(text: str) -> Finding:
    return Finding("ok", text)


def warn(text: str, fix: str) -> Finding:
    """Reports a problem with which Mercury still runs, but not as well as it could."""
    return Finding("warn", text, fix)


def fail(text: str, fix: str) -> Finding:
    return Finding("fail", text, fix)
