"""Running and operating a server: logs, health, metrics, backups and `doctor`. Start with `server.py`."""
