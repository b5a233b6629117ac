"""One person's 100,000 messages with their sessions and facts, written straight to the stores."""

import json
from collections.abc import Iterator
from pathlib import Path

from homes import add_conversation, add_messages
from sentences import chance, sentence
from sqlalchemy import Connection, insert, select, true

from mercury_bot.memory.pages import Edit, Fact, LedgerEntry, Library, layout, new_key
from mercury_bot.people import rows
from mercury_bot.store import Area, Vault
from mercury_bot.store.tables import conversations, messages
from mercury_bot.util import clock

MESSAGES, SHORT_CONVERSATIONS, THEIR_LENGTH = 100_000, 500, 100
"""The rest of the messages are in one conversation, `long`."""
FACTS, TOPICS = 500, 25
SENTENCES = [sentence() for _ in range(10_000)]


def paragraph() -> str:
    return " ".join(chance.choices(SENTENCES, k=3))


def fill(connection: Connection, vault: Vault, person: int) -> None:
    space = rows.find_or_add(connection, f"static:person{person}").space
    long = _add_long_conversation(connection, person)
    short = [add_conversation(connection, person, f"c{n}", THEIR_LENGTH) for n in range(SHORT_CONVERSATIONS)]
    _copy_parts(connection, long, short)
    for number, conversation_id in enumerate([long, *short], 1):
        times = {"started": clock.now(), "ended": clock.now()}
        entry = LedgerEntry(
            key=new_key(), number=number, conversation_id=conversation_id, note=paragraph(), **times
        )
        vault.put(connection, vault.folder(space, Area.LINEAGE), f"{number:04}.md", entry.render().encode())
    edit = Edit(Library(folder := vault.folder(space, Area.LIBRARY)).refresh())
    for number in range(FACTS):
        edit.file(Fact(new_key(), sentence(), clock.now()), f"{layout.TOPICS}topic{number % TOPICS}")
    vault.stage_edits(connection, folder, edit.validated_writes())


def refill(connection: Connection, person: int) -> None:
    space = rows.find_or_add(connection, f"static:person{person}").space
    if not connection.scalar(select(space.conversation_id("http", "long"))):
        _add_long_conversation(connection, person)


def _add_long_conversation(connection: Connection, person: int) -> int:
    length = MESSAGES - SHORT_CONVERSATIONS * THEIR_LENGTH
    long = add_conversation(connection, person, "long", length)
    add_messages(connection, long, (paragraph() for _ in range(length)))
    return long


def _copy_parts(connection: Connection, long: int, short: list[int]) -> None:
    """Each short conversation gets another part of the long one, with its own id added to every text."""
    m, c = messages.c, conversations.c
    same = [each for each in m if each.name not in ("id", "conversation_id", "position", "content")]
    start = (c.id - short[0]) * THEIR_LENGTH
    copies = select(c.id, m.position - start, m.content + " " + c.key, *same)
    copies = copies.join_from(conversations, messages, true()).where(c.id.in_(short))
    copies = copies.where(m.conversation_id == long, m.position.between(start + 1, start + THEIR_LENGTH))
    connection.execute(
        insert(messages).from_select([m.conversation_id, m.position, m.content, *same], copies)
    )


def export_lines(count: int) -> Iterator[bytes]:
    """Mercury's own export format."""
    for number in range(count):
        row = {"type": "message", "channel": "http", "conversationId": f"imported{number // THEIR_LENGTH}"}
        row |= {"role": ("user", "assistant")[number % 2], "content": paragraph()}
        yield json.dumps(row | {"timestamp": clock.iso(1_700_000_000_000 + 1000 * number)}).encode() + b"\n"


def write_documents(folder: Path, count: int, passages: int) -> None:
    for number in range(count):
        parts = (f"## Part {part}\n\n{paragraph()} {paragraph()}" for part in range(passages))
        (folder / f"{number}.md").write_text("\n\n".join(parts))
