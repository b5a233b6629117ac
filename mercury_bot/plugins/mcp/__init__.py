"""Offers the tools of MCP servers. Start with `servers.py`, then read `shared.py` and `personal.py`."""

from mercury_bot.plugins.mcp.servers import McpServers
