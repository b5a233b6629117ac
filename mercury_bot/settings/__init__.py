"""Settings. Start with `schema.py`, which declares those of the core; `config.py` reads them from files."""

from importlib import import_module
from typing import TYPE_CHECKING

from mercury_bot.settings.config import CommaSeparated, ConfigError, Env, Section, Table

__all__ = ["CommaSeparated", "ConfigError", "Credential", "Env", "Section", "Settings", "Table", "Url"]

if TYPE_CHECKING:
    from mercury_bot.settings.fields import Credential, Url
    from mercury_bot.settings.schema import Settings
else:

    def __getattr__(name: str) -> object:
        """Imports the schema on first use, because loading it and Babel would slow down `mercury --help`."""
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.schema"), name)
