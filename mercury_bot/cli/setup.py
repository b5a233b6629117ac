"""The commands `mercury init` and `mercury token`. Channels add questions to `init` by entry point."""

import asyncio
import os
import secrets
import sys
from dataclasses import replace
from importlib.resources import files
from typing import TYPE_CHECKING, Annotated

import typer
from dotenv import set_key

from mercury_bot.settings import ConfigError, Section, config
from mercury_bot.util.entry_points import entry_points_in

if TYPE_CHECKING:
    from mercury_bot.channel import Setup

GROUP = "mercury_bot.setup"
ADMINS_EXAMPLE = '# admins = ["static:owner"]  '
REVIEW_EXAMPLE = '# publish = "review"'
TOKEN_EXAMPLE = '# "A-LONG-RANDOM-TOKEN" = { id = "owner" }'


def init(
    ask: Annotated[
        bool | None, typer.Option(help="Ask for chat credentials. The default at a keyboard.")
    ] = None,
) -> None:
    """Create the home folder and a random token, and connect Slack, Telegram or Discord. Safe to repeat."""
    _create_home()
    if sys.stdin.isatty() if ask is None else ask:
        _ask_for_channels(config.load(os.environ))


def _create_home() -> None:
    home = config.home_folder(os.environ)
    file = home / config.FILE_NAME
    new_token = f"mercury_{secrets.token_urlsafe(32)}"
    template = (files("mercury_bot.templates") / config.FILE_NAME).read_text(encoding="utf-8")
    template = template.replace(ADMINS_EXAMPLE, 'admins = ["static:owner"]    ')
    template = template.replace(REVIEW_EXAMPLE, 'publish = "review"  ')
    if file.exists():
        print(f"Mercury's settings are in {file}")
        return
    try:
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        draft = file.with_suffix(".new")
        draft.touch(mode=0o600)
        draft.write_text(
            template.replace(TOKEN_EXAMPLE, f'"{new_token}" = {{ id = "owner" }}'), encoding="utf-8"
        )
        draft.replace(file)
    except OSError as error:
        raise ConfigError(
            f"{home} cannot be set up: {error.strerror}. Choose another MERCURY_HOME."
        ) from None
    print(f"Created {file}\nYour token (`mercury token` prints it again): {_first_token()}")


def token() -> None:
    """Print the owner's token."""
    print(_first_token())


def _first_token() -> str:
    from mercury_bot.settings.schema import AuthSettings

    for first in config.load(os.environ).child("auth").read(AuthSettings).static_tokens:
        return first.get_secret_value()
    raise ConfigError("There is no token. Run `mercury init`, or add one to [auth.static_tokens].")


def _ask_for_channels(root: Section) -> None:
    for point in sorted(entry_points_in(GROUP), key=lambda point: point.name):
        setup: Setup = point.load()
        question = f"Connect {setup.title}?"
        while typer.confirm(question, default=False):
            typed = (
                (each.variable, typer.prompt(each.prompt, "", each.is_secret, show_default=False))
                for each in setup.questions
            )
            answers = {variable: value.strip() for variable, value in typed if value.strip()}
            section = replace(root, environ={**root.environ, **answers}).child("channels").child(point.name)
            try:
                print(asyncio.run(_checked(setup, section)))
            except ConfigError as error:
                print(f"Not saved: {error}")
                question = "Try again?"
                continue
            (file := root.home / ".env").touch(mode=0o600)
            for variable, value in answers.items():
                set_key(file, variable, value)
            print(f"Saved in {file}")
            break


async def _checked(setup: "Setup", section: Section) -> str:
    return await setup.check(section)
