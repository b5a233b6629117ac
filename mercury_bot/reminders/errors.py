"""The errors for a reminder time that cannot be used. Each message shows what to write instead."""

from mercury_bot.i18n import N_, UserError
from mercury_bot.util.text import excerpt

LONGEST_QUOTE = 60


def not_a_time(said: str) -> UserError:
    return UserError(
        N_(
            "I cannot read “{when}” as a time. Write one like these: in 20m, 17:30, tomorrow 9:00, "
            "2030-05-17 9:00, daily 9:00, weekdays 9:00, every monday 9:00."
        ),
        when=excerpt(said, LONGEST_QUOTE),
    )


def no_such_time(said: str) -> UserError:
    return UserError(N_("There is no such date or time: “{when}”."), when=excerpt(said, LONGEST_QUOTE))


def no_hour(said: str) -> UserError:
    return UserError(
        N_("“{when}” does not say at what time. Add one, as in: tomorrow 9:00."),
        when=excerpt(said, LONGEST_QUOTE),
    )


def ambiguous(said: str, first: str, second: str) -> UserError:
    return UserError(
        N_("“{when}” could mean {first} or {second}. Write the one that you mean."),
        when=excerpt(said, LONGEST_QUOTE),
        first=first,
        second=second,
    )


def unclear_zone(said: str) -> UserError:
    return UserError(
        N_("I cannot tell which time zone “{zone}” is. Write one like America/Chicago or UTC+2."),
        zone=excerpt(said, LONGEST_QUOTE),
    )


def cannot_repeat() -> UserError:
    return UserError(
        N_(
            "I cannot repeat a reminder that way, or give it a start, an end or exceptions. Write one like "
            "these: daily 9:00, weekdays 9:00, every monday 9:00, monthly 15 9:00. If those words are part "
            "of the text, put a colon before the text."
        )
    )


def time_or_text(said: str) -> UserError:
    return UserError(
        N_(
            "I cannot tell whether “{words}” belongs to the time or to the text. Write the whole time first, "
            "then a colon and the text, as in “tomorrow 9:00: call Ann”."
        ),
        words=excerpt(said, LONGEST_QUOTE),
    )
