"""What Slack, Telegram and Discord share. Start with `runtime.py`; an adapter implements `platform.py`."""
