"""`mercury`, with a plugin whose tools bring the process down.

Its first argument is the folder that declares the plugin.
"""

import os
import signal
import sys
import threading

from mercury_bot.channels.chat import attempts

from mercury_bot.cli import main
from mercury_bot.plugins import Plugin, tool


@tool(label="Crashing", read_only=True)
async def crash(context):
    """End the process as the kernel does when memory runs out."""
    os.kill(os.getpid(), signal.SIGKILL)


@tool(label="Hanging", read_only=True)
async def hang(context):
    """Block the event loop."""
    print("hanging", flush=True)
    threading.Event().wait()


def plugin(_section):
    return Plugin("poison", [crash, hang])


if __name__ == "__main__":
    attempts.MAX_STRIKES = attempts.MAX_FAILURES = 2  # Each try costs a start of the server.
    sys.path.append(sys.argv.pop(1))
    main()
