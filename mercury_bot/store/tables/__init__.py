"""The current SQL schema. Every change needs a migration, and a test compares the two.

A table that refers to a person or a space also needs an entry in `linking/owned_data.py`.
"""

from mercury_bot.store.tables.admin import audit_log, budgets, erased_usage, rooms, usage
from mercury_bot.store.tables.base import metadata
from mercury_bot.store.tables.identity import (
    accounts,
    chat_profiles,
    issued,
    link_codes,
    link_notices,
    link_sides,
    login_attempts,
    logins,
    oauth_clients,
    people,
    sign_ins,
    spaces,
)
from mercury_bot.store.tables.inbox import (
    chat_cards,
    chat_events,
    chat_threads,
    http_turn_parts,
    http_turns,
    kept_rooms,
    waiting_turns,
)
from mercury_bot.store.tables.knowledge import (
    curated_pages,
    knowledge_deletions,
    knowledge_documents,
    knowledge_grants,
    knowledge_passages,
    knowledge_pending_words,
    knowledge_postings,
    knowledge_sources,
    wiki_submissions,
)
from mercury_bot.store.tables.memory import (
    declined_offers,
    erasures,
    fact_uses,
    file_moves,
    session_events,
    sessions,
    space_memory,
    vault_pages,
    vector_erasures,
)
from mercury_bot.store.tables.transcripts import (
    allowed_sites,
    attachment_parts,
    attachments,
    confirmations,
    conversations,
    messages,
    reminder_authors,
    reminders,
    tool_log,
)
