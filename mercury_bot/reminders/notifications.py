"""Tells a person something while they are away, as a reminder that is due at once."""

from sqlalchemy import Connection

from mercury_bot.people import Caller
from mercury_bot.reminders import rows
from mercury_bot.reminders.rows import Reminder
from mercury_bot.settings import Settings
from mercury_bot.util import clock


def notify(connection: Connection, settings: Settings, reader: Caller, account: str, text: str) -> None:
    to = reader.person.space.key, account, account, rows.private_channel_of(account, settings.auth), None, ""
    rows.add(
        connection, Reminder(*to, text, False, reader.catalog.language, clock.now(), reader.time_zone, None)
    )
