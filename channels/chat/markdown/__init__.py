"""One parse of Markdown, split to fit and rendered per platform."""

from .dialects import DISCORD, SLACK, TELEGRAM, Dialect
from .splitting import Part, render

__all__ = ["DISCORD", "SLACK", "TELEGRAM", "Dialect", "Part", "render"]
