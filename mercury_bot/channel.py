"""All that a channel may import from the core.

A channel admits a sender with `Mercury.people`, hands an `Origin` and a `Request` to `Mercury.turns`, and
shows the turn's `events`. It reaches a person's data only through a `TurnContext`.
"""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass

from mercury_bot import __version__
from mercury_bot.app import Mercury, open_mercury
from mercury_bot.attachments.flaws import Flaw, Unreadable
from mercury_bot.attachments.types import MOST_FILES, Upload
from mercury_bot.auth.bearer_tokens import Authenticator
from mercury_bot.auth.claims import TokenRefused
from mercury_bot.auth.oauth import GrantRefused, ServiceDown
from mercury_bot.auth.oidc import OidcTokens
from mercury_bot.auth.redaction import redact, without_possible_secrets
from mercury_bot.auth.service_logins import CALLBACK_PATH, LoginFailed
from mercury_bot.auth.sign_ins import Token
from mercury_bot.confirmations import Decision, PendingAction
from mercury_bot.conversations import Entry, Listing
from mercury_bot.conversations.archive import CONVERSATION_KEY
from mercury_bot.i18n import N_, Catalog, Catalogs, UserError, accepted_languages, language_name
from mercury_bot.linking.codes import NotYours, code_in, is_code_or_token
from mercury_bot.memory import Memory
from mercury_bot.memory.access import MemoryOff
from mercury_bot.memory.intent import shortcut_in
from mercury_bot.memory.message_search import StoredMessage
from mercury_bot.memory.overview import Overview
from mercury_bot.memory.pages import Fact
from mercury_bot.memory.records import RECORD_ID, FactRecord, PageRecord, Record, SessionRecord, title_of
from mercury_bot.memory.saving import Conflict, NoSuchRecord
from mercury_bot.models.usage import UsageLine
from mercury_bot.ops.doctor import Finding, fail, ok, warn
from mercury_bot.ops.doctor.auth import check_auth
from mercury_bot.ops.health import Drain
from mercury_bot.ops.server import MAX_BODY_BYTES, ChannelOff, Host
from mercury_bot.people import Caller, Client, InvalidSetting, NotAdmitted, Room, Standing
from mercury_bot.people.admission import DirectoryDown, Stranger
from mercury_bot.plugins import API_VERSION
from mercury_bot.plugins.commands import Command, Commands, without_ask
from mercury_bot.reminders import Reminder, Reminders
from mercury_bot.reminders.rows import claim as claim_reminder
from mercury_bot.settings import CommaSeparated, ConfigError, Credential, Env, Section, Settings, Table, Url
from mercury_bot.settings.config import load as load_config
from mercury_bot.settings.fields import is_account
from mercury_bot.store import Database, Space, StoreError
from mercury_bot.store.disk_folder import DiskFolder
from mercury_bot.store.files import write_atomically
from mercury_bot.store.folder import NoSuchPage
from mercury_bot.store.sealing import Sealer
from mercury_bot.store.tables import chat_cards, chat_events, chat_threads
from mercury_bot.turn import events
from mercury_bot.turn.attachments import EXPLANATIONS, TOO_MANY
from mercury_bot.turn.context import TurnContext
from mercury_bot.turn.errors import TooLong, TooMany, TurnRefused
from mercury_bot.turn.request import Delivery, Message, Opening, Origin, Request, Resume, ScheduledPrompt
from mercury_bot.turn.running import Turn
from mercury_bot.util import clock
from mercury_bot.util.backoff import Backoff
from mercury_bot.util.rate_limit import RateLimit
from mercury_bot.util.text import fenced, flaw, literal, mend, one_line, paragraphs, shorten


@dataclass(frozen=True)
class Question:
    variable: str
    prompt: str
    is_secret: bool = False


@dataclass(frozen=True)
class Setup:
    title: str
    questions: Sequence[Question]
    check: Callable[[Section], Awaitable[str]]
    """Tries the credentials. Returns what it found, or raises `ConfigError`."""


__all__ = [
    "API_VERSION",
    "CALLBACK_PATH",
    "CONVERSATION_KEY",
    "EXPLANATIONS",
    "MAX_BODY_BYTES",
    "MOST_FILES",
    "N_",
    "RECORD_ID",
    "TOO_MANY",
    "Authenticator",
    "Backoff",
    "Caller",
    "Catalog",
    "Catalogs",
    "ChannelOff",
    "Client",
    "CommaSeparated",
    "Command",
    "Commands",
    "ConfigError",
    "Conflict",
    "Credential",
    "Database",
    "Decision",
    "Delivery",
    "DirectoryDown",
    "DiskFolder",
    "Drain",
    "Entry",
    "Env",
    "Fact",
    "FactRecord",
    "Finding",
    "Flaw",
    "GrantRefused",
    "Host",
    "InvalidSetting",
    "Listing",
    "LoginFailed",
    "Memory",
    "MemoryOff",
    "Mercury",
    "Message",
    "NoSuchPage",
    "NoSuchRecord",
    "NotAdmitted",
    "NotYours",
    "OidcTokens",
    "Opening",
    "Origin",
    "Overview",
    "PageRecord",
    "PendingAction",
    "Question",
    "RateLimit",
    "Record",
    "Reminder",
    "Reminders",
    "Request",
    "Resume",
    "Room",
    "ScheduledPrompt",
    "Sealer",
    "Section",
    "ServiceDown",
    "SessionRecord",
    "Settings",
    "Setup",
    "Space",
    "Standing",
    "StoreError",
    "StoredMessage",
    "Stranger",
    "Table",
    "Token",
    "TokenRefused",
    "TooLong",
    "TooMany",
    "Turn",
    "TurnContext",
    "TurnRefused",
    "Unreadable",
    "Upload",
    "Url",
    "UsageLine",
    "UserError",
    "__version__",
    "accepted_languages",
    "chat_cards",
    "chat_events",
    "chat_threads",
    "check_auth",
    "claim_reminder",
    "clock",
    "code_in",
    "events",
    "fail",
    "fenced",
    "flaw",
    "is_account",
    "is_code_or_token",
    "language_name",
    "literal",
    "load_config",
    "mend",
    "ok",
    "one_line",
    "open_mercury",
    "paragraphs",
    "redact",
    "shortcut_in",
    "shorten",
    "title_of",
    "warn",
    "without_ask",
    "without_possible_secrets",
    "write_atomically",
]
