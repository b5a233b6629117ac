"""Finds a model's files in a local folder or the Hugging Face cache, or downloads them."""

import io
import logging
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from huggingface_hub import hf_hub_download, snapshot_download
from huggingface_hub.errors import IncompleteSnapshotError, LocalEntryNotFoundError, RemoteEntryNotFoundError
from tqdm.auto import tqdm

from mercury_bot.models.errors import Fault, ModelError

# Only safetensors weights are downloaded, because other formats can run code when they load.
FILES: dict[str, Any] = {
    "allow_patterns": ["*.json", "*.safetensors", "*.txt", "*.model", "*.jinja"],
    "ignore_patterns": ["*/*"],
}
# A sentence-transformers model keeps its pooling and other steps in numbered folders.
FILES_WITH_MODULES: dict[str, Any] = {**FILES, "ignore_patterns": ["[!0-9]*/*"]}
# Progress is reported only above this size, because the small first files would show as 100%.
SMALLEST_WEIGHTS_BYTES = 20_000_000


def folder_on_disk(name: str, *, with_modules: bool = False) -> Path | None:
    if (folder := Path(name).expanduser()).is_dir():
        return folder
    if name.startswith((".", "/", "~")):
        raise ModelError(Fault.NO_SUCH_MODEL, f"there is no folder {name}")
    files = FILES_WITH_MODULES if with_modules else FILES
    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
    with suppress(LocalEntryNotFoundError, IncompleteSnapshotError):
        folder = Path(snapshot_download(name, local_files_only=True, **files))
        if any(folder.glob("*.safetensors")):
            return folder
    return None


def model_folder(name: str, report_percent: Callable[[int], None], *, with_modules: bool = False) -> Path:
    if folder := folder_on_disk(name, with_modules=with_modules):
        return folder
    files = FILES_WITH_MODULES if with_modules else FILES

    class Progress(tqdm):  # type: ignore[type-arg]
        furthest = 0

        def __init__(self, *args: Any, **options: Any) -> None:
            super().__init__(*args, **{**options, "file": io.StringIO(), "disable": False, "miniters": 1})

        def display(self, *_args: Any, **_options: Any) -> None:
            if self.unit == "B" and self.total and self.total > SMALLEST_WEIGHTS_BYTES:
                Progress.furthest = max(Progress.furthest, min(100, int(100 * self.n / self.total)))
                report_percent(Progress.furthest)

    report_percent(0)
    try:
        folder = Path(snapshot_download(name, revision=_served_commit(name), tqdm_class=Progress, **files))
    except (LocalEntryNotFoundError, IncompleteSnapshotError) as error:
        raise ModelError(Fault.UNAVAILABLE, f"the download failed: {error}") from error
    # When the hub cannot list the files, the library returns a partial download from the cache.
    if not any(folder.rglob("*.safetensors")):
        raise ModelError(Fault.UNAVAILABLE, f"the download of {name} brought no safetensors weights")
    return folder


def _served_commit(name: str) -> str | None:
    """Returns the commit that files are served from. A mirror's API may name one that it does not have."""
    with suppress(RemoteEntryNotFoundError):
        return Path(hf_hub_download(name, "config.json")).parent.name
    return None
