"""Downloading from a mirror of the hub, whose API names a commit that its files do not come from."""

import asyncio
import hashlib
import sys

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from tests.conftest import MACHINE

HELD, NAMED = "a" * 40, "b" * 40
FILES = {"config.json": b"{}", "model.safetensors": b"weights"}
# The library reads its settings when it is imported, so this needs a process of its own.
DOWNLOAD = """
from mercury_bot.models.local.download import model_folder
print(*sorted(each.name for each in model_folder("team/model", lambda _: None).iterdir()))
"""


def mirror(lists_files):
    async def info(_):
        return web.json_response({"id": "team/model", "sha": NAMED})

    async def tree(request):
        if request.match_info["commit"] != HELD or not lists_files:
            raise web.HTTPNotFound
        listing = [
            {"type": "file", "path": path, "size": len(body), "oid": hashlib.sha1(body).hexdigest()}
            for path, body in FILES.items()
        ]
        return web.json_response(listing)

    async def file(request):
        body = FILES[request.match_info["path"]]
        return web.Response(
            body=body, headers={"X-Repo-Commit": HELD, "ETag": hashlib.sha1(body).hexdigest()}
        )

    app = web.Application()
    app.router.add_get("/api/models/team/model/revision/{revision}", info)
    app.router.add_get("/api/models/team/model/tree/{commit}", tree)
    app.router.add_get("/team/model/resolve/{revision}/{path}", file)
    return app


@pytest.mark.parametrize(
    ("lists_files", "outcome"), [(True, "config.json model.safetensors"), (False, "no safetensors weights")]
)
async def test_a_download_is_whole_or_fails(tmp_path, lists_files, outcome):
    async with TestServer(mirror(lists_files)) as server:
        hub = {
            "HF_ENDPOINT": str(server.make_url("")),
            "HF_HOME": str(tmp_path),
            "HF_HUB_CACHE": str(tmp_path),
        }
        process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-c", DOWNLOAD),
            env=MACHINE | hub | {"HF_HUB_DISABLE_TELEMETRY": "1", "no_proxy": "127.0.0.1"},
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.STDOUT,
        )
        output, _ = await process.communicate()
    assert output.decode().strip().endswith(outcome)
