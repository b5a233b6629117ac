"""People's logins to other services, for plugins that act as the person."""

from mercury_bot.logins.oauth import OAuth
from mercury_bot.logins.service import CALLBACK_PATH, LoginFailed, Logins, without_login_urls
from mercury_bot.logins.settings import LoginSettings

__all__ = ["CALLBACK_PATH", "LoginFailed", "LoginSettings", "Logins", "OAuth", "without_login_urls"]
