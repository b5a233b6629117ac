"""The only module of the core that a channel may import. Every name in it is part of that API.

A channel admits a sender with `Mercury.people`, hands an `Origin` and a `Request` to `Mercury.turns`, and
shows the turn's `events`. It reaches a person's data only through a `TurnContext`.
"""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass

from mercury_bot import __version__, admin
from mercury_bot.app import Mercury, open_mercury
from mercury_bot.attachments.errors import FileProblem, UnreadableFile
from mercury_bot.attachments.spool import CHUNK_BYTES, new_spool, read_start, spool_of, spooled
from mercury_bot.attachments.types import MOST_FILES, MadeFile, Upload
from mercury_bot.auth.api_tokens import ApiToken, ApiTokens, Scope
from mercury_bot.auth.bearer_tokens import Authenticator, has_auth_provider
from mercury_bot.auth.oauth import ServiceDown
from mercury_bot.auth.oauth_clients import CALLBACK_PATH, CLIENT_DOCUMENT_PATH
from mercury_bot.auth.oidc import OidcTokens
from mercury_bot.auth.redaction import redact, without_possible_secrets
from mercury_bot.auth.service_logins import LoginFailed
from mercury_bot.auth.sign_ins import TOKEN_DAYS, Token
from mercury_bot.confirmations import Decision, PendingAction
from mercury_bot.conversations import Entry
from mercury_bot.conversations.archive import CONVERSATION_KEY, Listing
from mercury_bot.i18n import N_, Catalog, UserError, accepted_languages
from mercury_bot.i18n.zones import current_zones
from mercury_bot.knowledge.api import Knowledge, NoSuchDocument
from mercury_bot.knowledge.contract import AccessWithdrawn, Connector, SourceDocument, SyncRequest
from mercury_bot.knowledge.management import CHAT_KINDS, NotAnAdmin
from mercury_bot.knowledge.passages import Passage
from mercury_bot.knowledge.sources import NoSuchSource
from mercury_bot.knowledge.status import SourceStatus
from mercury_bot.linking.codes import NotYours, code_in, is_code_or_token
from mercury_bot.memory import Memory
from mercury_bot.memory.access import MemoryOff
from mercury_bot.memory.instruction_files import LONGEST_INSTRUCTIONS, InstructionFile
from mercury_bot.memory.intent import looks_secret, shortcut_in, yes_or_no
from mercury_bot.memory.message_search import StoredMessage
from mercury_bot.memory.overview import Overview
from mercury_bot.memory.pages import Fact
from mercury_bot.memory.pages.fact import RECORD_ID
from mercury_bot.memory.records import FactRecord, PageRecord, Record, SessionRecord, title_of
from mercury_bot.memory.saving import Conflict, NoSuchRecord
from mercury_bot.ops.api_access import (
    AUTHENTICATOR,
    AccessRefused,
    bearer_of,
    bearer_token,
    caller_of,
    client_of,
)
from mercury_bot.ops.doctor import Finding, fail, ok, warn
from mercury_bot.ops.doctor.auth import check_auth
from mercury_bot.ops.health import Drain
from mercury_bot.ops.server import MAX_BODY_BYTES, ChannelOff, Host
from mercury_bot.people import Caller, Client, NotAdmitted, Room, Standing, chat_profiles
from mercury_bot.people.admission import DirectoryDown, Stranger
from mercury_bot.people.chat_profiles import ChatProfile
from mercury_bot.plugins import API_VERSION, Tool
from mercury_bot.plugins.commands import Command, without_ask
from mercury_bot.reminders import Reminder
from mercury_bot.reminders.rows import claim as claim_reminder
from mercury_bot.rooms import ChatRoom, Excerpt, Mention, RoomMessage, Span, kept_history
from mercury_bot.search.tokenizer import fold, word_starts
from mercury_bot.settings import CommaSeparated, ConfigError, Credential, Env, Section, Settings, Table, Url
from mercury_bot.settings.config import load as load_config
from mercury_bot.settings.fields import is_account
from mercury_bot.store import ErasureUnfinished, Space, StoreError, Transactions
from mercury_bot.store.atomic_files import write_atomically
from mercury_bot.store.tables import (
    chat_cards,
    chat_events,
    chat_threads,
    conversations,
    http_turn_parts,
    http_turns,
)
from mercury_bot.store.vault_folder import NoSuchPage
from mercury_bot.turn import events
from mercury_bot.turn.context import TurnContext
from mercury_bot.turn.direct_tools import direct_tools
from mercury_bot.turn.errors import OutOfScope, TooLong, TooMany, TurnRefused, queue_is_full
from mercury_bot.turn.pipeline import MAX_TEXT_CHARS
from mercury_bot.turn.request import (
    ClientHistory,
    Delivery,
    EarlierMessage,
    Message,
    Opening,
    Origin,
    Request,
    Resume,
    ScheduledPrompt,
    ToolRequest,
)
from mercury_bot.turn.running import Turn
from mercury_bot.turn.scopes import NOT_WITH_A_TOKEN, READ_ONLY
from mercury_bot.util import clock, long_work
from mercury_bot.util.backoff import Backoff
from mercury_bot.util.rate_limit import RateLimit
from mercury_bot.util.spreadsheet import BYTE_ORDER_MARK
from mercury_bot.util.text import (
    BLANK,
    clip,
    escape_markdown,
    excerpt,
    fenced_code,
    find_unstorable,
    one_line,
    paragraphs,
    sanitize,
    shorten,
)
from mercury_bot.util.versions import ABSENT, Stale, version_of
from mercury_bot.wiki import Found


@dataclass(frozen=True)
class Question:
    """A question that `mercury init` asks, to fill one environment variable."""

    variable: str
    prompt: str
    is_secret: bool = False


@dataclass(frozen=True)
class Setup:
    """Describes how `mercury init` configures a channel."""

    title: str
    questions: Sequence[Question]
    check: Callable[[Section], Awaitable[str]]
    """Tries the credentials. Returns what it found, or raises `ConfigError`."""
