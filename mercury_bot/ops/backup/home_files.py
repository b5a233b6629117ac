"""The home folder's configuration, instructions, skills and generated key."""

import filecmp
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from mercury_bot.ops.backup import names
from mercury_bot.ops.backup.archive import HOME, Writer
from mercury_bot.ops.backup.staging import Staged
from mercury_bot.settings import config
from mercury_bot.settings.config import ConfigError, Section
from mercury_bot.settings.schema import Settings
from mercury_bot.store.files import write_atomically
from mercury_bot.store.sealing import KEY_FILE, Sealer


def present(home: Path) -> dict[str, Path]:
    found = list(names.HOME_FILES)
    for parent, folders, files in os.walk(home / names.SKILLS, followlinks=True):
        folders[:] = [name for name in folders if name[0] != "."]
        found += sorted(Path(parent, name).relative_to(home).as_posix() for name in files)
    return {name: home / name for name in found if names.is_in_home(name) and (home / name).is_file()}


def save(files: dict[str, Path], archive: Writer) -> None:
    for name, file in files.items():
        with file.open("rb") as content:
            archive.add_file(HOME + name, content, os.fstat(content.fileno()).st_mtime_ns)


class Additions:
    """The backup's files that the target lacks. None of the target's own is ever changed."""

    def __init__(self, backup: Staged, target: Section, scratch: Path) -> None:
        self._home, self._theirs = target.home, scratch / "theirs"
        offered = list(backup.archive.below(HOME))
        for name in offered:
            backup.extract(HOME + name, self._theirs / name)
        self._lacking = [name for name in offered if not os.path.lexists(self._home / name)]
        differing = [
            name for name in offered if name not in (*self._lacking, KEY_FILE) and self._differs(name)
        ]
        self.notices = [f"Kept this home's own {name}. The backup's is {HOME}{name}." for name in differing]
        settings = self._settings_afterwards(target, scratch / "afterwards")
        self._reseal(backup, settings)
        if self._lacking:
            self.notices.append(f"Added to {self._home}: {', '.join(self._lacking)}.")

    @contextmanager
    def in_place(self) -> Iterator[None]:
        """They are taken away again if the block fails."""
        added = []
        try:
            for name in self._lacking:
                write_atomically(self._home / name, (self._theirs / name).read_bytes())
                added.append(self._home / name)
            yield
        except BaseException:
            for file in added:
                file.unlink()
            raise

    def _differs(self, name: str) -> bool:
        own = self._home / name
        return not (own.is_file() and filecmp.cmp(own, self._theirs / name, shallow=False))

    def _settings_afterwards(self, target: Section, trial: Path) -> Settings:
        """Settings that would turn the target to other data, such as the source's database, are held back."""
        own = target.read(Settings)
        if not (new := [name for name in names.SETTINGS if name in self._lacking]):
            return own
        trial.mkdir()
        for name in names.SETTINGS:
            if (file := (self._theirs if name in new else self._home) / name).is_file():
                shutil.copyfile(file, trial / name)
        try:
            then = config.load({**target.environ, "MERCURY_HOME": str(trial)}).read(Settings)
        except ConfigError:
            flaw = "are not valid here"
        else:
            if (then.store, then.memory.directory) == (own.store, own.memory.directory):
                return then
            flaw = "name another database, Chroma server or memory directory than this restore used"
        self._lacking = [name for name in self._lacking if name not in new]
        where = " and ".join(HOME + name for name in new)
        self.notices.append(f"The backup's settings were not restored, since they {flaw}. See its {where}.")
        return own

    def _reseal(self, backup: Staged, settings: Settings) -> None:
        def sealer_of(folder: Path) -> Sealer | None:
            return (
                Sealer((folder / KEY_FILE).read_text("utf-8"), folder)
                if (folder / KEY_FILE).exists()
                else None
            )

        theirs, key = sealer_of(self._theirs), settings.secret_key
        ours = Sealer(key.get_secret_value(), self._home) if key else sealer_of(self._home) or theirs
        if unreadable := backup.reseal(theirs, ours):
            self.notices.append(
                f"Logins and waiting chat messages that are encrypted with another key: {unreadable}. "
                "Set MERCURY_SECRET_KEY to that key before you start Mercury, or they are lost."
            )
