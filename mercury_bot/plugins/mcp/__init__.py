"""Tools from MCP servers. Read `servers.py`, then `shared.py` and `personal.py`."""

from mercury_bot.plugins.mcp.servers import McpServers

__all__ = ["McpServers"]
