"""What a turn may read of the chat apps' rooms, and who is in them. Start with `api.py`."""

from mercury_bot.rooms.api import Rooms
from mercury_bot.rooms.contract import Chat, ChatRoom, ChatTurn, Excerpt, Mention, RoomMessage, Span
from mercury_bot.rooms.recipients import Recipient, Recipients
