"""The built-in channels, installed as `mercury_bot.channels`. A channel only translates."""
