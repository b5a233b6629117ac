"""Reads `mercury.toml`, `.env` and the environment into typed settings."""

import io
import json
import re
import tomllib
from collections.abc import Iterable, Mapping, MutableMapping
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import Any, TypeVar, get_args

import platformdirs
from dotenv.parser import parse_stream
from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError
from pydantic_core import ErrorDetails

FILE_NAME = "mercury.toml"
_THOUSANDS = re.compile(r"\d+\.000")


class ConfigError(Exception):
    """An invalid setting, which stops start-up. The message names the setting and the fix."""


@dataclass(frozen=True)
class Env:
    """Marks a field that this environment variable overrides."""

    name: str
    is_json: bool = False


class _Thousands(float):
    """Marks a TOML float such as `2.000`, by which many people mean two thousand."""


class Table(BaseModel):
    """The base of every table of settings."""

    model_config = ConfigDict(extra="forbid", frozen=True, str_strip_whitespace=True)


CommaSeparated = BeforeValidator(
    lambda value: (
        [item for item in map(str.strip, value.split(",")) if item] if isinstance(value, str) else value
    )
)
"""Lets a list be written as `a, b`, as it must be in the environment."""

TableT = TypeVar("TableT", bound=Table)


@dataclass(frozen=True)
class Section:
    """One table of `mercury.toml`, with the environment that may override it."""

    home: Path
    environ: Mapping[str, str]
    values: Mapping[str, Any]
    path: tuple[str, ...] = ()

    def child(self, key: str) -> "Section":
        values = self.values.get(key, {})
        if not isinstance(values, dict):
            name = ".".join((*self.path, key))
            raise ConfigError(f"{FILE_NAME}: {name} must be a table. Write [{name}] with its keys below it.")
        return Section(self.home, self.environ, values, (*self.path, key))

    def read(self, table: type[TableT]) -> TableT:
        values = dict(self.values)
        variables: dict[str, str] = {}
        for key, field in table.model_fields.items():
            if isinstance(field.annotation, type) and issubclass(field.annotation, Table):
                values[key] = self.child(key).read(field.annotation)
            for env in field.metadata:
                if isinstance(env, Env) and (raw := self.environ.get(env.name, "").strip()):
                    values[key] = _parse_json(env.name, raw) if env.is_json else raw
                    variables[key] = env.name
            if int in (field.annotation, *get_args(field.annotation)) and _would_be_misread(values.get(key)):
                where = variables.get(key, f"{FILE_NAME}: {'.'.join((*self.path, key))}")
                raise ConfigError(f"{where}: write a whole number in digits alone, such as 1000.")
        try:
            return table.model_validate(values)
        except ValidationError as invalid:
            problems = (self._explain(error, table, variables) for error in invalid.errors())
            raise ConfigError("\n".join(problems)) from None

    def refuse_keys_outside(self, known: Iterable[str]) -> None:
        known = sorted(known)
        for key in self.values:
            if key not in known:
                raise ConfigError(f"{FILE_NAME}: {'.'.join((*self.path, key))}: {_unknown(key, known)}")

    def _explain(self, error: ErrorDetails, table: type[Table], variables: Mapping[str, str]) -> str:
        # The message leaves out values and nested keys, because either may be a secret.
        keys = [str(part) for part in error["loc"]]
        name = ".".join((*self.path, *keys[:1]))
        where = variables.get(keys[0] if keys else "", f"{FILE_NAME}: {name}")
        problem = error["msg"].removeprefix("Value error, ")
        if error["type"] == "extra_forbidden":
            problem = _unknown(keys[-1], table.model_fields if len(keys) == 1 else ())
        elif error["type"] == "missing":
            problem = f'"{keys[-1]}" is required. Add it.'
        elif error["type"] in ("model_type", "dict_type"):
            problem = "write a table of keys and values here, as the commented mercury.toml shows."
        elif len(keys) > 2 and keys[-1].isidentifier():
            problem = f'"{keys[-1]}": {problem}'
        return f"{where}: {problem}"


def home_folder(environ: Mapping[str, str]) -> Path:
    if chosen := environ.get("MERCURY_HOME", "").strip():
        return Path(chosen).expanduser().absolute()
    return platformdirs.user_data_path("mercury", appauthor=False)


def load(environ: MutableMapping[str, str]) -> Section:
    """Reads the home folder's files. `.env` is added to `environ`, so that libraries see it too."""
    home = home_folder(environ)
    for name, value in _dotenv(home / ".env").items():
        if not environ.get(name):
            environ[name] = value
    try:
        return Section(home, environ, tomllib.loads(_read(home / FILE_NAME), parse_float=_float))
    except tomllib.TOMLDecodeError as error:
        raise ConfigError(
            f"{home / FILE_NAME} is not valid TOML: {error}. "
            "Each key appears once, and text needs straight quotes: key = \"text\", or 'C:\\folder'."
        ) from None


def _read(file: Path) -> str:
    try:
        return file.read_text(encoding="utf-8-sig")
    except FileNotFoundError:
        return ""
    except UnicodeDecodeError:
        raise ConfigError(f"{file} is not UTF-8. Save it again with that encoding.") from None
    except OSError as error:
        raise ConfigError(f"{file} cannot be read: {error.strerror}.") from None


def _dotenv(file: Path) -> dict[str, str]:
    values = {}
    for line in parse_stream(io.StringIO(_read(file))):
        if line.key and line.key.isidentifier() and line.value is not None:
            values[line.key] = line.value
        elif line.error or line.key:
            text = line.original.string
            number = line.original.line + text[: len(text) - len(text.lstrip())].count("\n")
            raise ConfigError(f"{file}, line {number}: write NAME=value, and close any quote.")
    return values


def _float(text: str) -> float:
    return _Thousands(text) if _THOUSANDS.fullmatch(text) else float(text)


def _would_be_misread(number: object) -> bool:
    """Whether an integer field would silently misread the value: `1.000` and `true` would both be 1."""
    return (
        bool(_THOUSANDS.fullmatch(number)) if isinstance(number, str) else type(number) in (_Thousands, bool)
    )


def _parse_json(name: str, raw: str) -> Any:
    try:
        return json.loads(raw)
    except ValueError as error:
        advice = """Write it like '{"name": "value"}' or '["value"]', with the single quotes in a shell."""
        raise ConfigError(f"{name}: not valid JSON ({error}). {advice}") from None


def _unknown(key: str, known: Iterable[str]) -> str:
    known = list(known)
    if close := get_close_matches(key.lower(), known, n=1):
        return f'unknown key "{key}". Did you mean "{close[0]}"?'
    choices = f" The keys here are: {', '.join(known)}." if known else ""
    return f'unknown key "{key}". Remove it.{choices}'
