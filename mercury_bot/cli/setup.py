"""The questions of `mercury init`. A channel offers its own through an entry point."""

import asyncio
from dataclasses import replace

import typer
from dotenv import set_key

from mercury_bot.channel import Setup
from mercury_bot.settings.config import ConfigError, Section
from mercury_bot.util.entry_points import points_in

GROUP = "mercury_bot.setup"


def ask_for_channels(config: Section) -> None:
    for point in sorted(points_in(GROUP), key=lambda point: point.name):
        setup: Setup = point.load()
        question = f"Connect {setup.title}?"
        while typer.confirm(question, default=False):
            typed = (
                (each.variable, typer.prompt(each.prompt, "", each.is_secret, show_default=False))
                for each in setup.questions
            )
            answers = {variable: value.strip() for variable, value in typed if value.strip()}
            section = (
                replace(config, environ={**config.environ, **answers}).child("channels").child(point.name)
            )
            try:
                print(asyncio.run(_checked(setup, section)))
            except ConfigError as error:
                print(f"Not saved: {error}")
                question = "Try again?"
                continue
            (file := config.home / ".env").touch(mode=0o600)
            for variable, value in answers.items():
                set_key(file, variable, value)
            print(f"Saved in {file}")
            break


async def _checked(setup: Setup, section: Section) -> str:
    return await setup.check(section)
