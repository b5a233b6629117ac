"""Code that all chat platforms share. Start with `runtime.py`. A new adapter implements `platform.py`."""
