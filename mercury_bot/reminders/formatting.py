"""Formats reminders and their schedules as plain text for people. This is blocking code."""

import re
from datetime import datetime
from zoneinfo import ZoneInfo

from babel.dates import format_date, format_time
from babel.lists import format_list

from mercury_bot.i18n import Catalog
from mercury_bot.reminders.rows import WEB, Reminder
from mercury_bot.reminders.schedule import Schedule
from mercury_bot.util import clock

LATE_AFTER = 2 * clock.MINUTE


def when(schedule: Schedule, catalog: Catalog) -> str:
    time = _due_time(schedule, catalog)
    if not schedule.cron:
        return time
    return catalog.say("{repeats}, next on {time}", repeats=_repeats(schedule.cron, catalog), time=time)


def summary(reminder: Reminder, catalog: Catalog, here: str, is_author: bool) -> str:
    """Describes a reminder in one line, which names its channel unless that is `here`."""
    place = "" if reminder.channel == here or is_author else f" → {channel_name(reminder.channel)}"
    return (
        f"{when(reminder.schedule, catalog)}{parties(reminder, catalog, is_author)}{place}: {reminder.text}"
    )


def parties(reminder: Reminder, catalog: Catalog, is_author: bool) -> str:
    """Names the recipient to the author of a reminder for others, and the author to anyone else."""
    if not reminder.author:
        return ""
    return (
        f" → {reminder.recipient}"
        if is_author
        else ", " + catalog.say("set by {name}", name=reminder.author_name)
    )


def channel_name(channel: str) -> str:
    return "Web" if channel == WEB else channel.title()


def announcement(reminder: Reminder, catalog: Catalog, speaker: str | None) -> str:
    if reminder.is_notice:
        return reminder.text
    if reminder.is_prompt:
        said = catalog.say("Scheduled prompt: {text}", text=reminder.text)
    elif reminder.is_for_a_colleague:
        said = catalog.say("Reminder from {name}: {text}", name=reminder.author_name, text=reminder.text)
        speaker = speaker and f"@{speaker}"
    else:
        said = catalog.say("Reminder: {text}", text=reminder.text)
    lines = [f"⏰ {speaker} · {said}" if speaker else f"⏰ {said}"]
    if reminder.is_for_a_colleague and reminder.cron:
        lines.append(catalog.say("To stop it, send /reminders cancel {id}", id=str(reminder.id)))
    if clock.now() - reminder.due_at > LATE_AFTER:
        lines.append(
            catalog.say("This is late. It was due on {time}.", time=_due_time(reminder.schedule, catalog))
        )
    return "\n\n".join(lines)


def _due_time(schedule: Schedule, catalog: Catalog) -> str:
    """Formats the due time with its UTC offset, which tells apart an hour that occurs twice."""
    local = datetime.fromtimestamp(schedule.due_at // clock.SECOND, ZoneInfo(schedule.time_zone))
    day, time = format_date(local, "full", catalog.locale), format_time(local, "short", locale=catalog.locale)
    offset = f", {local.isoformat()[-6:]}" if schedule.time_zone != "UTC" else ""
    return f"{day}, {time} ({schedule.time_zone}{offset})"


def _repeats(cron: str, catalog: Catalog) -> str:
    match cron.split():
        case [minute, "*", "*", "*", "*"] if minute.isdigit():
            return catalog.say("every hour")
        case [minute, hour, *_] if not (minute + hour).isdigit():
            pass
        case [_, _, "*", "*", "*"]:
            return catalog.say("every day")
        case [_, _, "*", "*", "1-5"]:
            return catalog.say("every weekday")
        case [_, _, day, "*", "*"] if day.isdigit():
            return catalog.say("every month")
        case [_, _, "*", "*", days] if re.fullmatch("[0-7](,[0-7])*", days):
            names = [catalog.locale.days["format"]["wide"][(int(day) - 1) % 7] for day in days.split(",")]
            return catalog.say("every week ({days})", days=format_list(names, locale=catalog.locale))
    return f"cron {cron}"
