"""The layout of the search index's folder on disk. No file in it contains a text or a space's key."""

import hashlib
import json
import secrets
import shutil
from collections.abc import Container, Iterable
from dataclasses import dataclass
from pathlib import Path

from mercury_bot.util import clock


def digest(*parts: str) -> str:
    return hashlib.blake2b(json.dumps(parts).encode(), digest_size=16).hexdigest()


def space_of_deletion(file: Path) -> str:
    """Returns the digest of the space that a deletion file is for. Those of earlier versions name none."""
    return file.stem.partition(".")[2]


@dataclass(frozen=True, slots=True)
class IndexFolder:
    path: Path

    @property
    def lock(self) -> Path:
        return self.path / "worker.lock"

    @property
    def address(self) -> Path:
        return self.path / "worker.json"

    def schedule_deletion(self, space: str, texts: Iterable[str] | None) -> None:
        # This import is late because it loads SQLAlchemy, which would slow down every start of the worker.
        from mercury_bot.store.atomic_files import write_atomically

        digests = [digest(space)] if texts is None else [digest(space, text) for text in texts]
        if digests:
            order = json.dumps(dict.fromkeys(digests, clock.now()))
            write_atomically(self.path / f"erase-{secrets.token_hex(8)}.{digest(space)}.json", order.encode())

    def stores(self) -> list[Path]:
        return [path for path in self.path.glob("chroma-*") if path.is_dir()]

    def all_stores(self) -> list[Path]:
        return [*self.stores(), *self.path.glob("spaces/*")]

    def new_store(self) -> Path:
        return self.path / f"chroma-{secrets.token_hex(4)}"

    def of_space(self, space_digest: str) -> "IndexFolder":
        return IndexFolder(self.path / "spaces" / space_digest)

    def of_source(self, key: str) -> "IndexFolder":
        """Each knowledge source has a store of its own, so that it can be searched or removed alone."""
        return IndexFolder(self.path / "passages" / key)

    def keep_only_sources(self, keys: Container[str]) -> None:
        for path in self.path.glob("passages/*"):
            if path.name not in keys:
                shutil.rmtree(path, ignore_errors=True)

    def delete(self) -> None:
        """Deletes the vectors first, so pending deletions survive a failure. A running worker then exits."""
        for path in [*self.all_stores(), self.path]:
            # The first attempt may fail, because a running worker creates and removes files.
            shutil.rmtree(path, ignore_errors=True)
            if path.is_dir():
                shutil.rmtree(path)

    def deletion_files(self) -> list[Path]:
        """Lists pending deletions. Each file maps digests of spaces or documents to the time of erasure."""
        return list(self.path.glob("erase-*.json"))
