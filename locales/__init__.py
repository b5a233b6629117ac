"""Babel catalogs, installed as `mercury_bot.locales`."""
