import asyncio
import os
import sys
from pathlib import Path

from filelock import FileLock, Timeout

from mercury_bot.search.folder import IndexFolder
from mercury_bot.search.worker.server import Server

if __name__ == "__main__":
    os.umask(0o077)
    folder = IndexFolder(Path(sys.argv[1]))
    try:
        with FileLock(folder.lock, timeout=1):
            asyncio.run(Server(folder).serve())
    except Timeout:
        sys.exit(0)
