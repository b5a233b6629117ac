"""Reading the word lists that are packaged beside this file."""

import tomllib
from importlib.resources import files
from typing import Any

LANGUAGES = ("en", "it", "de", "fr", "es", "pt")


def read(folder: str, name: str) -> dict[str, Any]:
    return tomllib.loads((files(__package__) / folder / f"{name}.toml").read_text("utf-8"))
