"""Deals with the reminders that an unlinking has cut off from their account, and tells their owner."""

from sqlalchemy import Connection, update

from mercury_bot.conversations import Archive, Entry
from mercury_bot.people import Audience, People
from mercury_bot.people.rows import Person
from mercury_bot.reminders import rows
from mercury_bot.store.tables import reminders
from mercury_bot.util import clock
from mercury_bot.util.text import escape_markdown, one_line


def settle(connection: Connection, people: People, person: Person) -> None:
    """One that the person set goes to the account that set it. One that the other account set is cancelled,
    since it would act for someone who is no longer them."""
    caller, lines = people.caller_for(person), []
    for each in rows.in_space(connection, person.space):
        text = escape_markdown(one_line(each.text))
        if each.set_by not in person.accounts:
            rows.remove(connection, each)
            lines.append(
                caller.say(
                    "Cancelled, because {account} set it: {text}",
                    account=escape_markdown(each.set_by),
                    text=text,
                )
            )
        elif each.account not in person.accounts:
            channel = rows.private_channel_of(each.set_by, people.settings.auth)
            moved = {"account": each.set_by, "channel": channel, "address": "", "conversation_id": None}
            connection.execute(update(reminders).filter_by(id=each.id).values(moved))
            lines.append(
                caller.say("Now goes to {account}: {text}", account=escape_markdown(each.set_by), text=text)
            )
    if lines and people.settings.records.are_kept:
        notice = "\n- ".join(
            (caller.say("An account was unlinked, so these reminders have changed."), *lines)
        )
        transcript = Archive(Audience(caller), rows.WEB).transcript(rows.OWN_CONVERSATION)
        transcript.add(
            connection, Entry("assistant", notice, clock.now(), delivery=f"unlinked/{clock.now()}")
        )
