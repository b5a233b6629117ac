from mercury_bot.i18n import Catalogs
from mercury_bot.people import rows
from mercury_bot.people.caller import Caller, Client, Instance
from mercury_bot.settings import Settings
from mercury_bot.store import Database


class People:
    def __init__(self, database: Database, catalogs: Catalogs, settings: Settings) -> None:
        self._database = database
        self._instance = Instance(catalogs, settings.language, settings.time_zone)

    async def admit(self, account: str, client: Client) -> Caller:
        """For an account that a channel has authenticated. One not seen before becomes a new person."""
        person = await self._database.read(rows.find, account)
        person = person or await self._database.write(rows.find_or_add, account)
        return Caller(account, person, client, self._instance, self._database)
