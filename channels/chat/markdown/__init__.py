"""Parses Markdown, splits it to fit a platform's limits, and renders it in that platform's markup."""

from .dialects import DISCORD, SLACK, TELEGRAM, Dialect
from .permitted import Permitted
from .splitting import Part, render
