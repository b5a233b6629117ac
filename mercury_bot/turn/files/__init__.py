"""Files in a turn: `receiving.py` reads them, `views.py` shows them, and `for_tools.py` serves tools."""
