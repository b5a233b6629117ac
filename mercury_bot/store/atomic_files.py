"""Writes files atomically, so that a crash cannot leave one half-written."""

import os
import tempfile
from pathlib import Path

DRAFT_PREFIX = ".draft-"


def write_atomically(file: Path, content: bytes) -> None:
    """Replaces the file in one step. Only the file's owner can read the result."""
    draft = write_draft(file, content)
    try:
        draft.replace(file)
    finally:
        draft.unlink(missing_ok=True)
    sync_folder(file.parent)


def write_draft(file: Path, content: bytes) -> Path:
    """Writes a hidden temporary file beside `file`, to be renamed into its place, and returns its path."""
    file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    descriptor, draft = tempfile.mkstemp(dir=file.parent, prefix=DRAFT_PREFIX)
    try:
        with os.fdopen(descriptor, "wb") as stream:
            stream.write(content)
            stream.flush()
            os.fsync(descriptor)
    except BaseException:
        Path(draft).unlink()
        raise
    return Path(draft)


def sync_folder(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
