"""Files for operators, installed as `mercury_bot.templates`."""
