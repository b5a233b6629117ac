"""Skills: folders with a `SKILL.md`, which the prompt lists and the model opens when it needs one."""

import logging
import re
from dataclasses import dataclass
from importlib.resources.abc import Traversable

import yaml

from mercury_bot.util.text import one_line, sanitize

log = logging.getLogger(__name__)

FILE_NAME = "SKILL.md"
LONGEST_DESCRIPTION = 1024
LONGEST_SKILL_CHARS = 24_000
_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(.*?)\n---[ \t]*(?:\n|$)(.*)", re.DOTALL)


@dataclass(frozen=True)
class Skill:
    name: str
    description: str
    instructions: str


def skills_in(folder: Traversable) -> list[Skill]:
    """Reads the skills in a folder. One that cannot be read is left out, and the log says why."""
    found = []
    for child in sorted(folder.iterdir(), key=lambda child: child.name) if folder.is_dir() else ():
        if child.is_dir() and not child.name.startswith((".", "_")):
            try:
                found.append(_parse((child / FILE_NAME).read_text(encoding="utf-8-sig"), child.name))
            except UnicodeDecodeError:
                log.warning("%s is left out: it is not UTF-8.", child / FILE_NAME)
            except (ValueError, OSError) as error:
                log.warning("%s is left out: %s", child / FILE_NAME, str(error))
    return found


def _parse(text: str, folder_name: str) -> Skill:
    if not (parts := _FRONT_MATTER.fullmatch(sanitize(text))):
        raise ValueError("it must start with name: and description: between two lines of ---")
    try:
        # The base loader reads every value as text, so that `name: no` is not False.
        header = yaml.load(parts[1], yaml.BaseLoader)
    except yaml.YAMLError as error:
        reason = one_line(str(error))
        raise ValueError(
            f"its header is not valid YAML; use plain spaces, and quote a value with a colon ({reason})"
        ) from None
    fields = {key.lower(): value for key, value in header.items()} if isinstance(header, dict) else {}
    name, description = fields.get("name") or folder_name, fields.get("description")
    if not (
        isinstance(name, str) and isinstance(description, str) and 0 < len(description) <= LONGEST_DESCRIPTION
    ):
        raise ValueError(f"its header needs a description: of 1 to {LONGEST_DESCRIPTION} characters")
    if not 0 < len(instructions := parts[2].strip()) <= LONGEST_SKILL_CHARS:
        raise ValueError(f"it needs 1 to {LONGEST_SKILL_CHARS} characters of instructions below its header")
    return Skill(one_line(name), one_line(description), instructions)
