"""Who someone is: their accounts, whether they are admitted, and what a turn of theirs may read."""

from mercury_bot.people.admission import Directory, Member, People, Standing
from mercury_bot.people.caller import Audience, Caller, Client, InvalidSetting, Room
from mercury_bot.people.identity import IdentityChanged, NotAdmitted
