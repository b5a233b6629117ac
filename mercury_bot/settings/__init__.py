"""The settings: `schema.py` declares those of the core, and `config.py` reads them from files."""
