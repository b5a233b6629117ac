"""What admins and the operator can see and do: counts and actions, never anyone's messages or memory."""

from mercury_bot.admin import audit_log, health, people, roles, rooms, usage
from mercury_bot.admin.context import Admin, NotFound
