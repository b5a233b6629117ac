"""Mercury as an operator runs it, on a home folder that a benchmark can fill and look into."""

import asyncio
import sqlite3
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager
from pathlib import Path

from launch import Server, launched
from sqlalchemy import Connection, create_engine, insert

from mercury_bot.people import rows
from mercury_bot.store.tables import conversations, messages
from mercury_bot.util import clock

INDEXING_PATIENCE_SECONDS = 900


class Home:
    def __init__(self, path: Path, model_url: str) -> None:
        self.path = path
        self.environ = {
            "MERCURY_HOME": str(path),
            "MERCURY_MODEL": "openai:mock",
            "OPENAI_BASE_URL": model_url,
        }

    def serve(self, program: Sequence[str] = ("-m", "mercury_bot")) -> AbstractContextManager[Server]:
        return launched(*program, "serve", "--port", "0", environ=self.environ)

    @contextmanager
    def database(self) -> Iterator[Connection]:
        """One transaction. Mercury must have run here before."""
        engine = create_engine(f"sqlite:///{self.path / 'mercury.db'}")
        with engine.begin() as connection:
            yield connection
        engine.dispose()

    def vectors(self) -> int:
        """Counted in Chroma's own file, since a search through Mercury would make those that are missing."""
        total = 0
        for file in self.path.glob("index/spaces/*/chroma-*/chroma.sqlite3"):
            with closing(sqlite3.connect(f"file:{file}?mode=ro", uri=True, timeout=30)) as chroma:
                if chroma.execute("SELECT 1 FROM sqlite_master WHERE name = 'embeddings'").fetchone():
                    total += chroma.execute("SELECT count(*) FROM embeddings").fetchone()[0]
        return total

    async def indexed(self, vectors: int) -> None:
        """Waits until the index has that many."""
        async with asyncio.timeout(INDEXING_PATIENCE_SECONDS):
            while await asyncio.to_thread(self.vectors) < vectors:
                await asyncio.sleep(0.5)


@contextmanager
def new_home(model_url: str, people: int) -> Iterator[Home]:
    """With default settings, and a token for each person."""
    with tempfile.TemporaryDirectory() as path:
        tokens = "".join(f'token{number} = {{ id = "person{number}" }}\n' for number in range(people))
        (Path(path) / "mercury.toml").write_text(f"[auth.static_tokens]\n{tokens}")
        yield Home(Path(path), model_url)


def add_conversation(connection: Connection, person: int, key: str, length: int) -> int:
    """Returns its id. It has yet to be given that many messages."""
    space = rows.find_or_add(connection, f"static:person{person}").space
    row = {"space": space.key, "channel": "http", "key": key, "length": length, "last_at": clock.now()}
    row |= {"fresh_after": 0, "summary": "", "summary_through": 0}
    return connection.execute(insert(conversations).returning(conversations.c.id), row).scalar_one()


def add_messages(connection: Connection, conversation_id: int, texts: Iterable[str]) -> None:
    """Questions and answers by turns."""
    same = {"conversation_id": conversation_id, "created_at": clock.now()}
    same |= dict.fromkeys(("interrupted", "refused", "opening"), False)
    voices = {"role": "assistant", "model": "openai:mock"}, {"role": "user", "model": None}
    said = [{**same, **voices[at % 2], "position": at, "content": text} for at, text in enumerate(texts, 1)]
    connection.execute(insert(messages), said)
