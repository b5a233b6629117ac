"""The built-in tools, written against the plugin API."""
