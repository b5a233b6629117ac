"""Channels, through which people reach Mercury: HTTP, the terminal, Slack, Telegram and Discord."""
