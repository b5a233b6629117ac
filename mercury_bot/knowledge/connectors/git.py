"""Lists the documents on one branch of a git repository, from a shallow clone that is not kept."""

import asyncio
import os
import shutil
import tempfile
from collections.abc import AsyncGenerator
from contextlib import suppress
from functools import partial
from pathlib import Path
from signal import SIGKILL
from subprocess import DEVNULL, PIPE
from urllib.parse import quote, urlsplit

import regex

from mercury_bot.i18n import N_, UserError
from mercury_bot.knowledge.connectors.folder import HOLDS_AN_EXPORT, is_skipped
from mercury_bot.knowledge.contract import Connector, SourceDocument, SyncRequest
from mercury_bot.util.text import excerpt

TIMEOUT_SECONDS = 600
MOST_LISTING_BYTES = 2**26
_ADDRESS = regex.compile(
    r"(?:git|ssh|file|git\+https?)://.+|[\w.-]+@[\w.-]+:.+|https?://.+\.git/?"
    r"|https://(?:[^/@]+@)?(?:github\.com|gitlab\.com|codeberg\.org|bitbucket\.org)/[^/]+/[^/]+/?"
)
_CREDENTIALS = regex.compile(r"(?<=://)[^/\s]*@")
_SCP_STYLE = regex.compile(r"^[\w.-]+@([\w.-]+):")
# This is where each of these hosts shows a file.
_VIEWERS = {
    "github.com": "blob",
    "gitlab.com": "-/blob",
    "codeberg.org": "src/branch",
    "bitbucket.org": "src",
}
_ORDINARY_FILES = ("100644", "100755")


def _accepts(address: str) -> bool:
    repository = address.partition("#")[0]
    is_bare = (Path(repository) / "HEAD").is_file() and (Path(repository) / "objects").is_dir()
    return is_bare or bool(_ADDRESS.fullmatch(repository))


async def _documents(request: SyncRequest) -> AsyncGenerator[SourceDocument, None]:
    repository, _, branch = request.address.removeprefix("git+").partition("#")
    folder = await asyncio.to_thread(tempfile.mkdtemp, prefix="mercury-git-")
    git = partial(_git, folder)
    try:
        # After the first sync, only the list of files is cloned, and git fetches those that are read.
        options = ["--filter=blob:none"] * bool(request.versions) + [f"--branch={branch}"] * bool(branch)
        await git("clone", "--bare", "--quiet", "--depth=1", *options, "--", repository, ".")
        branch = branch or (await git("rev-parse", "--abbrev-ref", "HEAD")).decode().strip()
        viewer = _viewer(repository, branch)
        files = await asyncio.to_thread(_files, await git("ls-tree", "-r", "-z", "HEAD"))
        folders = (path.removesuffix("users.json") for path in files if path.endswith("users.json"))
        exports = tuple(each for each in folders if f"{each}channels.json" in files)
        for export in exports:
            yield SourceDocument.of(export or ".", "", UserError(HOLDS_AN_EXPORT))
        for path, blob in files.items():
            if not path.startswith(exports):
                read = partial(git, "cat-file", "blob", blob, max_bytes=request.max_bytes)
                yield SourceDocument(path, blob, read, url=viewer and viewer + quote(path))
    finally:
        await asyncio.shield(asyncio.to_thread(shutil.rmtree, folder, ignore_errors=True))


def _files(listing: bytes) -> dict[str, str]:
    """Maps the path of each document to the id of its content."""
    lines = (line.decode(errors="backslashreplace").partition("\t") for line in listing.split(b"\0") if line)
    return {
        path: described.split()[-1]
        for described, _, path in lines
        if described.startswith(_ORDINARY_FILES) and not any(map(is_skipped, path.split("/")))
    }


def _viewer(repository: str, branch: str) -> str:
    parts = urlsplit(_SCP_STYLE.sub(r"ssh://\1/", repository))
    if parts.hostname not in _VIEWERS:
        return ""
    project = parts.path.strip("/").removesuffix(".git")
    return f"https://{parts.hostname}/{project}/{_VIEWERS[parts.hostname]}/{quote(branch)}/"


async def _git(folder: str, *arguments: str, max_bytes: int = MOST_LISTING_BYTES) -> bytes:
    """Runs git with no terminal, so that it fails where it would ask for a password."""
    environ = {**os.environ, "GIT_TERMINAL_PROMPT": "0", "GIT_ALLOW_PROTOCOL": "file:git:http:https:ssh"}
    try:
        process = await asyncio.create_subprocess_exec(
            "git",
            *arguments,
            cwd=folder,
            env=environ,
            start_new_session=True,
            stdin=DEVNULL,
            stdout=PIPE,
            stderr=PIPE,
        )
    except FileNotFoundError:
        raise UserError(N_("git is not installed on the server.")) from None
    assert process.stdout
    assert process.stderr
    errors = asyncio.create_task(process.stderr.read())
    try:
        async with asyncio.timeout(TIMEOUT_SECONDS):
            try:
                too_much = await process.stdout.readexactly(max_bytes + 1)
            except asyncio.IncompleteReadError as whole:
                if not await process.wait():
                    return whole.partial
                reason = _CREDENTIALS.sub("", (await errors).decode(errors="replace"))
                raise UserError(N_("It cannot be read: {reason}"), reason=excerpt(reason, 300)) from None
            if arguments[0] != "cat-file":
                raise UserError(N_("That repository has too many files."))
            return too_much
    except TimeoutError:
        raise UserError(N_("{service} took too long to answer."), service="git") from None
    finally:
        errors.cancel()
        if process.returncode is None:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, SIGKILL)
            await process.stdout.read()
            await process.wait()


CONNECTOR = Connector("git", _accepts, _documents)
