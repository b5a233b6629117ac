"""Backs up and restores the home folder's configuration, instructions, skills and generated key."""

import filecmp
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from mercury_bot.ops.backup.archive import HOME, HOME_FILES, SETTINGS_FILES, SKILLS, Writer, is_home_file
from mercury_bot.ops.backup.staging import StagedBackup
from mercury_bot.settings import ConfigError, Section, Settings, config
from mercury_bot.store.atomic_files import write_atomically
from mercury_bot.store.encryption import KEY_FILE, Sealer


def present(home: Path) -> dict[str, Path]:
    found = list(HOME_FILES)
    for parent, folders, files in os.walk(home / SKILLS, followlinks=True):
        folders[:] = [name for name in folders if name[0] != "."]
        found += sorted(Path(parent, name).relative_to(home).as_posix() for name in files)
    return {name: home / name for name in found if is_home_file(name) and (home / name).is_file()}


def save(files: dict[str, Path], archive: Writer) -> None:
    for name, file in files.items():
        with file.open("rb") as content:
            archive.add_file(HOME + name, content, os.fstat(content.fileno()).st_mtime_ns)


class MissingFiles:
    """Restores the backup's home files that the target lacks. The target's own files are never changed."""

    def __init__(self, backup: StagedBackup, target: Section, scratch: Path) -> None:
        self._home, self._extracted = target.home, scratch / "theirs"
        offered = list(backup.archive.files_under(HOME))
        for name in offered:
            backup.extract(HOME + name, self._extracted / name)
        self._missing = [name for name in offered if not os.path.lexists(self._home / name)]
        differing = [
            name for name in offered if name not in (*self._missing, KEY_FILE) and self._differs(name)
        ]
        self.notices = [f"Kept this home's own {name}. The backup's is {HOME}{name}." for name in differing]
        settings = self._settings_afterwards(target, scratch / "afterwards")
        self._reseal(backup, settings)
        if self._missing:
            self.notices.append(f"Added to {self._home}: {', '.join(self._missing)}.")

    @contextmanager
    def in_place(self) -> Iterator[None]:
        """Adds the missing files, and removes them again if the block fails."""
        added = []
        try:
            for name in self._missing:
                write_atomically(self._home / name, (self._extracted / name).read_bytes())
                added.append(self._home / name)
            yield
        except BaseException:
            for file in added:
                file.unlink()
            raise

    def _differs(self, name: str) -> bool:
        own = self._home / name
        return not (own.is_file() and filecmp.cmp(own, self._extracted / name, shallow=False))

    def _settings_afterwards(self, target: Section, trial: Path) -> Settings:
        """Returns the settings after the restore. Any that point to other data stores are not restored."""
        own = target.read(Settings)
        if not (new := [name for name in SETTINGS_FILES if name in self._missing]):
            return own
        trial.mkdir()
        for name in SETTINGS_FILES:
            if (file := (self._extracted if name in new else self._home) / name).is_file():
                shutil.copyfile(file, trial / name)
        try:
            then = config.load({**target.environ, "MERCURY_HOME": str(trial)}).read(Settings)
        except ConfigError:
            problem = "are not valid here"
        else:
            if (then.store, then.memory.directory) == (own.store, own.memory.directory):
                return then
            problem = "name another database, Chroma server or memory directory than this restore used"
        self._missing = [name for name in self._missing if name not in new]
        where = " and ".join(HOME + name for name in new)
        self.notices.append(
            f"The backup's settings were not restored, since they {problem}. See its {where}."
        )
        return own

    def _reseal(self, backup: StagedBackup, settings: Settings) -> None:
        def sealer_of(folder: Path) -> Sealer | None:
            file = folder / KEY_FILE
            return Sealer(file.read_text("utf-8"), folder) if file.exists() else None

        theirs, key = sealer_of(self._extracted), settings.secret_key
        ours = Sealer(key.get_secret_value(), self._home) if key else sealer_of(self._home) or theirs
        if unreadable := backup.reseal(theirs, ours):
            self.notices.append(
                f"Logins and waiting chat messages that are encrypted with another key: {unreadable}. "
                "Set MERCURY_SECRET_KEY to that key before you start Mercury, or they are lost."
            )
