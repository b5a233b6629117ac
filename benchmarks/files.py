"""What long documents and many uploads cost. See docs/benchmarks.md."""

import asyncio
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import aiohttp
from chat_rig import scripted
from launch import Server, launched
from sample_files import long_pdf, long_word_document
from targets import Targets

from mercury_bot.attachments.parsing import PARSER, worker_environ
from tests.fakes.model import FakeModel

FEW, MANY = 30, 300
UPLOADS, UPLOAD_BYTES = 30, 20 * 2**20


def cost_of_parsing(content: bytes) -> tuple[float, float]:
    """Returns the worker's CPU seconds and its peak megabytes."""
    with tempfile.TemporaryFile() as source:
        source.write(content)
        source.seek(0)
        command = sys.executable, "-m", PARSER, "document", "file", "en"
        worker = subprocess.Popen(command, stdin=source, stdout=subprocess.PIPE, env=worker_environ())
        assert worker.stdout
        problem, *_ = worker.stdout.readlines()
        _, status, used = os.wait4(worker.pid, 0)
    if status or problem.strip():
        raise SystemExit(f"The file was not read: {problem!r}")
    return used.ru_utime + used.ru_stime, used.ru_maxrss / 1000


async def upload(session: aiohttp.ClientSession, person: int, file: Path, is_detached: bool) -> None:
    form = aiohttp.FormData({"text": "Is it kept?", "conversationId": "c", "detach": json.dumps(is_detached)})
    with await asyncio.to_thread(file.open, "rb") as content:
        form.add_field("file", content, filename=file.name)
        headers = {"Authorization": f"Bearer token{person}"}
        async with session.post("/turn/files", data=form, headers=headers) as response:
            if '"text":"ok"' not in (stream := await response.text()):
                raise SystemExit(f"An upload was not answered: {stream[-300:]}")


async def growth_in_uploads(server: Server, file: Path, is_detached: bool) -> float:
    async with aiohttp.ClientSession(server.url, timeout=aiohttp.ClientTimeout()) as session:
        await upload(session, UPLOADS, Path(__file__), is_detached)
        before = peak = server.own_megabytes()
        uploads = asyncio.gather(*(upload(session, person, file, is_detached) for person in range(UPLOADS)))
        while not uploads.done():
            await asyncio.sleep(0.02)
            peak = max(peak, server.own_megabytes())
        await uploads
    return peak - before


async def main() -> None:
    targets = Targets()
    for name, make in (("PDF", long_pdf), ("docx", long_word_document)):
        (few_s, few_mb), (many_s, many_mb) = (cost_of_parsing(make(pages)) for pages in (FEW, MANY))
        print(f"{name}: {few_s:.2f} s and {few_mb:.0f} MB, then {many_s:.2f} s and {many_mb:.0f} MB")
        targets.at_most(f"{name}: time for {MANY} pages ÷ for {FEW}", many_s / few_s, MANY / FEW)
        targets.at_most(f"{name}: memory for {MANY} pages ÷ for {FEW}", many_mb / few_mb, MANY / FEW)
    tokens = json.dumps({f"token{each}": {"id": f"person{each}"} for each in range(UPLOADS + 1)})
    line = ("All of this text is kept, and can be searched later.\n" * 500 + "📎\n").encode()
    for is_detached in (False, True):
        async with scripted(FakeModel()) as model:
            with tempfile.TemporaryDirectory() as folder:
                (file := Path(folder, "long.txt")).write_bytes(line * (UPLOAD_BYTES // len(line)))
                environ = model | {"MERCURY_HOME": f"{folder}/home", "AUTH_STATIC_TOKENS": tokens}
                with launched("-m", "mercury_bot", "serve", "--port", "0", environ=environ) as server:
                    began = time.perf_counter()
                    growth = await growth_in_uploads(server, file, is_detached)
        kind = f"{UPLOADS} {'detached ' * is_detached}uploads"
        targets.at_most(f"{kind} of 20 MB: MB added to the server", growth, 150)
        targets.show(f"{kind}: seconds", time.perf_counter() - began)
    targets.finish()


if __name__ == "__main__":
    asyncio.run(main())
