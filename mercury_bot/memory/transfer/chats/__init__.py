"""Imports the conversations in an export from ChatGPT or Claude."""

from mercury_bot.memory.transfer.chats.files import is_chat_export
from mercury_bot.memory.transfer.chats.importing import ChatReport, import_chats
