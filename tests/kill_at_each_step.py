"""A program that does one thing in copies of a home folder, killing itself one step later in each.

Given `maintain`, it maintains Alice's memory. Given a link code, it links Bob to Alice.
"""

import asyncio
import itertools
import os
import shutil
import signal
import sys
from pathlib import Path

from sqlalchemy import Engine, event

from mercury_bot.app import Mercury
from mercury_bot.memory.maintenance import maintain
from mercury_bot.people import Client
from mercury_bot.settings import config

FILE_CHANGES = ("os.rename", "os.remove", "tempfile.mkstemp")


async def do(home, code, fatal_step):
    mercury = Mercury(config.load({**os.environ, "MERCURY_HOME": str(home)}), ())
    caller = await mercury.people.admit("static:alice" if code == "maintain" else "static:bob", Client())
    steps = itertools.count()

    def step(*_):
        if next(steps) == fatal_step:
            os.kill(os.getpid(), signal.SIGKILL)

    event.listen(Engine, "commit", step)
    # Kills between two statements of one transaction are all alike, so only inserts stand for them.
    event.listen(Engine, "after_cursor_execute", lambda _c, _u, sql, *_: sql.startswith("INSERT") and step())
    sys.addaudithook(lambda name, _: name in FILE_CHANGES and step())
    await (
        maintain(mercury.memories.of(caller.person.space))
        if code == "maintain"
        else mercury.linking.redeem(caller, code)
    )


def main(original, copies, code):
    Mercury(config.load({**os.environ, "MERCURY_HOME": original}), ()).database.close()  # warms each fork
    for fatal_step in itertools.count():
        home = shutil.copytree(original, Path(copies) / f"{fatal_step:03}")
        if not (child := os.fork()):
            asyncio.run(do(home, code, fatal_step))
            os._exit(0)
        if (status := os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])) != -signal.SIGKILL:
            sys.exit(status)


if __name__ == "__main__":
    main(*sys.argv[1:])
