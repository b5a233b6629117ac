from tests.channels.chat.conftest import app, chat, connect, open_fake, platform  # noqa: F401 - fixtures
