"""Tells a person something while they are away, as a reminder that is due at once."""

from mercury_bot.people import People
from mercury_bot.people.rows import Person
from mercury_bot.reminders import rows
from mercury_bot.reminders.rows import Reminder
from mercury_bot.store import Database
from mercury_bot.util import clock


class Notifier:
    """A `message` is a catalog's source string, which each reader gets in their own language."""

    def __init__(self, database: Database, people: People) -> None:
        self._database = database
        self._people = people

    async def tell(self, account: str, message: str, **values: object) -> None:
        if person := await self._people.find(account):
            await self._send(person, account, message, values)

    async def tell_admins(self, message: str, **values: object) -> None:
        """A chat app is preferred to the web app, which an admin may not have open."""
        for person in await self._people.admins():
            in_a_chat = (
                each for each in person.accounts if each.partition(":")[0] in self._people.standing_checks
            )
            await self._send(person, next(in_a_chat, person.accounts[0]), message, values)

    async def _send(self, person: Person, account: str, message: str, values: dict[str, object]) -> None:
        reader = self._people.caller_for(person)
        notice = Reminder(
            space=person.space.key,
            set_by=account,
            account=account,
            channel=rows.private_channel_of(account, self._people.settings.auth),
            conversation_id=None,
            address="",
            text=reader.say(message, **values).strip(),
            is_prompt=False,
            language=reader.catalog.language,
            due_at=clock.now(),
            time_zone=reader.time_zone,
            cron=None,
            is_notice=True,
        )
        await self._database.write(rows.add, notice)
