"""Reminders and scheduled prompts. Start with `api.py`; `parser.py` parses their times."""

from mercury_bot.reminders.api import Destination, Reminders
from mercury_bot.reminders.rows import Reminder
from mercury_bot.reminders.schedule import Schedule
