"""What lies in the index folder. No file there holds a text or a space's key."""

import hashlib
import json
import secrets
import shutil
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from mercury_bot.util import clock


def digest(*parts: str) -> str:
    return hashlib.blake2b(json.dumps(parts).encode(), digest_size=16).hexdigest()


@dataclass(frozen=True, slots=True)
class IndexFolder:
    path: Path

    @property
    def lock(self) -> Path:
        return self.path / "worker.lock"

    @property
    def address(self) -> Path:
        return self.path / "worker.json"

    def order_erasure(self, space: str, texts: Iterable[str] | None) -> None:
        # Imported here, since it brings SQLAlchemy along and would slow every start of the worker.
        from mercury_bot.store.files import write_atomically

        digests = [digest(space)] if texts is None else [digest(space, text) for text in texts]
        if digests:
            order = json.dumps(dict.fromkeys(digests, clock.now()))
            write_atomically(self.path / f"erase-{secrets.token_hex(8)}.json", order.encode())

    def stores(self) -> list[Path]:
        return [path for path in self.path.glob("chroma-*") if path.is_dir()]

    def new_store(self) -> Path:
        return self.path / f"chroma-{secrets.token_hex(4)}"

    def delete(self) -> None:
        """The orders go last, to outlast a failure. A worker that finds its folder gone ends."""
        for path in [*self.stores(), self.path]:
            # A running worker's files come and go.
            shutil.rmtree(path, ignore_errors=True)
            if path.is_dir():
                shutil.rmtree(path)

    def erasure_orders(self) -> list[Path]:
        """Each is a JSON object: the digests of spaces and documents, with the moment of the order."""
        return list(self.path.glob("erase-*.json"))
