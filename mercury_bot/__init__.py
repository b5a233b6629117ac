"""Mercury, a self-hosted assistant for teams."""

__version__ = "0.1.0"
