"""The command `mercury doctor`, which prints the findings of the checks in `ops/doctor/`."""

import asyncio
import logging
import os
import sys
from collections import Counter
from typing import Annotated, NoReturn

import typer

from mercury_bot.settings import config
from mercury_bot.util.text import shorten

COLOURS = {"ok": "green", "warn": "yellow", "fail": "red"}
SUBJECT_WIDTH = 12
LONGEST_FINDING = 400


def doctor(
    timeout: Annotated[float, typer.Option(min=1, max=3600, help="Seconds to wait for the checks.")] = 60,
) -> None:
    """Check the settings, models, stores and channels, and say how to fix them. It changes nothing."""
    logging.disable()  # the findings report the same problems, with secrets masked
    asyncio.run(_report(config.load(os.environ), timeout))


async def _report(configuration: config.Section, seconds: float) -> NoReturn:
    from mercury_bot.ops.doctor.runner import run_checks
    from mercury_bot.ops.logs import SecretMask
    from mercury_bot.settings import Settings

    settings = configuration.read(Settings)
    mask, levels = SecretMask(configuration, settings), Counter[str]()
    async for subject, finding in run_checks(configuration, settings, seconds):
        levels[finding.level] += 1
        level = typer.style(f"{finding.level:4}", COLOURS[finding.level])
        text = shorten(" ".join(mask(finding.text).split()), LONGEST_FINDING)  # it may quote a whole web page
        typer.echo(f"{level}  {subject:{SUBJECT_WIDTH}} {text}")
        if finding.fix:
            typer.echo(f"      {'':{SUBJECT_WIDTH}} {mask(finding.fix)}")
    typer.echo(f"\nFailures: {levels['fail']}. Warnings: {levels['warn']}.")
    sys.stdout.flush()
    os._exit(1 if levels["fail"] else 0)  # an ordinary exit would wait for a check's thread that hangs
